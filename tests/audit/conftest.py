import json
from typing import NamedTuple

import pytest

from otel_effects._commands.cli import main
from tests.audit.tables import as_jsonl


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def holes(self, section="holes"):
        return {(hole["group"], hole["field"], hole["kind"]) for hole in self.json[section]}

    def figure(self, group, field):
        return next(each for each in self.json["groups"] if each["group"] == group)["fields"][field]

    def counts(self, group, field):
        figure = self.figure(group, field)
        return figure["absent"], figure["zero"], figure["nonzero"]


@pytest.fixture
def audit(tmp_path, capsys):
    """Runs the command. A list of rows or bytes among the arguments is written to a file, and so is text with lines."""

    def argument(at, given):
        content = as_jsonl(given) if isinstance(given, list) else given
        if isinstance(content, str) and "\n" not in content and "\r" not in content:
            return content
        path = tmp_path / f"table-{at}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    def run(*given, text=False):
        status = main(["audit", *(argument(*each) for each in enumerate(given)), *([] if text else ["--json"])])
        return Outcome(status, *capsys.readouterr())

    return run
