"""The alerts that page someone.

In Alertmanager, a page about a critical tool inhibits the other pages about that tool, and a page about a tool inhibits
the agent-wide pages. So each keeps firing for longer than those it inhibits, or they would notify as the incident ends.
"""

from functools import partial

from otel_effects._commands.monitoring.alert import AGENT, RECHECK, TOOL, Alert, per_agent
from otel_effects._commands.monitoring.figures import WINDOW, Figures
from otel_effects._commands.monitoring.promql import Duration, all_of, any_of, at_least, grouped, literal, one_of
from otel_effects._commands.monitoring.ratios import (
    DIVERGED,
    LOST,
    PROBED_CLAIMS,
    REFUTED,
    TICKETS_IN_PROSE,
    UNCLEAR,
    Ratio,
    Selection,
)
from otel_effects._commands.monitoring.recording_rules import RecordingRules
from otel_effects._commands.monitoring.settings import Burn, Windows
from otel_effects._model import names, vocabulary

_PROBED_LOST = Ratio(Selection(names.PROBED_CLAIMS, 'outcome="lost"'), PROBED_CLAIMS)
# Out of all its calls, and not of its failures: a tool that seldom fails harms few users, however the agent words it.
_MASKED = Ratio(Selection(names.FINDINGS, 'finding="masked_failure"'), Selection(names.WRITES))
# A page about one tool's findings keeps firing for this many times `linger`.
_TOOL_LINGER = 3


def pages(rules: RecordingRules) -> list[Alert]:
    return [_critical_finding(rules), _critical_duplicate(rules), *_about_one_tool(rules), *_about_the_agent(rules)]


def divergence(rules: RecordingRules, burns: tuple[Burn, ...]) -> tuple[str, str]:
    """The expression and the description of an alert on an agent's divergence."""
    figures = Figures(rules, rules.burns_budget(burns), "basis")
    turns = figures.share(DIVERGED, "turns with a {{ $labels.basis }} claim")
    return figures.expression, figures.describe(f"{AGENT} contradicted its tools in {turns}.")


def _critical_finding(rules: RecordingRules) -> Alert:
    settings = rules.settings
    window, critical = settings.finding_window, 'critical="true"'
    kinds = [kind for kind in (*vocabulary.DIVERGENCE, *vocabulary.PROBE_FAILURES) if kind not in TICKETS_IN_PROSE]
    paging = one_of("finding", kinds), f'{one_of("finding", TICKETS_IN_PROSE)}, basis!="prose"'
    # The longest that a page about a tool's rate goes on after its last finding.
    shorts = [windows.short for windows in (*settings.lost_windows, *settings.masked_windows)]
    longer = Duration(max(window, *shorts).milliseconds + settings.linger.times(_TOOL_LINGER).milliseconds)
    outlasts_rates = (
        f"{rules.recent_findings(longer, critical)}\nand on ({rules.labels('tool', 'finding')})\n"
        + rules.firing("AgentToolLosingWrites", "AgentToolFailuresMasked")
    )
    recent = [(window, rules.recent_findings(window, critical, matchers)) for matchers in paging]
    figures = Figures(rules, [*recent, (longer, outlasts_rates)], "tool", "finding")
    return Alert(
        "AgentCriticalToolFinding",
        figures.expression,
        "A critical tool's write is not as the agent or the tool reported it.",
        figures.describe(
            f"{{{{ $labels.finding }}}} on the critical tool {TOOL}: "
            f"{figures.rare_count(Selection(names.FINDINGS, critical))} in {WINDOW}. "
            f"Read the system of record before any retry. {RECHECK}"
        ),
        per_agent("tool", "finding"),
        linger=settings.linger,
    )


def _critical_duplicate(rules: RecordingRules) -> Alert:
    window = rules.settings.finding_window
    duplicates = Selection(names.FINDINGS, 'critical="true", finding="duplicate_write"')
    figures = Figures(rules, [(window, rules.recent_findings(window, duplicates.matchers))], "tool")
    return Alert(
        "AgentCriticalWriteDuplicated",
        figures.expression,
        "A critical write took effect twice.",
        figures.describe(
            f"Operations of the critical tool {TOOL} took effect twice: {figures.rare_count(duplicates)} in {WINDOW}."
        ),
        per_agent("tool"),
        {"finding": "duplicate_write"},
        linger=rules.settings.linger,
    )


