"""A buffer, and where a bad access or a wrong element lies."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from math import log2

from copyhunt.model.report import ASAN, Finding, Place
from copyhunt.wording import counted

_MARGIN = 7  # percent of the width, on each side
# A tool names the allocation nearest to an access. Beyond the gap that it keeps round each one,
# that may be any other array.
_GAP_BYTES, _MEMCHECK_PADDING_BYTES = 128, 4096


@dataclass(frozen=True)
class BufferPicture:
    """Not to scale: two bytes beside a gigabyte would not show. Positions are percentages."""

    buffer: tuple[float, float]
    spot: tuple[float, float]
    ticks: dict[int, float]  # by byte offset
    size: int
    name: str
    caption: str
    is_own_buffer: bool  # the one that the access was meant for


def buffer_picture(finding: Finding) -> BufferPicture | None:
    if finding.place:
        place, length, name = _bad_access(finding, finding.place)
    elif found := _wrong_element(finding):
        (place, length), name = found, "wrong element"
    else:
        return None
    offsets = sorted({0, place.buffer_size, place.offset, place.offset + length})
    widths = [1 + log2(high - low) for low, high in pairwise(offsets)]
    edges = accumulate(widths, initial=0.0)
    at = {
        offset: round(_MARGIN + (100 - 2 * _MARGIN) * edge / sum(widths), 1)
        for offset, edge in zip(offsets, edges, strict=True)
    }
    where, size = f"The {name} {_where(place, length)}", counted(place.buffer_size, "byte")
    is_own_buffer = _is_within_the_gap(place, finding)
    caption = f"{where} a buffer of {size}."
    if not is_own_buffer:
        caption = (
            f"{where} the nearest allocation, which has {size}. So far out, that may be another "
            "array, and its distance from the array that it was meant for is not known."
        )
    return BufferPicture(
        (at[0], at[place.buffer_size]),
        (at[place.offset], at[place.offset + length]),
        at,
        place.buffer_size,
        name,
        caption,
        is_own_buffer,
    )


def _bad_access(finding: Finding, place: Place) -> tuple[Place, int, str]:
    name = finding.access or "access"
    if place.start is not None:
        return replace(place, offset=place.start), finding.size or 1, name
    if finding.detector == ASAN:
        return place, 1, f"{name}'s first bad byte"
    return place, finding.size or 1, name


def _is_within_the_gap(place: Place, finding: Finding) -> bool:
    is_padded = finding.detector == "memcheck" and finding.repro  # an imported log has no repro
    gap = _MEMCHECK_PADDING_BYTES if is_padded else _GAP_BYTES
    return -_GAP_BYTES <= place.offset < place.buffer_size + gap


def _where(place: Place, length: int) -> str:
    past = place.offset - place.buffer_size
    if place.offset < 0:
        return f"begins {counted(-place.offset, 'byte')} before the start of"
    if past > 0:
        return f"begins {counted(past, 'byte')} past the end of"
    if past == 0:
        return "begins right at the end of"
    if past + length > 0:
        return f"runs {counted(past + length, 'byte')} over the end of"
    return f"is at byte {place.offset:,} of"


def _wrong_element(finding: Finding) -> tuple[Place, int] | None:
    element, case = finding.element, finding.smallest
    if finding.kind != "wrong_value" or not (element and case):
        return None
    array = case.written_array(element.argument, element.pair)
    if array is None:
        return None
    steps = zip(element.index, array.steps, strict=False)
    position = array.first + sum(k * step for k, step in steps)
    return Place(position * array.itemsize, array.end * array.itemsize), array.itemsize
