"""The history of minicopy, as changes to the files under history/."""

from collections.abc import Callable
from pathlib import Path

Files = dict[str, str]
Change = Callable[[Files], None]

_HISTORY = Path(__file__).with_name("history")
_DISPATCH, _CASTS, _LOOP = "minicopy/__init__.py", "minicopy/fused_cast.cu", "minicopy/loop.cu"
_NORMS = "minicopy/norms.cu"


def _add(*names: str) -> Change:
    return lambda files: files.update({name: (_HISTORY / name).read_text() for name in names})


def _edit(name: str, old: str, new: str) -> Change:
    def change(files: Files) -> None:
        assert files[name].count(old) == 1, f"{name} must hold {old!r} once"
        files[name] = files[name].replace(old, new)

    return change


def _append(name: str, text: str) -> Change:
    return lambda files: files.update({name: files[name] + text})


def _remove(name: str) -> Change:
    return lambda files: files.__delitem__(name)


def _together(*changes: Change) -> Change:
    def change(files: Files) -> None:
        for each in changes:
            each(files)

    return change


_LOOP_ONLY = """\
    copy_one_by_one(pairs)
"""
_FUSED = """\
    if len({array.dtype for pair in pairs for array in pair}) == 1:
        copy_fused("fused_copy", pairs)
    else:
        copy_one_by_one(pairs)
"""
# The faults of PyTorch's PR 121717: int32 is left out, and the first destination speaks for all.
# Its third, the unguarded load, is in fused_cast.cu.
_FUSED_CASTS_FAULTY = """\
    dst_type, src_type = (array.dtype.name for array in pairs[0])
    if len({src.dtype for _, src in pairs}) > 1:
        copy_one_by_one(pairs)
    elif dst_type == src_type == "int32":
        raise NotImplementedError("fused_copy is not implemented for int32")
    elif dst_type == src_type:
        copy_fused("fused_copy", pairs)
    elif "float" in dst_type and "float" in src_type:
        copy_fused("fused_cast", pairs)
    else:
        copy_one_by_one(pairs)
"""
_FUSED_CASTS = """\
    dst_type, src_type = (array.dtype.name for array in pairs[0])
    if len({(dst.dtype, src.dtype) for dst, src in pairs}) > 1:
        copy_one_by_one(pairs)
    elif dst_type == src_type:
        copy_fused("fused_copy", pairs)
    elif "float" in dst_type and "float" in src_type:
        copy_fused("fused_cast", pairs)
    else:
        copy_one_by_one(pairs)
"""
_LOAD = "held[k].bits = ((const volatile Src*)src)[base + k * BLOCK].bits;"
_CASTS_HEADING = "// Casts between floating-point types in one launch.\n"
_STORE = "store(pair.dst, pair.dst_type, i, value);"
_DROP_IMAGINARY = "if (pair.dst_type != COMPLEX64 && pair.dst_type != BOOL) value.imaginary = 0;"
_LOOP_IMPORT = "from minicopy.loop import copy_one_by_one\n"
_DECLARATION = """
[[operators]]
name = "squared_norms"
entry = "minicopy.norms:squared_norms"
reference = "references:squared_norms"
axes = { rows = { max = 300 }, cols = { max = 300 } }
args.x = { shape = ["rows", "cols"], dtype = ["float32"] }
args.out = { shape = ["rows"], dtype = "x", role = "out" }
"""
_PLAIN_SUM = """\
  for (long long i = 0; i < cols; ++i) total += x[i] * x[i];
"""
_TILES_ROUNDED_DOWN = "cols < 32 ? 1 : cols / 32"
_TILED_SUM = f"""\
  const long long tiles = {_TILES_ROUNDED_DOWN};
  for (long long tile = 0; tile < tiles; ++tile) {{
    float part = 0;
    for (long long i = 32 * tile; i < 32 * (tile + 1) && i < cols; ++i) part += x[i] * x[i];
    total += part;
  }}
"""

COMMITS: list[tuple[str, Change]] = [
    (
        "Copy tensor by tensor, with run-time casts",
        _add(
            "copyhunt.toml",
            _DISPATCH,
            _LOOP,
            *(
                f"minicopy/{name}"
                for name in ("loop.py", "checks.py", "runtime.py", "device.h", "types.h")
            ),
        ),
    ),
    ("Add a README", _add("README.md")),
    (
        "Fuse lists of one dtype into one launch",
        _together(
            _add("minicopy/fused.py", "minicopy/chunks.h", "minicopy/fused_copy.cu"),
            _edit(
                _DISPATCH, _LOOP_IMPORT, f"from minicopy.fused import copy_fused\n{_LOOP_IMPORT}"
            ),
            _edit(_DISPATCH, _LOOP_ONLY, _FUSED),
        ),
    ),
    (
        "Add the squared norms of rows, and declare them",
        _together(
            _add(_NORMS, "minicopy/norms.py", "references.py"),
            _append("copyhunt.toml", _DECLARATION),
        ),
    ),
    (
        "Cast in the fused kernel",
        _together(_add(_CASTS), _edit(_DISPATCH, _FUSED, _FUSED_CASTS_FAULTY)),
    ),
    (
        "Explain the two paths of the cast kernel",
        _edit(
            _CASTS,
            _CASTS_HEADING,
            f"{_CASTS_HEADING}// Aligned chunks move as vectors.\n// Others move one by one.\n",
        ),
    ),
    (
        'Revert "Cast in the fused kernel"',
        _together(_remove(_CASTS), _edit(_DISPATCH, _FUSED_CASTS_FAULTY, _FUSED)),
    ),
    ("Rename the loop kernel's index", _edit(_LOOP, "long long i =", "long long index =")),
    ("Fix the build", _edit(_LOOP, "long long index =", "long long i =")),
    ("Sum a row's squares in tiles of 32", _edit(_NORMS, _PLAIN_SUM, _TILED_SUM)),
    (
        "Skip imaginary parts unless the destination needs them",
        _edit(
            _LOOP,
            _STORE,
            f"{_DROP_IMAGINARY}\n  {_STORE}",
        ),
    ),
    (
        "Keep imaginary parts for complex128 too",
        _edit(_LOOP, "dst_type != COMPLEX64", "dst_type < COMPLEX64"),
    ),
    ("Count a row's last, partial tile", _edit(_NORMS, _TILES_ROUNDED_DOWN, "(cols + 31) / 32")),
    (
        'Reland "Cast in the fused kernel" with its loads guarded',
        _together(
            _add(_CASTS),
            _edit(_CASTS, _LOAD, f"if (base + k * BLOCK < count) {_LOAD}"),
            _edit(_DISPATCH, _FUSED, _FUSED_CASTS),
        ),
    ),
]