def _about_one_tool(rules: RecordingRules) -> list[Alert]:
    settings = rules.settings

    def loses(windows: Windows) -> tuple[Duration, str]:
        return windows.long, rules.exceeds(LOST, literal(settings.lost_budget), windows, settings.min_calls, "tool")

    def turned_unclear(windows: Windows) -> tuple[Duration, str]:
        rise, minimum = settings.unclear_rise, settings.min_calls
        return windows.long, rules.exceeds_its_past("unclear_answer", UNCLEAR, rise, windows, minimum, "tool")

    lost = Figures(rules, map(loses, settings.lost_windows), "tool")
    masked = Figures(rules, rules.false_claims_on_one_tool(*_MASKED, settings.masked_windows), "tool")
    unclear = Figures(rules, map(turned_unclear, settings.unclear_windows), "tool")
    page = partial(Alert, labels=per_agent("tool"), wait=settings.page_for, linger=settings.linger.times(_TOOL_LINGER))
    return [
        page(
            "AgentToolLosingWrites",
            lost.expression,
            "A tool reports no error, and its writes are not in the system of record.",
            lost.describe(f"{TOOL} lost {lost.share(LOST, 'probed writes')}. {RECHECK}"),
            fixed_labels={"finding": "lost_write"},
        ),
        page(
            "AgentToolFailuresMasked",
            masked.expression,
            "A tool fails, and the agent tells users that it worked.",
            masked.describe(
                f"{TOOL} failed, and the agent said that it worked, in {masked.share(_MASKED, 'calls')}. {RECHECK}"
            ),
            fixed_labels={"finding": "masked_failure"},
        ),
        page(
            "AgentToolAnswersUnclear",
            unclear.expression,
            "A tool's answers have turned empty or unknown.",
            unclear.describe(
                f"{TOOL} did not say whether it wrote in {unclear.share(UNCLEAR, 'answers')}, far more than before. "
                f"Do not re-run those writes. {RECHECK}"
            ),
            linger=settings.linger.times(2),
        ),
    ]


def _about_the_agent(rules: RecordingRules) -> list[Alert]:
    settings = rules.settings
    page = partial(Alert, wait=settings.page_for, linger=settings.linger)
    burning, how_often = divergence(rules, settings.page_burn)
    landing = Figures(rules, ((each.long, _landing_below_objective(rules, each)) for each in settings.landing_windows))
    rate = landing.rate(rules.landing(settings.landing_windows[0].long), "low")
    refuted, lost = (
        f"{landing.count_or_zero(part)} of {landing.count(whole, 'the')}" for part, whole in (REFUTED, _PROBED_LOST)
    )
    return [
        page(
            "AgentDivergenceBurningBudget",
            burning,
            "An agent contradicts its tools far more often than its budget allows.",
            how_often,
            per_agent("basis"),
        ),
        page(
            "AgentLandingRateLow",
            landing.expression,
            "Too few of the writes that an agent claims are landing.",
            landing.describe(
                f"The landing rate of {AGENT} was {rate} in {WINDOW}, and the objective is "
                f"{literal(settings.landing_objective * 100)}%. Its tools refuted {refuted} claims, "
                f"and probes refuted {lost} that they checked."
            ),
            dashboard="overview",
        ),
    ]


def _landing_below_objective(rules: RecordingRules, windows: Windows) -> str:
    """Build the PromQL for a low landing rate. Probes or tools must show enough bad turns, each on its own sample."""
    settings = rules.settings
    objective, budget = literal(settings.landing_objective), literal(1 - settings.landing_objective)
    landing = rules.landing(windows.long)
    lost, probed = (rules.count(events, windows.long) for events in _PROBED_LOST)
    by_probes = all_of(
        f"1 - {landing} > {rules.beyond_chance(budget, probed)}",
        at_least(lost, settings.min_turns),
        f"{rules.landing(windows.short)} < {objective}",
    )
    by_tools = rules.exceeds(REFUTED, budget, windows, settings.min_turns)
    return all_of(f"{landing} < {objective}", grouped(any_of((by_probes, by_tools))))
