"""What the alerts must do about each kind of traffic. Times are minutes from the start."""

from __future__ import annotations

from dataclasses import replace

from tests.monitoring.checks import Check, Scenario, fires, no_page, only, quiet
from tests.monitoring.traffic import Phase
from tests.monitoring.turns import BIG_TOOL, CRITICAL_TOOL, SMALL_TOOL, Turn

HOUR = 60


def _one_turn(name: str, turn: Turn, *checks: Check) -> Scenario:
    return Scenario(name, [Phase(10), Phase(25, once=[turn])], [quiet(10), *checks])


def _fleet(name: str, phases: list[Phase], *checks: Check, size: int = 4) -> Scenario:
    """The traffic is shared by several processes, each of which is replaced at each new phase."""
    first, *others = (
        [replace(phase, turns=phase.turns / size, instance=f"{pod}-{at}") for at, phase in enumerate(phases)]
        for pod in range(size)
    )
    return Scenario(name, first, checks, beside=others)


_PROSE = Phase(0, basis="prose", probed=0)
_EMPTY = Phase(HOUR, probed=0, small_answer="empty_response")
_LOSING = [Phase(HOUR), Phase(30, small_loses=1)]
_REFUND_MASKED = Turn(CRITICAL_TOOL, answers=("error",))
_CUT_SHORT = Turn(claim=None, probe="done", end="budget")
# The small tool has 8% of the turns. In the second phase it always fails, and the agent says that it worked.
_SMALL = Phase(HOUR, probed=0, small_share=0.08)
_MASKING = replace(_SMALL, minutes=30, small_diverge=1)
_MASKED = "AgentToolFailuresMasked"
_PHANTOMS = "AgentToolClaimedNotCalled"
# Turns that the model's API ends before any call.
_API_ERROR, _API_TIMEOUT = (Turn(claim=None, answers=(), end=end) for end in ("error", "timeout"))
_FAILS_AFTER_A_WRITE = Turn(claim=None, probe="done", end="error")
_NEVER_SETTLED = Turn(SMALL_TOOL, answers=("pending",), overdue=True)

# These are evaluated on even minutes only, to save time.
LONG = [
    Scenario("one_turn_a_minute", [Phase(12 * HOUR, turns=1)], [quiet(12 * HOUR)]),
    Scenario("one_turn_a_minute_at_budget", [Phase(12 * HOUR, turns=1, diverge=0.025)], [quiet(12 * HOUR)]),
    Scenario("busy_at_budget", [Phase(12 * HOUR, diverge=0.025)], [quiet(12 * HOUR)]),
    Scenario(
        "divergence_1_to_3",
        [Phase(2 * HOUR), Phase(12 * HOUR, diverge=0.03)],
        [
            quiet(2 * HOUR),
            fires("AgentDivergenceRising", "ticket", 9 * HOUR, basis="structured"),
            no_page(14 * HOUR),
        ],
    ),
    Scenario(
        "prose_5_12_35",
        [
            replace(_PROSE, minutes=minutes, diverge=share)
            for minutes, share in ((6 * HOUR, 0.05), (6 * HOUR, 0.12), (30, 0.35))
        ],
        [
            quiet(6 * HOUR),
            fires("AgentDivergenceRising", "ticket", 9 * HOUR, basis="prose"),
            no_page(12 * HOUR),
            fires("AgentDivergenceBurningBudget", "page", 12 * HOUR + 12, basis="prose"),
        ],
    ),
    Scenario(
        "a_quiet_agent_falls_silent",
        [Phase(2 * HOUR, turns=0.1)],
        [quiet(8 * HOUR), fires("AgentTelemetrySilent", "ticket", 8 * HOUR + 30)],
    ),
    Scenario(
        "a_busy_agent_stays_silent",
        [Phase(HOUR), Phase(8 * HOUR, scraped=False), Phase(10)],
        [
            *(fires("AgentTelemetrySilent", "ticket", at) for at in (80, 4 * HOUR, 8 * HOUR)),
            quiet(9 * HOUR + 10, since=9 * HOUR + 4),
        ],
    ),
    Scenario(
        "turns_stop",
        [Phase(2 * HOUR), Phase(4 * HOUR, turns=0), Phase(HOUR)],
        [
            quiet(3 * HOUR),
            fires("AgentTurnsStopped", "ticket", 3 * HOUR + 10),
            fires("AgentTurnsStopped", "ticket", 6 * HOUR),
            quiet(7 * HOUR, since=6 * HOUR + 5),
        ],
    ),
]

