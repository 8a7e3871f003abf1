"""The command line's version and usage errors."""

import pytest

import otel_effects
from otel_effects._commands.cli import main


def test_the_version_is_printed(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"otel-effects {otel_effects.__version__}\n"


def test_no_command_prints_the_help_and_fails(capsys):
    assert main([]) == 2
    assert capsys.readouterr().err.startswith("usage: otel-effects")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("check in.json --min-landing most", "must be from 0 to 1, or have a % sign"),
        ("check in.json --max-findings 1.5", "must be a whole number, not '1.5'"),
        ("demo --duration soon", "must be a number above zero, not 'soon'"),
        ("demo --duration 0", "must be a number above zero, not '0'"),
    ],
)
def test_a_bad_number_is_a_usage_error(words, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    assert message in capsys.readouterr().err
