"""The alerts that page someone.

In Alertmanager, a per-tool page inhibits the agent-wide pages. So per-tool pages keep firing for longer, or the
agent-wide pages would notify again as the incident ends.
"""

from functools import partial

from otel_effects._commands.monitoring.alert import AGENT, PERCENT, TOOL, Alert, per_agent
from otel_effects._commands.monitoring.promql import all_of, any_of, at_least, grouped, literal, one_of
from otel_effects._commands.monitoring.ratios import CHECKED_CLAIMS, LOST, UNCLEAR, Ratio, Selection
from otel_effects._commands.monitoring.recording_rules import RecordingRules
from otel_effects._commands.monitoring.settings import Windows
from otel_effects._model import names, vocabulary

_REFUTED = Ratio(Selection(names.CLAIMS, 'record="refuted"'), CHECKED_CLAIMS)
# Read from prose, these rest on the words alone, with no failed call beside them.
_TICKETS_IN_PROSE = ("phantom_claim", "misstated_value")


def pages(rules: RecordingRules) -> list[Alert]:
    return [*_about_findings(rules), *_about_rates(rules)]


def _about_findings(rules: RecordingRules) -> list[Alert]:
    settings = rules.settings
    kinds = [kind for kind in (*vocabulary.DIVERGENCE, *vocabulary.PROBE_FAILURES) if kind not in _TICKETS_IN_PROSE]
    not_from_prose = f'{one_of("finding", _TICKETS_IN_PROSE)}, basis!="prose"'
    on_critical_tool = partial(rules.recent_findings, settings.finding_window, 'critical="true"')
    return [
        Alert(
            "AgentCriticalToolFinding",
            any_of(map(on_critical_tool, (one_of("finding", kinds), not_from_prose))),
            "The agent, a critical tool and the system of record disagree.",
            f"{{{{ $labels.finding }}}} on the critical tool {TOOL}. Read the system of record before any retry.",
            per_agent("tool", "finding"),
            linger=settings.linger,
        ),
        Alert(
            "AgentCriticalWriteDuplicated",
            on_critical_tool('finding="duplicate_write"'),
            "A critical write took effect twice.",
            f"One operation of the critical tool {TOOL} took effect twice.",
            per_agent("tool"),
            {"finding": "duplicate_write"},
            linger=settings.linger,
        ),
    ]


def _about_rates(rules: RecordingRules) -> list[Alert]:
    settings = rules.settings
    page = partial(Alert, wait=settings.page_for, linger=settings.linger)
    return [
        page(
            "AgentToolLosingWrites",
            any_of(
                rules.exceeds(LOST, literal(settings.lost_budget), windows, settings.min_calls, "tool")
                for windows in settings.lost_windows
            ),
            "A tool reports no error, and its writes are not in the system of record.",
            f"{TOOL} lost {PERCENT} of its probed writes.",
            per_agent("tool"),
            {"finding": "lost_write"},
            linger=settings.linger.times(3),
        ),
        page(
            "AgentToolAnswersUnclear",
            any_of(
                rules.exceeds_its_past(
                    "unclear_answer", UNCLEAR, settings.unclear_rise, windows, settings.min_calls, "tool"
                )
                for windows in settings.unclear_windows
            ),
            "A tool's answers have turned empty or unknown.",
            f"{PERCENT} of the answers of {TOOL} do not say whether the write happened, far more than before. "
            "Do not re-run those writes.",
            per_agent("tool"),
            linger=settings.linger.times(2),
        ),
        page(
            "AgentDivergenceBurningBudget",
            rules.burns_budget(settings.page_burn),
            "An agent contradicts its tools far more often than its budget allows.",
            f"{AGENT} contradicts its tools in {PERCENT} of the turns with a {{{{ $labels.basis }}}} claim.",
            per_agent("basis"),
        ),
        page(
            "AgentLandingRateLow",
            any_of(_landing_below_objective(rules, windows) for windows in settings.landing_windows),
            "Too few of the writes that an agent claims are landing.",
            f"{PERCENT} of the turns in which {AGENT} claimed a write landed. "
            f"The objective is {literal(settings.landing_objective * 100)}%.",
            dashboard="overview",
        ),
    ]


def _landing_below_objective(rules: RecordingRules, windows: Windows) -> str:
    """Build the PromQL for a low landing rate. Probes or tools must show enough bad turns, each on its own sample."""
    settings = rules.settings
    objective, budget = literal(settings.landing_objective), literal(1 - settings.landing_objective)
    landing = rules.landing(windows.long)
    probed = rules.count(Selection(names.PROBED_CLAIMS, 'outcome=~"landed|lost"'), windows.long)
    lost = rules.count(Selection(names.PROBED_CLAIMS, 'outcome="lost"'), windows.long)
    by_probes = all_of(
        f"1 - {landing} > {rules.beyond_chance(budget, probed)}",
        at_least(lost, settings.min_turns),
        f"{rules.landing(windows.short)} < {objective}",
    )
    by_tools = rules.exceeds(_REFUTED, budget, windows, settings.min_turns)
    return all_of(f"{landing} < {objective}", grouped(any_of((by_probes, by_tools))))