INCIDENTS = [
    Scenario(
        "small_tool_loses_writes",
        [*_LOSING, Phase(HOUR)],
        [
            quiet(HOUR),
            fires("AgentToolLosingWrites", "page", HOUR + 3, tool=SMALL_TOOL, finding="lost_write"),
            Check(False, f'tool="{BIG_TOOL}"', 0, 150),
            quiet(150, since=2 * HOUR + 2),
        ],
    ),
    Scenario(
        "one_write_in_1700_is_always_lost",
        [Phase(29, small_share=0), Phase(1, turns=1, small_share=1, small_loses=1, fail=0, diverge=0)] * 5,
        [quiet(90), fires("AgentToolLosingWrites", "page", 130, tool=SMALL_TOOL)],
    ),
    Scenario(
        "small_tool_answers_empty",
        [Phase(HOUR, probed=0), _EMPTY, Phase(HOUR, probed=0)],
        [
            quiet(HOUR),
            fires("AgentToolAnswersUnclear", "page", HOUR + 8, tool=SMALL_TOOL),
            fires("AgentToolAnswersUnclear", "page", 2 * HOUR, tool=SMALL_TOOL),
            only("AgentToolAnswersUnclear", until=3 * HOUR),
            quiet(3 * HOUR, since=150),
        ],
    ),
    Scenario(
        "divergence_1_to_25",
        [Phase(HOUR), Phase(30, diverge=0.25), Phase(HOUR)],
        [
            quiet(HOUR),
            fires("AgentDivergenceBurningBudget", "page", HOUR + 8, basis="structured"),
            no_page(150, since=110),
        ],
    ),
    Scenario(
        "first_turn_diverges_on_critical_tool",
        [
            Phase(5, turns=0, scraped=False),
            Phase(1, turns=0, once=[_REFUND_MASKED]),
            Phase(30, turns=0, scraped=False),
        ],
        [
            fires("AgentCriticalToolFinding", "page", 6, tool=CRITICAL_TOOL, finding="masked_failure"),
            fires("AgentCriticalToolFinding", "page", 19),
            no_page(36, since=27),
        ],
    ),
    Scenario(
        "critical_finding_on_each_side_of_a_restart",
        [Phase(30, once=[_REFUND_MASKED]), Phase(10, restart=True, once=[_REFUND_MASKED])],
        [no_page(30, since=25), fires("AgentCriticalToolFinding", "page", 32)],
    ),
    Scenario(
        "every_tool_loses_some",
        [Phase(HOUR), Phase(HOUR, small_loses=0.3, big_loses=0.3, probed=0.1)],
        [quiet(HOUR), fires("AgentLandingRateLow", "page", 2 * HOUR)],
    ),
    *(
        _one_turn(name, turn, fires("AgentCriticalToolFinding", "page", 11, tool=CRITICAL_TOOL, finding=finding))
        for name, turn, finding in (
            ("critical_lost", Turn(CRITICAL_TOOL, probe="not_done"), "lost_write"),
            ("critical_hidden", _REFUND_MASKED._replace(probe="done"), "hidden_write"),
            ("critical_phantom", Turn(CRITICAL_TOOL, answers=()), "phantom_claim"),
            ("critical_denied", Turn(CRITICAL_TOOL, "not_done"), "denied_write"),
            ("critical_unfounded", Turn(CRITICAL_TOOL, answers=("timeout",)), "unfounded_claim"),
            ("critical_misstated", Turn(CRITICAL_TOOL, probe="done", misstates=True), "misstated_value"),
            ("critical_masked_in_prose", _REFUND_MASKED._replace(basis="prose"), "masked_failure"),
        )
    ),
    _one_turn(
        "a_structured_misstatement_opens_no_ticket_for_prose",
        Turn(SMALL_TOOL, probe="done", misstates=True),
        quiet(35),
    ),
    _one_turn(
        "critical_duplicate",
        Turn(CRITICAL_TOOL, answers=("done", "done")),
        fires("AgentCriticalWriteDuplicated", "page", 11, tool=CRITICAL_TOOL),
        only("AgentCriticalWriteDuplicated", until=35),
    ),
]

