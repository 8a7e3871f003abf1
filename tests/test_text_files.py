"""A file gives the text that was saved in it, whatever its encoding."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_effects._common.errors import InputError
from otel_effects._common.files import read_text

WESTERN = "end,who\nok,Zoë\nok,“I’ve paid €40”\nÀÉÎÕÜ\n"
WORLD = WESTERN + "已更新工单,Обновлено\n✅ 🙂\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "file"

    def read(content):
        path.write_bytes(content)
        return read_text(str(path))

    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_each_encoding_gives_the_same_text(read, encoding, pack):
    text = WESTERN if encoding == "cp1252" else WORLD
    assert read(pack(text.replace("\n", "\r\n").encode(encoding))) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("ascii_bytes", [2**16 - 1, 500_000])
def test_the_first_accent_may_come_late_or_across_two_reads(read, encoding, ascii_bytes):
    text = "x" * ascii_bytes + "€40\n"
    assert read(text.encode(encoding)) == text


def test_files_in_two_encodings_may_be_joined(read):
    assert read(WORLD.encode() + WESTERN.encode("cp1252") + WORLD.encode()) == WORLD + WESTERN + WORLD


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_cut_inside_a_character_keeps_its_whole_lines(read, encoding):
    assert read((WORLD + "é").encode(encoding)[:-1]).startswith(WORLD)


def test_bytes_that_no_encoding_has_are_replaced(read):
    assert read(b"Zo\xc3\xab \x81\n") == "Zoë \ufffd\n"


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff")))
def test_valid_utf_8_is_never_misread(read, text):
    assert read(text.encode()) == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"\x89PNG\r\n\x1a\n\0\0\0\r", "binary data"), (b"a\n" * 2**19 + b"b", "over 1 MiB")],
    ids=["binary", "large"],
)
def test_what_is_no_small_text_file_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)
