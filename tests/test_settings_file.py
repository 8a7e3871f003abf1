"""The reader of settings files gives the same values and the same errors for YAML and TOML."""

import subprocess
import sys

import pytest

from otel_effects._common.errors import InputError
from otel_effects._common.settings_file import choice, flag, list_of, number, read_toml, read_yaml, whole_number

PARSERS = {
    "seconds": number(zero=False),
    "calls": whole_number(1, 10),
    "strict": flag,
    "modes": list_of(choice(["fast", "slow"])),
}


@pytest.fixture(params=["yaml", "toml"])
def read(request, tmp_path, monkeypatch):
    """Reads a file named `settings` that has one key in the section `limits`."""
    monkeypatch.chdir(tmp_path)
    load, template = {"yaml": (read_yaml, "limits:\n  {}: {}\n"), "toml": (read_toml, "[limits]\n{} = {}\n")}[
        request.param
    ]

    def read(key, value):
        (tmp_path / "settings").write_text(template.format(key, value), encoding="utf-8")
        return load("settings", ["limits"]).section("limits", PARSERS).parsed(key, PARSERS.get(key))

    return read


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("seconds", "2.5", 2.5),
        ("calls", "10", 10),
        ("strict", "false", False),
        ("modes", '"fast"', ("fast",)),
        ("modes", '["slow", "fast"]', ("slow", "fast")),
    ],
)
def test_a_value(read, key, value, expected):
    assert read(key, value) == expected


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("Secnds", "1", "this key is not known; did you mean seconds?"),
        ("xyz", "1", "this key is not known; the keys here are seconds, calls, strict, modes"),
        ("seconds", '"5"', "it must be a number above zero, not the text '5'"),
        ("seconds", "0", "it must be a number above zero, not 0"),
        ("seconds", "true", "it must be a number, not True"),
        ("calls", "11", "it must be at most 10, not 11"),
        ("strict", '"true"', "it must be true or false, not the text 'true'"),
        ("modes", '["fast", "warp"]', "it must be one of fast, slow, not 'warp'"),
    ],
)
def test_an_error_gives_the_file_the_key_and_the_fix(read, key, value, cause):
    with pytest.raises(InputError) as caught:
        read(key, value)
    assert str(caught.value) == f"settings: limits.{key}: {cause}"


def test_a_syntax_error_quotes_its_line(read):
    with pytest.raises(InputError, match=r"^settings: it is not valid .*at line 2, column \d+\): calls\W+\[1, }$"):
        read("calls", "[1, }")


def test_importing_the_reader_loads_no_parser():
    program = (
        "import sys; old = {*sys.modules}; import otel_effects._common.settings_file; print(*sys.modules.keys() - old)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"yaml", "tomllib", "tomli"}.isdisjoint(loaded)
