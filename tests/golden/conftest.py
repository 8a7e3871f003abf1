import difflib
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "data" / "golden"


@pytest.fixture
def golden(request):
    """Compares lines with a committed file. With `--update-golden` it writes the file first."""

    def compare(name, lines):
        path = FOLDER / name
        if request.config.getoption("--update-golden"):
            path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
        expected = path.read_text(encoding="utf-8").splitlines()
        changes = "\n".join(difflib.unified_diff(expected, lines, name, "now", n=0, lineterm=""))
        assert not changes, f"If these changes are meant, run `make golden` and commit them.\n{changes}"

    return compare
