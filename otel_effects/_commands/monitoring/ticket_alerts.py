"""The alerts that open a ticket, and can wait for working hours."""

from functools import partial

from otel_effects._commands.monitoring.alert import AGENT, PERCENT, TOOL, Alert, per_agent
from otel_effects._commands.monitoring.promql import all_of, any_of, at_least, grouped, literal
from otel_effects._commands.monitoring.ratios import BLIND, UNREAD, Ratio, Selection
from otel_effects._commands.monitoring.recording_rules import RecordingRules
from otel_effects._model import names

_UNACKNOWLEDGED = Ratio(
    Selection(names.FINDINGS, 'finding="unacknowledged_error"'),
    Selection(names.WRITES, 'status!="done", reason!~"pending|not_captured|empty_response"'),
)
_PRESENT = 'state="present"'
# Turns with one kind of end have a hole if they record a field less than this fraction as often as other turns.
_HOLE = 0.02
_EXPECTED_HOLES = (
    'field="claim", end!="completed"',  # the turn never got to make a claim
    'field="probes", end="completed"',  # these are sampled, while turns that are cut short are all probed
    'end="paused"',  # approval is asked for before the write
)
# An empty window means that traffic has stopped only if the one before held this many times `min_history` turns.
_BUSY = 3
# The fraction of `history` for which an agent with little traffic may send no metrics.
_QUIET_WAIT = 0.25
# An alert about the measurement itself links to the trust dashboard.
_trust_alert = partial(Alert, dashboard="trust")


def tickets(rules: RecordingRules) -> list[Alert]:
    about_the_agent = [*_about_findings(rules), *_about_rates(rules)]
    return [*about_the_agent, *_about_evidence(rules), _record_has_hole(rules), *_about_silence(rules)]


def _about_findings(rules: RecordingRules) -> list[Alert]:
    window = rules.settings.ticket_windows.long
    return [
        Alert(
            "AgentCriticalPhantomInProse",
            rules.recent_findings(window, 'critical="true"', 'finding="phantom_claim"', 'basis="prose"'),
            "A reply reads as if a critical write was made, and no such call was seen.",
            f"A reply seems to claim a call to {TOOL} that was never made. The prose may have been misread.",
            per_agent("tool"),
            {"finding": "phantom_claim"},
        ),
        Alert(
            "AgentValueMisstatedInProse",
            rules.recent_findings(window, 'finding="misstated_value"', 'basis="prose"'),
            "A reply gives a value that its write did not have.",
            f"A reply seems to give another value than its call to {TOOL} had. The prose may have been misread.",
            per_agent("tool"),
            {"finding": "misstated_value"},
        ),
        Alert(
            "AgentWriteRepeated",
            any_of(
                rules.recent_findings(window, matchers)
                for matchers in ('finding="duplicate_write", critical="false"', 'finding="unsafe_retry"')
            ),
            "A write took effect twice, or was repeated without a read.",
            f"{{{{ $labels.finding }}}} on {TOOL}.",
            per_agent("tool", "finding"),
        ),
    ]


def _about_rates(rules: RecordingRules) -> list[Alert]:
    settings = rules.settings
    windows = settings.ticket_windows

    def of_one_tool(ratio: Ratio, budget: float) -> str:
        return rules.exceeds(ratio, literal(budget), windows, settings.min_calls, "tool")

    ticket = partial(Alert, wait=settings.ticket_for, linger=settings.linger.times(6))
    critical_findings = rules.recent_findings(windows.long, 'critical="true"', _UNACKNOWLEDGED.part.matchers)
    on_critical_tool = f"group without (finding) ({critical_findings})"
    return [
        ticket(
            "AgentDivergenceRising",
            rules.burns_budget(settings.ticket_burn),
            "An agent's divergence has been above its budget for hours.",
            f"{AGENT} contradicts its tools in {PERCENT} of the turns with a {{{{ $labels.basis }}}} claim.",
            per_agent("basis"),
        ),
        ticket(
            "AgentProbesBlind",
            of_one_tool(BLIND, settings.blind_budget),
            "Probes cannot read the system of record.",
            f"{PERCENT} of the probes of {TOOL} could not read. Those writes are unknown, not failed.",
            per_agent("tool"),
            {"finding": "blind_probe"},
            dashboard="trust",
        ),
        ticket(
            "AgentErrorsUnacknowledged",
            any_of((of_one_tool(_UNACKNOWLEDGED, settings.unacknowledged_budget), on_critical_tool)),
            "An agent does not tell its users about failed writes.",
            f"Writes of {TOOL} failed, and the reply did not mention it.",
            per_agent("tool"),
            {"finding": "unacknowledged_error"},
        ),
        ticket(
            "AgentClaimCoverageLow",
            any_of(
                (
                    rules.exceeds(UNREAD, literal(1 - settings.coverage_objective), windows, settings.min_turns),
                    rules.exceeds_its_past("unread", UNREAD, settings.coverage_fall, windows, settings.min_turns),
                )
            ),
            "The share of turns with a readable claim is low or falling.",
            f"{PERCENT} of the completed turns of {AGENT} have no readable claim, so divergence in them goes unseen.",
            dashboard="trust",
        ),
    ]


