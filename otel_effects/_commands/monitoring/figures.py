"""Puts an alert's window and counts into its description.

Neither may be a label, since an alert whose labels change is a new alert and notifies again. So an alert with several
windows has the seconds of the one that holds as its value, and its description queries the counts for that window.
"""

from __future__ import annotations

from collections.abc import Iterable

from otel_effects._commands.monitoring.promql import Duration, any_of, grouped, increase_from_birth
from otel_effects._commands.monitoring.ratios import Events, Selection, Share, selections
from otel_effects._commands.monitoring.recording_rules import RecordingRules

WINDOW = "{{ $window }}"
COUNT = '{{ $value | printf "%.0f" }}'

_WHOLE_NUMBER = 'first | value | printf "%.0f"'
# These stand for `$window` and `$at` while a query is being built. No PromQL string holds a raw control character.
_WINDOW, _AT = "\x01", "\x02"


class Figures:
    """An alert's expression, and pieces of Go template for its description. Each has words for an empty result."""

    def __init__(self, rules: RecordingRules, conditions: Iterable[tuple[Duration, str]], *by: str) -> None:
        """`conditions` each come with their window. Their series have the labels of an agent, and `by`."""
        self._rules, self._by = rules, by
        self._conditions: dict[Duration, list[str]] = {}
        for window, condition in conditions:
            self._conditions.setdefault(window, []).append(condition)

    @property
    def expression(self) -> str:
        """Holds where any condition does. Of several windows that hold, the description gives the first."""
        joined = {window: any_of(each) if each[1:] else each[0] for window, each in self._conditions.items()}
        if len(joined) == 1:
            return next(iter(joined.values()))
        return "\nor\n".join(f"{grouped(condition)} * 0 + {window.seconds}" for window, condition in joined.items())

    def describe(self, text: str) -> str:
        """The description: `text`, after the variables that its pieces use."""
        first, *others = self._conditions
        labels = self._rules.labels(*self._by).split(", ")
        matchers = ", ".join(f"{label}=%q" for label in labels)
        values = " ".join(f"$labels.{label}" for label in labels)
        lines = [f'{{{{ $window := "{first}" -}}}}']
        lines += (
            f'{{{{ if eq $value {float(window.seconds)} }}}}{{{{ $window = "{window}" }}}}{{{{ end -}}}}'
            for window in others
        )
        lines.append(f'{{{{ $at := printf "{matchers}" {values} -}}}}')
        return "\n".join((*lines, text))

    def count(self, events: Events, otherwise: str = "some") -> str:
        return _first_or(f"{self._sum(events)} >= 0.5", _WHOLE_NUMBER, otherwise)

    def count_or_zero(self, events: Events) -> str:
        """For a count that may be zero while the alert fires."""
        return _first_or(f"{self._sum(events)} or vector(0)", _WHOLE_NUMBER, "some")

    def rare_count(self, events: Selection) -> str:
        """For an alert on a single event, which the counters miss when a process restarts."""
        series = self._rules.raw(events.metric, events.matchers, _AT)
        return _first_or(f"sum({increase_from_birth(series, _WINDOW)}) >= 0.5", _WHOLE_NUMBER, "1 or more")

    def share(self, share: Share, noun: str) -> str:
        """Such as `12 of 14 probed writes in 5m (86%)`."""
        part, whole = share
        # Of the counts as they are shown. Prometheus extrapolates them, so they are seldom whole.
        percent = _query(f"100 * round({self._sum(part)}) / (round({self._sum(whole)}) > 0)")
        return (
            f"{self.count(part)} of {self.count(whole, 'the')} {noun} in {WINDOW}"
            f'{{{{ with {percent} }}}} ({{{{ . | first | value | printf "%.3g" }}}}%){{{{ end }}}}'
        )

    def rate(self, recorded: str, otherwise: str) -> str:
        """A recorded rate, given its name for any of the windows."""
        name = recorded.rpartition(":ratio")[0]
        return _first_or(f"{name}:ratio{_WINDOW}{{{_AT}}}", "first | value | humanizePercentage", otherwise)

    def _sum(self, events: Events) -> str:
        terms = []
        for metric, matchers in selections(events):
            for window in self._conditions:
                self._rules.increase(metric, window)
            terms.append(f"{self._rules.increase_name(metric, _WINDOW)}{{{', '.join(filter(None, (matchers, _AT)))}}}")
        return f"sum({' or '.join(terms)})"


def _first_or(promql: str, pipeline: str, otherwise: str) -> str:
    return f"{{{{ with {_query(promql)} }}}}{{{{ . | {pipeline} }}}}{{{{ else }}}}{otherwise}{{{{ end }}}}"


def _query(promql: str) -> str:
    # A percent sign or a backtick can come only from a string in the user's selector.
    escaped = " ".join(promql.split("\n")).replace("%", "%%").replace("`", r"\x60")
    return f"printf `{escaped.replace(_WINDOW, '%[1]s').replace(_AT, '%[2]s')}` $window $at | query"
