"""The flags that choose turns by time, and findings by tool and kind."""

import argparse
import difflib
import re
import time
from contextlib import suppress

from otel_effects._commands.shared.durations import milliseconds_in
from otel_effects._commands.shared.options import comma_separated
from otel_effects._common.errors import InputError
from otel_effects._common.settings import NamePatterns
from otel_effects._common.terminal import moment
from otel_effects._model.verdict import Finding, Verdict
from otel_effects._model.vocabulary import FINDING_KINDS
from otel_effects._trace_files.exported import ExportError, time_of

# A typed time may stop at the day or the minute.
_SHORT_TIME = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?![:\d])|$)")


def add_filters(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "filters",
        "A TIME is an ISO date or time, in UTC unless it has an offset, or an age such as 2h. "
        "Each list takes commas, and its flag can be repeated.",
    )
    add = group.add_argument
    add("--since", type=_time, metavar="TIME", help="only turns that started at this time or later")
    add("--until", type=_time, metavar="TIME", help="only turns that started before this time")
    add("--tool", action="append", type=_listed, metavar="TOOLS", help="list only these tools, by name or glob")
    add("--finding", action="append", type=_kinds, metavar="KINDS", help="list only these kinds of finding")


class Filters:
    """What the flags of `add_filters` choose. A flag that was not given chooses everything."""

    def __init__(self, args: argparse.Namespace) -> None:
        # Nanoseconds since 1970.
        self.since: int | None = args.since
        self.until: int | None = args.until
        if self.since is not None and self.until is not None and self.since >= self.until:
            raise InputError(f"--since must be earlier than --until, and these ask for turns {self.period}")
        self.tools = comma_separated(args.tool or ())
        self.kinds = comma_separated(args.finding or ())
        self._patterns = NamePatterns("--tool", self.tools)

    def in_period(self, verdict: Verdict) -> bool:
        """Whether the turn started in the time range. One with no recorded time is in no range."""
        if self.since is None and self.until is None:
            return True
        start = verdict.turn.start
        return start > 0 and start >= (self.since or 0) and (self.until is None or start < self.until)

    def has_tool(self, tool: str) -> bool:
        return not self.tools or self._patterns.match(tool)

    def chooses(self, tool: str, kind: str | None) -> bool:
        return self.has_tool(tool) and (not self.kinds or kind in self.kinds)

    def has_finding(self, finding: Finding) -> bool:
        return self.chooses(finding.tool, finding.kind)

    @property
    def period(self) -> str:
        """The time range in words, such as `from 2026-03-01 00:00:00 UTC`. Empty if there is none."""
        ends = ("from", self.since), ("before", self.until)
        return " and ".join(f"{word} {moment(at or 1)} UTC" for word, at in ends if at is not None)

    @property
    def choice(self) -> str:
        """`--tool` and `--finding` as they could be typed. Empty if neither was given."""
        flags = ("--tool", self.tools), ("--finding", self.kinds)
        return " ".join(f"{flag} {','.join(given)}" for flag, given in flags if given)


def _time(text: str) -> int:
    written = text.strip()
    with suppress(ValueError):
        return time.time_ns() - milliseconds_in(written) * 10**6
    if short := _SHORT_TIME.match(written):
        written = f"{short[1]}T{short[2] or '00:00'}:00{written[short.end() :]}"
    with suppress(ExportError):
        return time_of(written)
    raise argparse.ArgumentTypeError(
        "must be a date or time such as 2026-03-01, 2026-03-01T14:30 or 2026-03-01T14:30:00+01:00, "
        f"or an age of up to a year such as 90m, 2h or 7d; it is {text!r}"
    )


def _listed(text: str) -> str:
    # An unset shell variable must not turn a filter off.
    if not comma_separated([text]):
        raise argparse.ArgumentTypeError("names nothing")
    return text


def _kinds(text: str) -> str:
    for kind in comma_separated([_listed(text)]):
        if kind not in FINDING_KINDS:
            close = difflib.get_close_matches(kind.lower(), FINDING_KINDS, 1)
            advice = f"did you mean {close[0]}?" if close else f"use {', '.join(FINDING_KINDS)}"
            raise argparse.ArgumentTypeError(f"{kind!r} is no kind of finding; {advice}")
    return text
