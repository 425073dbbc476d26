"""The XML log of compute-sanitizer."""

from xml.etree.ElementTree import Element, ParseError, XMLPullParser, tostring

from copyhunt.importers.sanitizer_records import Record, fault_in, kind_of, not_understood
from copyhunt.model.report import Fault, Frame
from copyhunt.support.errors import InputError


def read_xml_log(text: str) -> tuple[list[Fault], str | None]:
    """Every whole record, and the reason if the log does not show a whole, watched run."""
    if "<!DOCTYPE" in text.upper():
        raise InputError("a sanitizer's XML log has no DOCTYPE")
    parser: XMLPullParser[Element] = XMLPullParser(["end"])
    elements: list[Element] = []
    problem = None
    try:
        parser.feed(text[text.lower().index("<computesanitizeroutput") :])
        for *_, element in parser.read_events():
            if isinstance(element, Element) and element.tag == "record":
                elements.append(element)
        parser.close()
    except ParseError as error:
        problem = f"the XML is cut off or damaged: {error}"

    records = []
    for element in elements:
        headline = (element.findtext("what/text") or "").strip()
        if (element.findtext("level") or "").lower() == "info":  # a harmless hazard
            continue
        if (kind := kind_of(headline)) is None:
            problem = problem or not_understood(headline)
            continue
        records.append(fault_in(_record(element, headline), kind))
    return records, problem


def _record(element: Element, headline: str) -> Record:
    return Record(
        f"{headline} {element.findtext('what/type') or ''}".strip(),
        "",
        [_frame(where) for where in element.iter("where")],
        [_frame(frame) for frame in element.iterfind("hostStack/frame")],
        tostring(element, encoding="unicode")[:20_000],
    )


def _frame(where: Element) -> Frame:
    line = (where.findtext("line") or "").strip()
    return Frame(
        where.findtext("path"), int(line) if line.isdecimal() else None, where.findtext("func")
    )
