"""The states that a tool or an agent can be in, and the PromQL that decides them.

Red needs more failures than chance explains, by the margin that the alerts use. Green needs recent turns and probes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from otel_effects._commands.monitoring import ratios
from otel_effects._commands.monitoring.promql import one_of
from otel_effects._commands.monitoring.ratios import Ratio, Selection
from otel_effects._model import names, vocabulary

from . import queries as q
from .queries import AGENT, NOW, TOOL

RED, ORANGE, GREY, GREEN = "red", "orange", "#6e7683", "green"
# An agent is busy if this many turns are due in the time that makes data stale. None comes by chance once in 1,000.
_BUSY = 7
# Past this share, a rate says more about what was left out than about what was counted.
_MOST = "0.5"


class Budget(NamedTuple):
    """How many failures there were in a window, and how many the objective allows. Both take a window and labels."""

    spent: Callable[[str, str], str]
    allowed: Callable[[str, str], str]

    @classmethod
    def of(cls, ratio: Ratio, limit: str) -> Budget:
        return cls(
            lambda window, by: q.increase(ratio.part, window, by),
            lambda window, by: f"({limit} * {q.increase(ratio.whole, window, by)})",
        )

    def burn(self, by: str, window: str = NOW) -> str:
        return f"{self.spent(window, by)}\n/ ({self.allowed(window, by)} > 0)"

    def passed(self, by: str = "") -> str:
        return f"({self.burn(by)} > 1)"

    def broken(self, by: str = "", window: str = NOW) -> str:
        """The failures, where they pass `allowed + deviations * sqrt(allowed) + 1`. The 1 is for small counts."""
        # As a completed square, so that the counters are read once.
        limit = f"(sqrt({self.allowed(window, by)}) + @{{deviations}} / 2) ^ 2 - @{{deviations}} ^ 2 / 4 + 1"
        # `increase` extrapolates: three events can read 2.99, and two can read 2.5.
        enough = f"(round({self.spent(window, by)}, 0.5) >= @{{min_calls}})"
        return f"({enough}\n> {limit})"

    def broken_lately(self, by: str) -> str:
        """As `broken`, also for a tool with so few calls that it takes an hour to tell, if it has not recovered."""
        still = f"({self.burn(by)}\nor {self.burn(by, '15m')}) > 1"
        return f"({self.broken(by)}\nor ({self.broken(by, '1h')}\nand {still}))"


def _allowed_divergence(window: str, by: str) -> str:
    """Structured claims and prose have a budget each."""
    budgets = (q.labelled(f"vector(@{{{basis}_budget}})", "basis", basis) for basis in vocabulary.CLAIM_BASES)
    compared = f"increase({q.series(ratios.DIVERGED.whole)}[{window}])"
    return q.summed(f"{compared} * on (basis) group_left () ({' or '.join(budgets)})", by)


def _misreported(window: str, by: str) -> str:
    """A false claim that was read from prose weighs less, as its budget is wider."""
    of_calls = f'{q.MISREPORTS.matchers}, finding!="phantom_claim"'
    structured, prose = (
        f"increase({q.series(Selection(names.FINDINGS, f'{of_calls}, {matcher}'))}[{window}])"
        for matcher in ('basis="structured"', 'basis="prose"')
    )
    return q.summed(f"{structured} or @{{tool_structured_budget}} / @{{tool_prose_budget}} * {prose}", by)


LANDING = Budget(
    lambda window, by: f"((1 - {q.landing(window, by)})\n* {q.increase(ratios.PROBED_CLAIMS, window, by)})",
    lambda window, by: f"(@{{landing_budget}} * {q.increase(ratios.PROBED_CLAIMS, window, by)})",
)
DIVERGENCE = Budget(lambda window, by: q.increase(ratios.DIVERGED.part, window, by), _allowed_divergence)
PROBE_FAILURE = Budget.of(ratios.CONTRADICTED, "@{lost_budget}")
REFUTED = Budget.of(ratios.REFUTED, "@{landing_budget}")
BLIND = Budget.of(ratios.BLIND, "@{blind_budget}")
UNREAD = Budget.of(ratios.UNREAD, "@{unread_budget}")
_LOST = Budget.of(ratios.LOST, "@{lost_budget}")
# A phantom claim's tool is a guess from the reply's words, so it is no reason for red.
_PHANTOMS = Budget.of(Ratio(Selection(names.FINDINGS, 'finding="phantom_claim"'), q.WRITES), "@{tool_prose_budget}")
_MISREPORTED = Budget(
    _misreported, lambda window, by: f"(@{{tool_structured_budget}} * {q.increase(q.WRITES, window, by)})"
)
_UNCLEAR = Budget.of(ratios.UNCLEAR, "@{unclear_rise}")


def any_of(*conditions: str) -> str:
    return "(" + "\nor ".join(conditions) + ")"


def not_landing(by: str) -> str:
    """Tools refute claims in every turn, so they can show it where too few turns were probed."""
    return any_of(LANDING.broken(by), REFUTED.broken(by))


def at_least_a_few(events: Selection, by: str = "") -> str:
    return f"({q.total(events, NOW, by)} >= @{{min_calls}})"


def fresh(by: str = "") -> str:
    return f"({q.increase(q.TURNS, '@{stale}', by)} > 0)"


def mostly(ratio: Ratio, by: str = "") -> str:
    return f"({q.share(ratio, NOW, by)} > {_MOST})"


def _agents(query: str) -> str:
    return f"group by ({AGENT}) ({query})"


def _silent(by: str) -> str:
    """Its metrics have gone, or it was busy and they have stopped moving. In the end only its ticket remembers it."""

    def was_busy(shift: str) -> str:
        return f"({q.increase(q.TURNS, '1h', by, shift)} * @{{stale_seconds}} / 3600 >= {_BUSY})"

    turns, tickets = q.series(q.TURNS), q.alerts('alertname=~"AgentTelemetrySilent|AgentTurnsStopped"')
    signs = any_of(
        f"(group by ({by}) (last_over_time({turns}[1h])) unless group by ({by}) ({turns}))",
        was_busy(""),
        f"({was_busy('offset 1h')} unless {q.increase(q.TURNS, '15m', by)} > 0)",
        f"group by ({by}) ({tickets})",
    )
    return f"{signs}\nunless {fresh(by)}"


SEEN = _agents(f"last_over_time({q.series(q.TURNS)}[1h])")
SILENT = _agents(_silent(AGENT + "@{by_lasting}"))
ALL_SILENT = f"({SILENT}\nunless on () {fresh()})"
LOSING = _LOST.broken_lately(TOOL)
MISREPORTED = _MISREPORTED.broken_lately(TOOL)
# Where probes read a tool's writes back, its answers matter less.
_UNLESS_PROBED = f"unless {at_least_a_few(Selection(names.CHECKED_WRITES), TOOL)}"
# A tool that has never returned anything is always at 100%, so only a rise is an incident.
_UNCLEAR_BEFORE = q.share(ratios.UNCLEAR, "1h", TOOL, "offset 15m")
_UNCLEAR_NOW = q.share(ratios.UNCLEAR, NOW, TOOL)
TURNED_UNCLEAR = (
    f"(({_UNCLEAR.broken(TOOL)}\n{_UNLESS_PROBED})\nand {_UNCLEAR_NOW}\n> {_UNCLEAR_BEFORE} + @{{unclear_rise}})"
)


class State(NamedTuple):
    name: str
    """For a cell of a table."""
    colour: str
    condition: str
    labels: str
    """Those of the condition's series."""
    headline: str = ""
    advice: str = ""


