"""The tickets about the measurement itself: evidence that is lost, doubled or missing."""

from functools import partial

from otel_effects._commands.monitoring.alert import AGENT, TOOL, Alert, per_agent
from otel_effects._commands.monitoring.figures import COUNT, WINDOW, Figures
from otel_effects._commands.monitoring.promql import all_of, any_of, at_least, grouped
from otel_effects._commands.monitoring.ratios import Selection
from otel_effects._commands.monitoring.recording_rules import RecordingRules
from otel_effects._model import names

_TURNS = Selection(names.TURNS)
_WRITES = 'field="writes"'
_PRESENT = 'state="present"'
# Turns with one kind of end have a hole if they record a field less than this fraction as often as other turns.
_HOLE = 0.02
_EXPECTED_HOLES = (
    'field="claim", end!="completed"',  # the turn never got to make a claim
    'field="probes", end="completed"',  # these are sampled, while turns that are cut short are all probed
    'end="paused"',  # approval is asked for before the write
)
# An outage of the model's API counts exactly as this hole does: turns fail before their first call. But an outage ends,
# and some of the day's other failures come after a write. So the hole must be total, and last this much of `history`.
_LIKE_AN_OUTAGE = 'field="writes", end=~"error|timeout"'
_LONGEST_OUTAGE = 0.5
# Below this share of all turns, they pass for the errors that a model's API gives on any day.
_EVERYDAY_ERRORS = 0.05
# An empty window means that traffic has stopped only if the one before held this many times `min_history` turns.
_BUSY = 3
# The fraction of `history` for which an agent with little traffic may send no metrics.
_QUIET_WAIT = 0.25

_alert = partial(Alert, dashboard="trust")


def trust_tickets(rules: RecordingRules) -> list[Alert]:
    # A version that has been replaced has not fallen silent.
    silence = _about_silence(rules.across_versions())
    return [*_about_evidence(rules), _setup_problem(rules), _record_has_hole(rules), *silence]


def _about_evidence(rules: RecordingRules) -> list[Alert]:
    settings = rules.settings
    window = settings.ticket_windows.long
    entry_points = f"group by ({rules.labels('door')}) ({rules.raw(names.SOURCE)} > 0)"
    twice = Figures(rules, [(window, f"count by ({rules.labels()}) ({entry_points}) > 1")])
    return [
        _alert(
            "AgentCriticalFailureUnread",
            rules.rare_count(Selection(names.UNREAD_FAILURES, 'critical="true"'), window, "tool") + " > 0",
            "A critical tool failed, and what the agent said about it could not be read.",
            f"{TOOL} failed in turns whose claim is unread: {COUNT} in {window}. "
            "The user may have been told that it worked.",
            per_agent("tool"),
        ),
        _alert(
            "AgentEvidenceDropped",
            at_least(rules.rare_count(Selection(names.DROPPED), window, "reason"), settings.min_turns),
            "Evidence is being lost before it is judged.",
            f"{{{{ $labels.service_name }}}} dropped {COUNT} items in {window}: {{{{ $labels.reason }}}}.",
            per_agent("reason"),
        ),
        _alert(
            "AgentTurnsCountedTwice",
            twice.expression,
            "An agent's turns are counted both in its process and by the server.",
            twice.describe(
                f"{AGENT} is counted by a span processor and by otel-effects serve, so its counts are doubled. "
                f"Together they counted {twice.count(_TURNS)} turns in {WINDOW}."
            ),
            wait=settings.ticket_for,
        ),
    ]


def _setup_problem(rules: RecordingRules) -> Alert:
    settings = rules.settings
    # A correct name is also `unmatched_name` until its tool is first called, which may take days.
    problems = rules.raw(names.SETUP_PROBLEMS, 'problem!="unmatched_name"')
    return _alert(
        "AgentSetupProblem",
        f"max by ({rules.labels('problem')}) ({problems}) > 0",
        "A fault of the set-up hides turns or tools.",
        f"{{{{ $labels.service_name }}}} has had {COUNT} {{{{ $labels.problem }}}} problem for at least "
        f"{settings.ticket_for}. Its log says what to change.",
        per_agent("problem"),
        wait=settings.ticket_for,
    )


