"""What the stand-alone scripts of all operators share."""

import base64
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

MAX_HEX_BYTES = 256

_TEMPLATE = "repro_script.py.jinja"


@dataclass(frozen=True)
class ScriptSubject:
    """What a stand-alone script needs to know of the code that it calls."""

    revision: str
    built_in: str | None
    entry: str
    install: tuple[str, ...]
    import_paths: tuple[str, ...]
    env: dict[str, str]
    library: str
    on_gpu: bool
    data: dict[str, str] = field(default_factory=dict)  # from `WithReference.script_data`


def render_script(folder: str, subject: ScriptSubject, **context: object) -> str:
    """The template in the operator's `folder` extends the one beside this file."""
    import jinja2  # which the subject's process may lack

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template(f"{folder}/{_TEMPLATE}").render(
        subject=subject, library=subject.library, on_gpu=subject.on_gpu, **context
    )


def bytes_literal(array: NDArray[Any]) -> str:
    if array.nbytes <= MAX_HEX_BYTES:
        return f'bytes.fromhex("{array.tobytes().hex()}")'
    packed = base64.b64encode(zlib.compress(array.tobytes())).decode()
    return f'zlib.decompress(base64.b64decode("{packed}"))'
