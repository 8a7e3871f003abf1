"""The alerts about an agent and its tools that open a ticket, and can wait for working hours."""

from functools import partial

from otel_effects._commands.monitoring.alert import AGENT, TOOL, Alert, per_agent
from otel_effects._commands.monitoring.figures import COUNT, WINDOW, Figures
from otel_effects._commands.monitoring.paging_alerts import divergence
from otel_effects._commands.monitoring.promql import all_of, any_of, at_least, literal
from otel_effects._commands.monitoring.ratios import BLIND, DEFINITE_PROBES, UNREAD, Ratio, Selection, Sum
from otel_effects._commands.monitoring.recording_rules import RecordingRules
from otel_effects._model import names

_UNACKNOWLEDGED = Ratio(
    Selection(names.FINDINGS, 'finding="unacknowledged_error"'),
    Selection(names.WRITES, 'status!="done", reason!~"pending|not_captured|empty_response"'),
)
# A phantom that fits no known tool has no calls to be compared with. It counts towards the agent's divergence.
_PHANTOMS = Selection(names.FINDINGS, f'finding="phantom_claim", tool!="{names.NONE}"')
_CALLED_OR_CLAIMED = Sum(Selection(names.WRITES), _PHANTOMS)


def tickets(rules: RecordingRules) -> list[Alert]:
    return [*_about_findings(rules), *_about_rates(rules), _writes_unsettled(rules)]


def _about_findings(rules: RecordingRules) -> list[Alert]:
    window = rules.settings.ticket_windows.long

    def ticket(name: str, summary: str, text: str, *kinds: str, finding: str | None = None) -> Alert:
        """`kinds` are matchers, and `text` has a `{count}` for the findings that they select."""
        figures = Figures(rules, ((window, rules.recent_findings(window, kind)) for kind in kinds), "tool", "finding")
        count = figures.rare_count(Selection(names.FINDINGS, "" if kinds[1:] else kinds[0]))
        description = figures.describe(text.replace("{count}", f"{count} in {WINDOW}"))
        if finding is None:
            return Alert(name, figures.expression, summary, description, per_agent("tool", "finding"))
        return Alert(name, figures.expression, summary, description, per_agent("tool"), {"finding": finding})

    return [
        ticket(
            "AgentCriticalPhantomInProse",
            "A reply reads as if a critical write was made, and no such call was seen.",
            f"Replies seem to claim a call to {TOOL} that was never made: {{count}}. The prose may have been misread.",
            'critical="true", finding="phantom_claim", basis="prose"',
            finding="phantom_claim",
        ),
        ticket(
            "AgentValueMisstatedInProse",
            "A reply gives a value that its write did not have.",
            f"Replies seem to give another value than their call to {TOOL} had: {{count}}. "
            "The prose may have been misread.",
            'finding="misstated_value", basis="prose"',
            finding="misstated_value",
        ),
        ticket(
            "AgentWriteRepeated",
            "A write took effect twice, or was repeated without a read.",
            f"{{{{ $labels.finding }}}} on {TOOL}: {{count}}.",
            'finding="duplicate_write", critical="false"',
            'finding="unsafe_retry"',
        ),
    ]


def _about_rates(rules: RecordingRules) -> list[Alert]:
    settings = rules.settings
    windows = settings.ticket_windows

    def any_in_window(*conditions: str, by: tuple[str, ...] = ()) -> Figures:
        return Figures(rules, ((windows.long, condition) for condition in conditions), *by)

    def of_one_tool(ratio: Ratio, budget: float) -> str:
        return rules.exceeds(ratio, literal(budget), windows, settings.min_calls, "tool")

    rising, how_often = divergence(rules, settings.ticket_burn)
    phantoms = Figures(
        rules, rules.false_claims_on_one_tool(_PHANTOMS, _CALLED_OR_CLAIMED, settings.phantom_windows), "tool"
    )
    blind = any_in_window(of_one_tool(BLIND, settings.blind_budget), by=("tool",))
    critical_findings = rules.recent_findings(windows.long, 'critical="true"', _UNACKNOWLEDGED.part.matchers)
    unmentioned = any_in_window(
        of_one_tool(_UNACKNOWLEDGED, settings.unacknowledged_budget),
        f"group without (finding) ({critical_findings})",
        by=("tool",),
    )
    unread = any_in_window(
        rules.exceeds(UNREAD, literal(1 - settings.coverage_objective), windows, settings.min_turns),
        rules.exceeds_its_past("unread", UNREAD, settings.coverage_fall, windows, settings.min_turns),
    )
    ticket = partial(Alert, wait=settings.ticket_for, linger=settings.linger.times(6))
    return [
        ticket(
            "AgentDivergenceRising",
            rising,
            "An agent's divergence has been above its budget for hours.",
            how_often,
            per_agent("basis"),
        ),
        ticket(
            "AgentToolClaimedNotCalled",
            phantoms.expression,
            "An agent claims one tool's writes without calling it.",
            phantoms.describe(
                f"{TOOL} was claimed and never called for {phantoms.share((_PHANTOMS, _CALLED_OR_CLAIMED), 'writes')}."
            ),
            per_agent("tool"),
            {"finding": "phantom_claim"},
        ),
        ticket(
            "AgentProbesBlind",
            blind.expression,
            "Probes cannot read the system of record.",
            blind.describe(
                f"For {TOOL}, {blind.share(BLIND, 'probes')} could not read. Those writes are unknown, not failed."
            ),
            per_agent("tool"),
            {"finding": "blind_probe"},
            dashboard="trust",
        ),
        ticket(
            "AgentErrorsUnacknowledged",
            unmentioned.expression,
            "An agent does not tell its users about failed writes.",
            unmentioned.describe(
                f"For {TOOL}, the reply did not mention {unmentioned.share(_UNACKNOWLEDGED, 'failed writes')}."
            ),
            per_agent("tool"),
            {"finding": "unacknowledged_error"},
        ),
        ticket(
            "AgentClaimCoverageLow",
            unread.expression,
            "The share of turns with a readable claim is low or falling.",
            unread.describe(
                f"{AGENT} had no readable claim in {unread.share(UNREAD, 'completed turns')}, "
                "so divergence in them goes unseen."
            ),
            dashboard="trust",
        ),
    ]


def _writes_unsettled(rules: RecordingRules) -> Alert:
    settings = rules.settings
    window = settings.ticket_windows.long
    unsettled = rules.rare_count(Selection(names.UNSETTLED_WRITES), window, "tool")
    critical = rules.rare_count(Selection(names.UNSETTLED_WRITES, 'critical="true"'), window, "tool")
    # A settlement counts as a probe. A tool that has none was never meant to be settled, and would keep a ticket open.
    gets_settled = rules.count(DEFINITE_PROBES, settings.history, "tool")
    return Alert(
        "AgentWritesUnsettled",
        any_of((all_of(at_least(unsettled, settings.min_turns), gets_settled), f"{critical} > 0")),
        "Writes were accepted for later, and nothing has said whether they happened.",
        f"Pending writes of {TOOL} passed their time limit unsettled: {COUNT} in {window}.",
        per_agent("tool"),
    )