def _record_has_hole(rules: RecordingRules) -> Alert:
    settings = rules.settings

    def count(matchers: str, *by: str) -> str:
        return rules.count(Selection(names.TURN_FIELDS, matchers), settings.history, *by)

    def could_record(*by: str) -> str:
        """Any turn could record a claim or a write, and only one that wrote could record a probe."""
        every_turn, wrote = count('field!="probes"', *by), count(f'field="writes", {_PRESENT}', *by)
        return grouped(f'{every_turn}\nor label_replace({wrote}, "field", "probes", "", "")')

    turns = could_record("end", "field")
    present = f"({count(_PRESENT, 'end', 'field')} or 0 * {turns})"
    from_total = f"- on ({rules.labels('field')}) group_right ()"
    present_elsewhere = grouped(f"{count(_PRESENT, 'field')}\n{from_total}\n{present}")
    turns_elsewhere = grouped(f"{could_record('field')}\n{from_total}\n{turns}")
    expected = f"{turns}\n* {present_elsewhere}\n/ {turns_elsewhere}"
    hole = all_of(
        f"{present}\n< {_HOLE} * {expected}",
        f"{expected} >= {settings.min_history}",
        f"{present_elsewhere} >= {settings.min_history}",
    )
    lasted = rules.seconds_seen(
        Selection(names.TURN_FIELDS, _LIKE_AN_OUTAGE), settings.ticket_windows.long, "end", "field"
    )
    excuses = (
        *(count(matchers, "end", "field") for matchers in _EXPECTED_HOLES),
        count(f"{_LIKE_AN_OUTAGE}, {_PRESENT}", "end", "field"),
        f"{lasted} < {settings.history.times(_LONGEST_OUTAGE).seconds}",
        f"{count(_LIKE_AN_OUTAGE, 'end', 'field')}\n< on ({rules.labels('field')}) group_left ()\n"
        f"{_EVERYDAY_ERRORS} * {count(_WRITES, 'field')}",
    )
    figures = Figures(rules, [(settings.history, "\nunless\n".join((hole, *excuses)))], "end", "field")
    return _alert(
        "AgentRecordHasHole",
        figures.expression,
        "Turns that end in one way record nothing where the others do.",
        figures.describe(
            f"{AGENT} recorded {{{{ $labels.field }}}} in "
            f"{figures.count_or_zero(Selection(names.TURN_FIELDS, _PRESENT))} of "
            f"{figures.count(Selection(names.TURN_FIELDS), 'the')} turns that ended as {{{{ $labels.end }}}} "
            f"in {WINDOW}, far less often than in other turns."
        ),
        per_agent("end", "field"),
        wait=settings.ticket_for,
    )


def _about_silence(rules: RecordingRules) -> list[Alert]:
    settings = rules.settings
    window, history = settings.ticket_windows.long, settings.history
    service = ", ".join((*rules.kept, "service_name"))
    alive = rules.reporting()
    known = f"max_over_time({alive}[{history}])"

    def held_open(alert: str, *causes: str) -> str:
        """Return PromQL that holds if any cause does or `alert` is firing, since causes age out of their windows."""
        return grouped(any_of((*causes, f"group by ({rules.labels()}) ({rules.firing(alert)})")))

    # A new process has no series before its first turn, so a quiet agent gets longer to come back from a deploy.
    overdue = held_open(
        "AgentTelemetrySilent",
        f"{rules.count(_TURNS, window)} >= {settings.min_history}",
        f"{known} unless max_over_time({alive}[{history.times(_QUIET_WAIT)}])",
    )
    was_busy = held_open(
        "AgentTurnsStopped", f"{rules.count(_TURNS, window, offset=window)} >= {_BUSY * settings.min_history}"
    )
    silent = Figures(rules, [(history, f"{known}\nand\n{overdue}\nunless on ({service})\n{alive}")])
    no_turns = f"{rules.count(_TURNS, history)}\nand on ({service})\n{alive}\nunless\n{rules.count(_TURNS, window)}"
    stopped = Figures(rules, [(history, all_of(was_busy, no_turns))])
    return [
        _alert(
            "AgentTelemetrySilent",
            silent.expression,
            "A service's effect metrics no longer arrive.",
            silent.describe(
                f"No metrics have arrived from {AGENT} for at least {settings.ticket_for}, "
                f"after {silent.count(_TURNS)} turns in {WINDOW}. No other alert can fire for it."
            ),
            wait=settings.ticket_for,
            across_versions=True,
        ),
        _alert(
            "AgentTurnsStopped",
            stopped.expression,
            "A busy agent's metrics still arrive, and count no turns.",
            stopped.describe(
                f"{AGENT} has counted no turn for {window}, after {stopped.count(_TURNS)} turns in {WINDOW}. "
                "Either its traffic or its instrumentation has stopped."
            ),
            across_versions=True,
        ),
        _alert(
            "AgentTelemetryAbsent",
            f"absent({rules.raw(names.TURNS)})\nunless on ()\n{known}",
            "No effect metrics reach Prometheus at all.",
            f"For at least {settings.ticket_for}, Prometheus has had no {names.TURNS.prometheus_name} that matches the "
            "selector of these rules. A Collector that copies resource attributes to labels drops these metrics, "
            "unless it leaves out service.name.",
            labels=(),
            wait=settings.ticket_for,
        ),
    ]