def _critical_findings() -> str:
    """As in the alerts, one is enough, unless it rests on the words of a reply alone."""
    guessed = one_of("finding", ratios.TICKETS_IN_PROSE)
    serious = one_of("finding", (*vocabulary.DIVERGENCE, *vocabulary.PROBE_FAILURES, "duplicate_write"))
    found, doubtful = (
        f"max_over_time({q.series(Selection(names.LAST_FINDING, matchers))}[@{{finding_window}}])"
        for matchers in (f'critical="true", {serious}', f'critical="true", basis="prose", {guessed}')
    )
    return f"(time() - max by ({TOOL}) ({found} unless {doubtful}) < @{{finding_seconds}})"


_TOOL_FAULTS = (
    State(
        "Losing writes",
        RED,
        LOSING,
        TOOL,
        "A tool is losing writes",
        "it reports no error, and its writes are missing. Open its traces below.",
    ),
    State(
        "Misreported",
        RED,
        MISREPORTED,
        TOOL,
        "An agent misreports a tool's results",
        "the replies contradict what this tool answered. Open its traces below.",
    ),
    State(
        "Answers unclear",
        RED,
        TURNED_UNCLEAR,
        TOOL,
        "A tool's answers have turned empty or unclear",
        "its writes may be lost. Read the records before you repeat any.",
    ),
    State(
        "Critical finding",
        RED,
        _critical_findings(),
        TOOL,
        "A critical write went wrong",
        "it happened in the last @{finding_window}. Open its traces below, and read the record before any retry.",
    ),
)
_AGENT_FAULTS = (
    State(
        "Not landing",
        RED,
        not_landing(AGENT),
        AGENT,
        "Too few claimed writes are landing",
        "below the objective of @{landing_objective_percent}. The tools are below, worst first.",
    ),
    State(
        "Contradicts tools",
        RED,
        DIVERGENCE.broken(AGENT),
        AGENT,
        "An agent contradicts its tools",
        "it claims writes that failed, or that it never made. Open the Tools dashboard.",
    ),
)
_PAGED = State("Page firing", RED, q.PAGES, "alertname", "A page is firing", "see Alerts firing, below.")
_SILENT = State(
    "Silent",
    ORANGE,
    SILENT,
    AGENT,
    "Cannot tell: an agent has gone silent",
    "no turn counted for over @{stale}. Check that it runs, and that its metrics arrive.",
)
_TOOL_DOUBTS = (
    State(
        "Probes blind",
        ORANGE,
        BLIND.broken_lately(TOOL),
        TOOL,
        "Cannot tell: probes cannot read",
        "check the probe's credentials and rate limit. Its writes are unknown, not failed.",
    ),
    State(
        "Answers unclear",
        ORANGE,
        f"({_UNCLEAR.broken_lately(TOOL)}\n{_UNLESS_PROBED})",
        TOOL,
        "Cannot tell: a tool does not say whether it wrote",
        "give it a probe, or have it return a result.",
    ),
    State(
        "Never called",
        ORANGE,
        _PHANTOMS.broken(TOOL),
        TOOL,
        "An agent claims calls that it never made",
        "the replies may have been misread. Read a few of its turns.",
    ),
    State(
        "Calls failing",
        ORANGE,
        f"({at_least_a_few(q.FAILED.part, TOOL)} and {mostly(q.FAILED, TOOL)})",
        TOOL,
        "A tool fails most of its calls",
        "it reports the errors itself. Open its traces below.",
    ),
)
_UNREAD = State(
    "Replies unread",
    ORANGE,
    UNREAD.broken(AGENT),
    AGENT,
    "Cannot tell: replies cannot be read",
    "turn on content capture, or tag the claims.",
)


