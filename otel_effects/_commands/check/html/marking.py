"""The report's section on precision: how to mark findings, and what the marks of `--marks` show."""

import json

from otel_effects._commands.check.html.markup import Markup, filtered, section, tag
from otel_effects._commands.check.html.tables import precision_table
from otel_effects._commands.check.marks import MARKER, VERSION
from otel_effects._commands.check.precision import DISABLING, Precision


def precision_section(precision: Precision | None, *, can_mark: bool) -> Markup:
    stored = {MARKER: VERSION, "marks": precision.marks.by_id if precision else {}}
    steps = tag(
        "div.marking.scripted",
        tag(
            "p",
            "Before you let these findings page anyone, see how many are right. ",
            tag("a", "Mark a fair sample", href=filtered(sample="on")),
            ", save the marks, and run check again with ",
            tag("code", "--marks FILE"),
            ". The file holds no text from these turns.",
        ),
        tag("button", "Load earlier marks", type="button", id="load"),
        tag("input", type="file", accept=".json,application/json", id="file", hidden=True),
        tag("output", id="loaded"),
        id="marking",
        data_marks=json.dumps(stored),
    )
    return section("precision", "Precision", _results(precision) if precision else None, steps if can_mark else None)


def _results(precision: Precision) -> list[Markup | None]:
    warnings = precision.warnings()
    advice = tag(
        "div.caveat.low",
        (tag("p", tag("b", warning)) for warning in warnings),
        tag("p", DISABLING),
        tag("pre", ((line, Markup("\n")) for line in precision.configuration())),
    )
    notes = tag("p.note.below", " ".join(precision.notes()))
    return [precision_table(precision) if precision.rows() else None, notes, advice if warnings else None]