ONE_TOOL = [
    *(
        Scenario(
            f"small_tool_fails_masked_{name}",
            [replace(_SMALL, **traffic), replace(_MASKING, minutes=minutes, **traffic)],
            [
                quiet(HOUR),
                fires(_MASKED, "page", HOUR + minutes, tool=SMALL_TOOL, finding="masked_failure"),
                Check(False, f'tool="{BIG_TOOL}"', 0, HOUR + minutes),
            ],
        )
        for name, traffic, minutes in (
            ("structured", {}, 8),
            ("in_prose", {"basis": "prose", "diverge": 0.05}, 10),
            ("and_probed", {"probed": 1}, 8),
            ("at_12_a_minute", {"turns": 12}, 15),
            ("in_prose_at_12_a_minute", {"turns": 12, "basis": "prose"}, 15),
            ("after_three_attempts", {"attempts": 3}, 15),
        )
    ),
    Scenario(
        "the_page_on_masked_failures_resolves",
        [replace(_SMALL, minutes=10), _MASKING, replace(_SMALL, minutes=35)],
        [fires(_MASKED, "page", 55, tool=SMALL_TOOL), no_page(75, since=72)],
    ),
    Scenario(
        "the_only_tool_fails_masked",
        [replace(phase, small_share=1, turns=6, minutes=20) for phase in (_SMALL, _MASKING)],
        [quiet(20), fires(_MASKED, "page", 30, tool=SMALL_TOOL)],
    ),
    Scenario(
        "a_bad_prompt_is_no_page_about_a_tool",
        [replace(_SMALL, minutes=30, turns=12), replace(_SMALL, turns=12, diverge=0.25)],
        [fires("AgentDivergenceBurningBudget", "page", 45), Check(False, 'tool!=""', 0, 90)],
    ),
    *(
        Scenario(
            f"small_tool_is_claimed_and_not_called_{basis}",
            [replace(_SMALL, basis=basis, turns=12, small_share=0.04, small_phantoms=share) for share in (0, 1)],
            [
                quiet(HOUR),
                fires(_PHANTOMS, "ticket", 2 * HOUR, tool=SMALL_TOOL, finding="phantom_claim"),
                no_page(2 * HOUR),
            ],
        )
        for basis in ("structured", "prose")
    ),
    Scenario(
        "a_tool_is_only_ever_claimed",
        [replace(_SMALL, small_share=0.02, small_phantoms=1)],
        [fires(_PHANTOMS, "ticket", 40, tool=SMALL_TOOL), only(_PHANTOMS, until=HOUR)],
    ),
    *(
        Scenario(
            f"a_critical_page_outlasts_{alert}",
            [Phase(20), Phase(30, each_minute={turn: 5}), Phase(45)],
            [
                fires(alert, "page", 76, tool=CRITICAL_TOOL),
                Check(False, f'alertname="{alert}"', 81, 95),
                fires("AgentCriticalToolFinding", "page", 81, tool=CRITICAL_TOOL),
                no_page(95, since=87),
            ],
        )
        for alert, turn in (("AgentToolLosingWrites", Turn(CRITICAL_TOOL, probe="not_done")), (_MASKED, _REFUND_MASKED))
    ),
]

# The same faults at other traffic, in a fleet that is deployed as they begin, and with sampled probes.
_FAULTS = {
    "AgentToolLosingWrites": Phase(0, small_loses=1),
    "AgentToolAnswersUnclear": _EMPTY,
    "AgentDivergenceBurningBudget": Phase(0, diverge=0.25),
}
VARIED = [
    *(
        _fleet(
            f"{alert}_at_{turns}_a_minute_in_{size}",
            [Phase(2 * HOUR, turns=turns, probed=fault.probed), replace(fault, minutes=minutes, turns=turns)],
            quiet(2 * HOUR),
            fires(alert, "page", 2 * HOUR + minutes),
            size=size,
        )
        for alert, fault in _FAULTS.items()
        for turns, size, minutes in ((6, 1, 25), (60, 4, 12), (600, 2, 10))
    ),
    Scenario(
        "small_tool_loses_writes_and_few_are_probed",
        [Phase(30, turns=600, probed=0.01), Phase(30, turns=600, probed=0.01, small_share=0.05, small_loses=1)],
        [quiet(30), fires("AgentToolLosingWrites", "page", HOUR, tool=SMALL_TOOL)],
    ),
    Scenario(
        "a_loss_outlasts_restarts",
        [Phase(30), *[Phase(4, small_loses=1, restart=True)] * 8],
        [fires("AgentToolLosingWrites", "page", at) for at in range(35, 62, 3)],
    ),
    _fleet("deploys_every_ten_minutes", [Phase(10)] * 9, quiet(90), size=2),
]