def _few_failures(by: str, *budgets: Budget) -> State:
    return State(
        "A few failures",
        GREY,
        any_of(*(budget.passed(by) for budget in budgets)),
        by,
        "A few failures",
        "A rate is past its objective, by no more than chance explains. Widen the window to be sure.",
    )


def _of_agents(by: str) -> tuple[State, ...]:
    """The states that are left when nothing is plainly wrong."""
    confirmed = f"({at_least_a_few(ratios.PROBED_CLAIMS, by)} and {fresh(by)})"
    return (
        _few_failures(by, LANDING, DIVERGENCE, PROBE_FAILURE),
        State(
            "Mostly unprobed",
            GREY,
            mostly(q.WITHOUT_PROBE, by),
            by,
            "Cannot tell: most writes have no probe",
            "Nothing reads them back, so a lost write would not show. Run otel-effects init to draft probes.",
        ),
        State(
            "Landing",
            GREEN,
            f"({confirmed} and {q.increase(q.WITHOUT_PROBE.part, NOW, by)} > 0)",
            by,
            "Probed writes are landing",
            "No tool or agent is past its objective by more than chance. Tools with no probe, below, are not covered.",
        ),
        State(
            "Landing",
            GREEN,
            confirmed,
            by,
            "Claimed writes are landing",
            "Probes confirm them, and no tool or agent is past its objective by more than chance.",
        ),
        State(
            "Too few to tell",
            GREY,
            fresh(by),
            by,
            "Too few probed writes to tell",
            "Widen the window, or raise the probes' sample rate.",
        ),
        State(
            "Idle",
            GREY,
            f"group by ({by}) ({SEEN})",
            by,
            "Cannot tell: no recent turns",
            "Metrics arrive, and count no turn for over @{stale}. If there is traffic, check the instrumentation.",
        ),
    )


