"""`check --marks`: of the findings that were marked, the share that are right, by kind and by rule."""

from __future__ import annotations

import glob
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from otel_effects._classify.claims.rules import RULES
from otel_effects._commands.check.marks import Marks
from otel_effects._commands.check.rates import Rate
from otel_effects._commands.shared.blocks import Grid, Lines, render
from otel_effects._commands.shared.intervals import wilson
from otel_effects._common.terminal import counted, percent, printable
from otel_effects._model import names
from otel_effects._model.verdict import Finding
from otel_effects._model.vocabulary import FINDING_KINDS

HEADINGS = ("Findings", "Right", "Wrong", "Unmarked", "Precision", "95% interval")
DISABLING = (
    "To withdraw those findings, put this in the configuration file (docs/reference/configuration.md#disabled-rules). "
    "The right ones go too: such turns become unknown, with the reason rule_disabled, and the rates change."
)
_FAIR_SAMPLE = (
    "These figures hold only if the marked findings were not hand-picked. "
    "Mark the HTML report's fair sample from the top, and skip none."
)
# Precision is low where its whole interval is under this, on at least so many marks.
_LOW, _MIN_MARKS = 0.8, 5
_MAX_ROWS = 200
_WIDTH = 110


@dataclass
class Tally:
    right: int = 0
    wrong: int = 0
    findings: int = 0

    @property
    def rate(self) -> Rate:
        marked = self.right + self.wrong
        estimate = wilson(self.right / marked, marked) if marked else None
        return Rate("Precision", estimate, marked, f"{self.right:,} of {marked:,} right")

    @property
    def is_low(self) -> bool:
        rate = self.rate
        return rate.size >= _MIN_MARKS and rate.estimate is not None and rate.estimate.high < _LOW

    def cells(self) -> list[str]:
        """The values under `HEADINGS`."""
        counts = self.findings, self.right, self.wrong, self.findings - self.right - self.wrong
        return [*(f"{count:,}" for count in counts), percent(self.rate.value), self.rate.interval]


class Precision:
    """There is no figure over all kinds, since the fair sample takes as many of a rare kind as of a common one."""

    def __init__(self, marks: Marks) -> None:
        self.marks = marks
        self._matched: set[str] = set()
        # By kind and rule. A rule of None stands for the whole kind.
        self._tallies: defaultdict[tuple[str, str | None], Tally] = defaultdict(Tally)
        # The marked findings, by tool and by kind or rule, and which of those keys `disabled_rules` should name.
        self._by_tool: defaultdict[tuple[str, str], Tally] = defaultdict(Tally)
        self._switches: set[tuple[str, str]] = set()

    def add(self, finding_id: str, finding: Finding) -> None:
        mark = self.marks.by_id.get(finding_id)
        keys = {(finding.kind, None), (finding.kind, finding.rule)}
        tallies = [self._tallies[key] for key in keys if key in self._tallies or len(self._tallies) < _MAX_ROWS]
        if mark:
            self._matched.add(finding_id)
            # Only a rule that accuses can be turned off. Any other finding goes with its whole kind.
            name = finding.rule if finding.rule and RULES.get(finding.rule) in FINDING_KINDS else finding.kind
            self._switches.add((finding.tool, name))
            tallies += (self._by_tool[finding.tool, each] for each in {name, finding.kind})
        for tally in tallies:
            tally.findings += 1
            tally.right += mark == "right"
            tally.wrong += mark == "wrong"

    def rows(self) -> list[tuple[str, str | None, Tally]]:
        """Each kind, followed by its rules."""
        keys = sorted(self._tallies, key=lambda key: (key[0], key[1] or ""))
        return [(*key, self._tallies[key]) for key in keys]

    def notes(self) -> Iterator[str]:
        marks, unmatched = counted(len(self.marks.by_id), "mark"), len(self.marks.by_id) - len(self._matched)
        why = " They are of other turns, or of findings that are filtered out or no longer made." if unmatched else ""
        yield f"Of {marks}, {unmatched:,} matched no finding.{why}"
        if self.marks.disputed:
            yield f"The files disagree on {counted(self.marks.disputed, 'finding')}. The later file's mark counts."
        if self._matched:
            yield f"Unmarked findings count as neither right nor wrong. {_FAIR_SAMPLE}"

    def warnings(self) -> list[str]:
        return [
            f"Precision is low for {printable(rule, 40)} on {_described(tool)}: {tally.rate.basis} "
            f"({tally.rate.interval})."
            for (tool, rule), tally in self._low()
        ]

    def configuration(self) -> list[str]:
        """The lines of YAML that would withdraw the findings whose precision is low."""
        rules = defaultdict(list)
        for (tool, rule), _ in self._low():
            rules[glob.escape(tool)].append(rule)
        return ["disabled_rules:", *(f"  {_quoted(tool)}: {json.dumps(each)}" for tool, each in rules.items())]

    def lines(self) -> list[str]:
        rows = [
            [f"· rule {printable(rule, 40)}" if rule else printable(kind, 40), *tally.cells()]
            for kind, rule, tally in self.rows()
        ]
        table = Grid([["kind", *map(str.lower, HEADINGS)], *rows] if rows else [], indent=4, numeric=range(1, 6))
        lines = render(Lines(["Precision, by your marks"]), table, Lines(list(self.notes()), indent=4), width=_WIDTH)
        if warnings := self.warnings():
            lines += ["", *render(Lines([*warnings, DISABLING], indent=4), width=_WIDTH)]
            lines += [" " * 8 + line for line in self.configuration()]
        return lines

    def _low(self) -> list[tuple[tuple[str, str], Tally]]:
        return [(key, self._by_tool[key]) for key in sorted(self._switches) if self._by_tool[key].is_low]


def _described(tool: str) -> str:
    return "claims that fit no tool" if tool == names.NONE else printable(tool, 80)


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=not name.isprintable())