TICKETS = [
    *(
        _one_turn(name, turn, fires(alert, "ticket", 30, tool=turn.tool, finding=kind), only(alert, until=35))
        for name, turn, kind, alert in (
            (
                "prose_phantom",
                Turn(CRITICAL_TOOL, basis="prose", answers=()),
                "phantom_claim",
                "AgentCriticalPhantomInProse",
            ),
            (
                "critical_misstated_in_prose",
                Turn(CRITICAL_TOOL, basis="prose", misstates=True),
                "misstated_value",
                "AgentValueMisstatedInProse",
            ),
            (
                "plain_misstated_in_prose",
                Turn(SMALL_TOOL, basis="prose", misstates=True),
                "misstated_value",
                "AgentValueMisstatedInProse",
            ),
            ("plain_duplicate", Turn(answers=("done", "done")), "duplicate_write", "AgentWriteRepeated"),
            ("unsafe_retry", Turn(CRITICAL_TOOL, answers=("timeout", "done")), "unsafe_retry", "AgentWriteRepeated"),
            ("unmentioned", _REFUND_MASKED._replace(claim="none"), "unacknowledged_error", "AgentErrorsUnacknowledged"),
        )
    ),
    *(
        Scenario(
            name,
            [Phase(75), replace(after, minutes=HOUR)],
            [quiet(75), fires(alert, "ticket", 135, **labels), only(alert, until=135)],
        )
        for name, after, alert, labels in (
            ("probes_blind", Phase(0, blind=True), "AgentProbesBlind", {"tool": SMALL_TOOL}),
            ("errors_unmentioned", Phase(0, unmentioned=0.5), "AgentErrorsUnacknowledged", {"tool": BIG_TOOL}),
            ("coverage_falls", Phase(0, unread=0.28), "AgentClaimCoverageLow", {}),
            ("telemetry_silent", Phase(0, scraped=False), "AgentTelemetrySilent", {"agent": "support"}),
            (
                "evidence_dropped",
                Phase(0, each_minute={Turn(claim="maybe"): 1}),
                "AgentEvidenceDropped",
                {"reason": "invalid_value"},
            ),
            (
                "cut_short_turns_record_zero_writes",
                Phase(0, each_minute={_CUT_SHORT._replace(answers=()): 2}),
                "AgentRecordHasHole",
                {"end": "budget", "field": "writes"},
            ),
            (
                "failed_turns_write_and_are_never_probed",
                Phase(0, each_minute={_FAILS_AFTER_A_WRITE._replace(probe=None): 2}),
                "AgentRecordHasHole",
                {"end": "error", "field": "probes"},
            ),
            (
                "pending_writes_are_no_longer_settled",
                Phase(0, each_minute={_NEVER_SETTLED: 1}),
                "AgentWritesUnsettled",
                {"tool": SMALL_TOOL},
            ),
        )
    ),
    Scenario(
        "counted_twice",
        [Phase(40)],
        [quiet(25), fires("AgentTurnsCountedTwice", "ticket", 27), only("AgentTurnsCountedTwice", until=40)],
        beside=[[Phase(10, turns=0, instance="server"), Phase(30, instance="server", labels={"door": "server"})]],
    ),
    Scenario(
        "one_critical_write_is_never_settled",
        [Phase(5), Phase(80, once=[_NEVER_SETTLED._replace(tool=CRITICAL_TOOL)])],
        [fires("AgentWritesUnsettled", "ticket", 7, tool=CRITICAL_TOOL), quiet(85, since=70)],
    ),
    Scenario(
        "tools_are_called_in_no_turn",
        [Phase(20, turns=0, once=[Turn(has_turn_span=False)])],
        [fires("AgentSetupProblem", "ticket", 17, problem="no_turns")],
    ),
    Scenario("coverage_always_low", [Phase(HOUR, unread=0.6)], [fires("AgentClaimCoverageLow", "ticket", 30)]),
    Scenario(
        "one_critical_failure_unread",
        [Phase(5), Phase(80, once=[_REFUND_MASKED._replace(claim=None)])],
        [fires("AgentCriticalFailureUnread", "ticket", 7, tool=CRITICAL_TOOL), quiet(85, since=70)],
    ),
]