_STALE = State(
    "Stale",
    ORANGE,
    ALL_SILENT,
    "",
    "Cannot tell: the data is stale",
    "No turn counted for over @{stale}. Check that the agents run, and that their metrics reach Prometheus.",
)
_NO_DATA = State(
    "No data",
    ORANGE,
    "vector(1)",
    "",
    "Cannot tell: no data",
    "Check the time range, the data source and the scrape. "
    "A Collector that copies resource attributes to labels drops these metrics.",
)
_FAULTS, _DOUBTS = (*_TOOL_FAULTS, *_AGENT_FAULTS, _PAGED), (_SILENT, *_TOOL_DOUBTS, _UNREAD)
_NO_PROBE = Ratio(Selection(names.PROBE_COVERAGE, 'state="no_probe"'), q.READ_BACK.whole)
_CALLED = f"({q.increase(q.WRITES, NOW, TOOL)} > 0)"
_LISTED = any_of(
    _CALLED, f"({q.increase(q.WRITES, q.RANGE, TOOL)} > 0)", f"({q.increase(q.FINDINGS, q.RANGE, TOOL)} > 0)"
)

# Each list is worst first, and the first state that holds is shown.
OVERALL = (*_FAULTS, _STALE, *_DOUBTS, *_of_agents(""), _NO_DATA)
OF_AN_AGENT = (*_FAULTS, *_DOUBTS, *_of_agents(AGENT))
OF_A_TOOL = (
    *_TOOL_FAULTS,
    _PAGED._replace(condition=q.alerts('severity="@{page_severity}", tool=~"$tool"')),
    _SILENT._replace(condition=f"({_LISTED}\nand on ({AGENT}) {SILENT})"),
    *_TOOL_DOUBTS,
    _few_failures(TOOL, _LOST, _MISREPORTED, _PHANTOMS),
    State("No probe", GREY, mostly(_NO_PROBE, TOOL), TOOL),
    State("Landing", GREEN, f"({at_least_a_few(ratios.LOST.whole, TOOL)}\nand on ({AGENT}) {fresh(AGENT)})", TOOL),
    State("Too few to tell", GREY, _CALLED, TOOL),
    State("Idle", GREY, _LISTED, TOOL),
)


def ranked(states: Sequence[State]) -> dict[int, State]:
    """Grafana is given each state as a number. The worst has the highest."""
    return {len(states) - at: state for at, state in enumerate(states)}


def state_of_each(states: Sequence[State], by: str) -> str:
    return "\nor\n".join(f"{rank} * group by ({by}) ({state.condition})" for rank, state in ranked(states).items())


def worst_state(states: Sequence[State]) -> str:
    """One series, whose label `note` names the worst offender and gives the advice."""

    def noted(rank: int, state: State) -> str:
        worst = f"{rank} + 0 * topk(1, {state.condition})"
        if not state.labels:
            return q.labelled(worst, "note", state.advice)
        return q.labelled(q.joined(worst, "note", " / ", state.labels), "note", f"$1: {state.advice}", "note")

    return q.first_of(*(noted(rank, state) for rank, state in ranked(states).items()))