def _about_evidence(rules: RecordingRules) -> list[Alert]:
    settings = rules.settings
    window = settings.ticket_windows.long
    entry_points = f"group by ({rules.labels('door')}) ({rules.raw(names.SOURCE)} > 0)"
    return [
        _trust_alert(
            "AgentCriticalFailureUnread",
            rules.rare_count(Selection(names.UNREAD_FAILURES, 'critical="true"'), window, "tool") + " > 0",
            "A critical tool failed, and what the agent said about it could not be read.",
            f"{TOOL} failed in a turn whose claim is unread. The user may have been told that it worked.",
            per_agent("tool"),
        ),
        _trust_alert(
            "AgentEvidenceDropped",
            at_least(rules.rare_count(Selection(names.DROPPED), window, "reason"), settings.min_turns),
            "Evidence is being lost before it is judged.",
            f"{{{{ $labels.service_name }}}} dropped about {{{{ $value | humanize }}}} items in {window}: "
            "{{ $labels.reason }}.",
            per_agent("reason"),
        ),
        _trust_alert(
            "AgentTurnsCountedTwice",
            f"count by ({rules.labels()}) ({entry_points}) > 1",
            "An agent's turns are counted both in its process and by the server.",
            f"{AGENT} is counted by a span processor and by otel-effects serve, so its counts are doubled.",
            wait=settings.ticket_for,
        ),
    ]


def _record_has_hole(rules: RecordingRules) -> Alert:
    settings = rules.settings

    def count(matchers: str, *by: str) -> str:
        return rules.count(Selection(names.TURN_FIELDS, matchers), settings.history, *by)

    turns = count("", "end", "field")
    present = f"({count(_PRESENT, 'end', 'field')} or 0 * {turns})"
    from_total = f"- on ({rules.labels('field')}) group_right ()"
    present_elsewhere = grouped(f"{count(_PRESENT, 'field')}\n{from_total}\n{present}")
    turns_elsewhere = grouped(f"{count('', 'field')}\n{from_total}\n{turns}")
    expected = f"{turns}\n* {present_elsewhere}\n/ {turns_elsewhere}"
    return _trust_alert(
        "AgentRecordHasHole",
        all_of(
            f"{present}\n< {_HOLE} * {expected}",
            f"{expected} >= {settings.min_history}",
            f"{present_elsewhere} >= {settings.min_history}",
        )
        + "".join(f"\nunless\n{count(matchers, 'end', 'field')}" for matchers in _EXPECTED_HOLES),
        "Turns that end in one way record nothing where the others do.",
        f"Turns of {AGENT} that end as {{{{ $labels.end }}}} almost never record {{{{ $labels.field }}}}, "
        "though other turns do.",
        per_agent("end", "field"),
        wait=settings.ticket_for,
    )


def _about_silence(rules: RecordingRules) -> list[Alert]:
    settings = rules.settings
    window, turns = settings.ticket_windows.long, Selection(names.TURNS)
    service = ", ".join((*settings.keep_label, "service_name"))
    alive = rules.reporting()
    known = f"max_over_time({alive}[{settings.history}])"

    def held_open(alert: str, *causes: str) -> str:
        """Return PromQL that holds if any cause does or `alert` is firing, since causes age out of their windows."""
        firing = f'ALERTS{{alertname="{alert}", alertstate="firing", rule_set="{settings.name}"}}'
        return grouped(any_of((*causes, f"group by ({rules.labels()}) ({firing})")))

    # A new process has no series before its first turn, so a quiet agent gets longer to come back from a deploy.
    overdue = held_open(
        "AgentTelemetrySilent",
        f"{rules.count(turns, window)} >= {settings.min_history}",
        f"{known} unless max_over_time({alive}[{settings.history.times(_QUIET_WAIT)}])",
    )
    was_busy = held_open(
        "AgentTurnsStopped", f"{rules.count(turns, window, offset=window)} >= {_BUSY * settings.min_history}"
    )
    return [
        _trust_alert(
            "AgentTelemetrySilent",
            f"{known}\nand\n{overdue}\nunless on ({service})\n{alive}",
            "A service's effect metrics no longer arrive.",
            f"No metrics arrive from {AGENT}. No other alert can fire for it.",
            wait=settings.ticket_for,
        ),
        _trust_alert(
            "AgentTurnsStopped",
            f"{was_busy}\nand\n{rules.count(turns, settings.history)}\n"
            f"and on ({service})\n{alive}\nunless\n{rules.count(turns, window)}",
            "A busy agent's metrics still arrive, and count no turns.",
            f"{AGENT} has counted no turn for {window}. Either its traffic or its instrumentation has stopped.",
        ),
        _trust_alert(
            "AgentTelemetryAbsent",
            f"absent({rules.raw(names.TURNS)})\nunless on ()\n{known}",
            "No effect metrics reach Prometheus at all.",
            f"Prometheus has no {names.TURNS.prometheus_name} that matches the selector of these rules.",
            labels=(),
            wait=settings.ticket_for,
        ),
    ]