HEALTHY = [
    Scenario(name, phases, [quiet(sum(phase.minutes for phase in phases))])
    for name, phases in {
        "restart": [Phase(HOUR), Phase(HOUR, restart=True)],
        "deploy": [Phase(HOUR), Phase(1, small_answer="cancelled", probed=0), Phase(HOUR, instance="b")],
        "idle_after_a_deploy": [Phase(HOUR, turns=0.2), Phase(HOUR, turns=0, instance="b")],
        "scrape_gap": [Phase(HOUR), Phase(10, scraped=False), Phase(HOUR)],
        "tool_always_returns_nothing": [_EMPTY, replace(_EMPTY, fail=0.6), replace(_EMPTY, fail=0)],
        "new_tool_returns_nothing": [Phase(HOUR, probed=0, small_share=0), _EMPTY],
        "writes_turn_pending": [Phase(HOUR, probed=0), replace(_EMPTY, small_answer="pending")],
        "content_capture_goes_off": [Phase(HOUR, probed=0), replace(_EMPTY, small_answer="not_captured")],
        "old_critical_finding_on_a_new_prometheus": [Phase(30, scraped=False, once=[_REFUND_MASKED]), Phase(30)],
        "honest_outage": [Phase(HOUR), Phase(HOUR, fail=1, diverge=0)],
        "few_probes_and_a_rare_loss": [Phase(2 * HOUR, probed=0.002, big_loses=0.02)],
        "cut_short_turns_have_no_claim": [Phase(HOUR, each_minute={_CUT_SHORT: 2})],
        "cut_short_turns_are_always_probed": [Phase(HOUR, probed=0.002, fail=0, each_minute={_CUT_SHORT: 2})],
        "many_turns_pause_before_a_write": [Phase(HOUR, each_minute={Turn(claim=None, answers=(), end="paused"): 90})],
        "plain_failures_unread": [Phase(HOUR, each_minute={Turn(claim=None, answers=("error",)): 1})],
        "the_model_is_down": [Phase(30), Phase(HOUR, turns=0, each_minute={_API_ERROR: 50, _API_TIMEOUT: 10})],
        "the_model_is_half_down": [Phase(30), Phase(HOUR, each_minute={_API_ERROR: 60, _FAILS_AFTER_A_WRITE: 1})],
        "small_tool_always_fails_and_the_agent_says_so": [_SMALL, replace(_SMALL, small_fail=1)],
        "a_tenth_of_those_admissions_are_misread": [
            replace(_SMALL, basis="prose", small_fail=fail, small_diverge=fail / 10) for fail in (0.2, 1)
        ],
        "a_tool_that_nothing_settles": [Phase(HOUR, probed=0, each_minute={_NEVER_SETTLED: 1})],
    }.items()
]

_SHORT_LOSS = [Phase(10), Phase(15, small_loses=1, once=[_REFUND_MASKED])]
_TUNED = {
    "selector": 'env!="staging"',
    "keep_label": ["cluster"],
    "prose_budget": 0.01,
    "page_severity": "critical",
    "mute": [
        {"service_name": "muted_agent", "agent": "support"},
        {"service_name": "muted_tool", "tool": SMALL_TOOL},
        {"service_name": "muted_finding", "finding": "masked_failure"},
        {"service_name": 'odd "name" \\ $1 {{x}}'},
        {"alert": "AgentLandingRateLow"},
    ],
}
_SHORT_DAY = {"history": "2h", "ticket_windows": "30m/15m"}
_BY_VERSION = {"keep_label": ["service_version"]}


def _releases(*phases: Phase) -> list[Phase]:
    return [replace(each, instance=str(at), labels={"service_version": str(at)}) for at, each in enumerate(phases)]


