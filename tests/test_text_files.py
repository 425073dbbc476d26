import codecs

import pytest

from copyhunt.support.text_files import decode

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
WESTERN = ["", "a", "µs", "café", "1 ± 2 °C “x” €\n", "\x1b[31mERROR\x1b[0m é\n", "ab\0José\0"]


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize("text", WESTERN)
def test_a_short_file_reads_as_it_was_written(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-32-be"])
def test_a_mark_gives_the_byte_order(encoding):
    assert decode("\ufeff复制,1\n".encode(encoding)) == "复制,1\n"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_sign_in_the_middle_of_a_long_file_is_read(encoding):
    text = "a,1\n" * 100_000 + "µs\n" + "a,1\n" * 100_000
    assert decode(text.encode(encoding)).splitlines()[100_000] == "µs"


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("stray", [b"\xff", b"\x81", b"\xc3"])
def test_a_stray_byte_costs_a_log_one_character(mark, stray):
    text = decode(mark + b"Invalid read " + stray + b" of size 4\r\n")
    assert (text[:13], text[14:]) == ("Invalid read ", " of size 4\n")


def test_an_empty_file_is_read_without_a_warning(caplog):
    assert (decode(b""), caplog.text) == ("", "")