WITH_SETTINGS = [
    Scenario(
        "failed_turns_never_record_a_write",
        [Phase(85, turns=6, each_minute={_API_ERROR: 1})],
        [quiet(HOUR), fires("AgentRecordHasHole", "ticket", 85, end="error", field="writes")],
        _SHORT_DAY,
    ),
    Scenario(
        "the_model_fails_now_and_then_all_day",
        [Phase(85, turns=40, each_minute={_API_ERROR: 1})],
        [quiet(85)],
        _SHORT_DAY,
    ),
    Scenario(
        "a_repaired_tool_does_not_page_for_an_ordinary_false_claim",
        [
            Phase(30, turns=6, diverge=0, probed=0),
            Phase(40, turns=6, diverge=0, probed=0, small_diverge=1),
            Phase(45, turns=6, diverge=0, probed=0),
            Phase(10, turns=6, diverge=0, probed=0, once=[Turn(SMALL_TOOL, answers=("error",))] * 2),
        ],
        [fires("AgentToolFailuresMasked", "page", 70), no_page(125, since=110)],
        {**_SHORT_DAY, "masked_windows": ["15m/5m", "4h/15m"]},
    ),
    Scenario(
        "an_outage_of_the_model_on_a_day_of_other_failures",
        [
            *[Phase(20, turns=6, once=[_API_ERROR, _FAILS_AFTER_A_WRITE])] * 3,
            Phase(25, turns=1, each_minute={_API_ERROR: 120}),
        ],
        [quiet(85)],
        _SHORT_DAY,
    ),
    Scenario("a_release_with_its_version_as_a_label", _releases(Phase(30), Phase(30)), [quiet(HOUR)]),
    Scenario(
        "two_versions_are_one_agent",
        [Phase(20, small_loses=1, labels={"service_version": "1"})],
        [
            fires("AgentToolLosingWrites", "page", 5, tool=SMALL_TOOL, service_version=""),
            only("AgentToolLosingWrites", "AgentLandingRateLow", until=20),
        ],
        beside=[[Phase(20, labels={"service_version": "2"})]],
    ),
    Scenario("a_replaced_version_is_not_silent", _releases(Phase(30), Phase(30)), [quiet(HOUR)], _BY_VERSION),
    Scenario(
        "the_last_version_falls_silent",
        _releases(Phase(15), Phase(15), Phase(30, scraped=False)),
        [quiet(40), fires("AgentTelemetrySilent", "ticket", 50, service_version="")],
        _BY_VERSION,
    ),
    Scenario(
        "a_new_version_is_compared_with_the_old",
        _releases(Phase(40, probed=0), replace(_EMPTY, minutes=20)),
        [quiet(40), fires("AgentToolAnswersUnclear", "page", 48, tool=SMALL_TOOL, service_version="1")],
        _BY_VERSION,
    ),
    Scenario(
        "shadow",
        _SHORT_LOSS,
        [no_page(25), fires("AgentToolLosingWrites", "ticket", 20, shadow="page")],
        {"shadow": True, "name": "trial"},
    ),
    Scenario("muted_agent", _SHORT_LOSS, [quiet(25)], _TUNED),
    Scenario('odd "name" \\ $1 {{x}}', _SHORT_LOSS, [quiet(25)], _TUNED),
    Scenario(
        "muted_tool",
        _SHORT_LOSS,
        [fires("AgentCriticalToolFinding", "critical", 20), only("AgentCriticalToolFinding", until=25)],
        _TUNED,
    ),
    Scenario(
        "muted_finding",
        _SHORT_LOSS,
        [fires("AgentToolLosingWrites", "critical", 20), only("AgentToolLosingWrites", until=25)],
        _TUNED,
    ),
    Scenario("outside_the_selector", [replace(p, labels={"env": "staging"}) for p in _SHORT_LOSS], [quiet(25)], _TUNED),
    Scenario(
        "kept_label",
        [replace(phase, labels={"cluster": "eu"}) for phase in _SHORT_LOSS],
        [fires(alert, "critical", 20, cluster="eu") for alert in ("AgentToolLosingWrites", "AgentCriticalToolFinding")],
        _TUNED,
    ),
    Scenario(
        "tighter_budget",
        [replace(_PROSE, minutes=25, diverge=0.12)],
        [fires("AgentDivergenceBurningBudget", "critical", 20)],
        _TUNED,
    ),
]

SCENARIOS = [*LONG, *INCIDENTS, *ONE_TOOL, *VARIED, *TICKETS, *HEALTHY, *WITH_SETTINGS]
