"""What happens to each simulated service, and the moments that are worth a picture. Times are minutes."""

from __future__ import annotations

from typing import NamedTuple

from .traffic import Agent, Change, Service, Tool

# The fleet: a release of `shop` breaks one tool. Later every agent dies, and a Collector serves their last counts.
INCIDENT, DEATH, GONE = 65, 85, 90
FLEET = ["crm", "shop"]
BROKEN_TOOL = "update_ticket"
# The other services go wrong at FAULT, and are over before the rules are loaded.
FAULT, END, RULES_LOADED = 25, 35, 40
LONG_STOP = 62
PAGED = INCIDENT + 4
ODD_NAME = "add note & tag/#1 (é)"

_EMPTY_ANSWERS = Change(FAULT, BROKEN_TOOL, {"loses": 1})
_DESK = {BROKEN_TOOL: Tool(), "add_note": Tool(2)}
_SUPPORT = {
    BROKEN_TOOL: Tool(4),
    "add_note": Tool(3, loses=0.004),
    "close_ticket": Tool(2),
    "send_email": Tool(probed=False),
}
_SALES = {
    "create_lead": Tool(3, blind=0.02),
    "update_opportunity_stage": Tool(2),
    "schedule_meeting": Tool(probed=False, times_out=0.02),
}
_BILLING = {"issue_refund": Tool(fails=0), "update_invoice": Tool(2)}


def _one_agent(name: str, agent: Agent, *changes: Change, scrape_seconds: int = 30) -> Service:
    return Service(name, {"assistant": agent}, END, changes, scrape_seconds)


def _stop(minute: float, *agents: str) -> list[Change]:
    return [Change(minute, agent, {"turns_a_minute": 0}) for agent in agents]


SERVICES = [
    Service(
        "shop",
        {"support": Agent(24, _SUPPORT), "billing": Agent(6, _BILLING)},
        GONE,
        [Change(INCIDENT, BROKEN_TOOL, {"loses": 1}), *_stop(DEATH, "support", "billing")],
        deploys={0: "2.3.0", 45: "2.3.1", INCIDENT: "2.4.0"},
    ),
    Service("crm", {"sales": Agent(12, _SALES)}, GONE, _stop(DEATH, "sales"), deploys={0: "7.1"}),
    _one_agent("no-probes", Agent(12, dict.fromkeys(_DESK, Tool(probed=False))), _EMPTY_ANSWERS),
    _one_agent("slow-scrape", Agent(12, _DESK), _EMPTY_ANSWERS, scrape_seconds=60),
    _one_agent("busy", Agent(100, {"add_note": Tool(49), ODD_NAME: Tool()}), Change(FAULT, ODD_NAME, {"loses": 1})),
    _one_agent("masking", Agent(12, _DESK), Change(FAULT, BROKEN_TOOL, {"fails": 1, "masked": 1})),
    _one_agent(
        "quiet",
        Agent(3, {BROKEN_TOOL: Tool(fails=0)}, unread=0),
        Change(10, BROKEN_TOOL, {"loses": 1}),
        Change(10.5, BROKEN_TOOL, {"loses": 0}),
        _EMPTY_ANSWERS,
    ),
    _one_agent("rare", Agent(0.4, {BROKEN_TOOL: Tool(loses=1)})),
    _one_agent(
        "mended", Agent(12, _DESK), _EMPTY_ANSWERS._replace(minute=10), Change(FAULT, BROKEN_TOOL, {"loses": 0})
    ),
    _one_agent("blind", Agent(12, _DESK), *(Change(FAULT, tool, {"blind": 1}) for tool in _DESK)),
    _one_agent("unread", Agent(12, _DESK), Change(FAULT, "assistant", {"unread": 1})),
    _one_agent("failing", Agent(12, _DESK), Change(FAULT, BROKEN_TOOL, {"fails": 1, "masked": 0})),
    _one_agent("phantom", Agent(12, _DESK), Change(FAULT, BROKEN_TOOL, {"skipped": 1})),
    # One or two refunds are lost. The set-up has faults too: a misspelt name, and claims with a bad tag.
    Service(
        "refunds",
        {"billing": Agent(8, _BILLING, garbled=0.05)},
        END,
        [Change(FAULT, "issue_refund", {"loses": 1}), Change(FAULT + 0.5, "issue_refund", {"loses": 0})],
        critical=("issue_refund", "isue_credit"),
    ),
    Service("half-silent", {"support": Agent(12, _DESK), "billing": Agent(8, _BILLING)}, END, _stop(FAULT, "billing")),
    Service(
        "long-silent",
        {"support": Agent(3, _DESK), "billing": Agent(6, _BILLING)},
        2 * LONG_STOP + 1,
        _stop(LONG_STOP, "billing"),
        scrape_seconds=60,
    ),
]


class Moment(NamedTuple):
    minute: float
    chosen: dict[str, str | list[str]]


MOMENTS = {
    "healthy": Moment(INCIDENT - 2, {"service": FLEET}),
    "incident": Moment(INCIDENT + 16, {"service": FLEET}),
    "one-tool": Moment(INCIDENT + 15, {"service": "shop", "agent": "support", "tool": BROKEN_TOOL}),
    "stale": Moment(DEATH + 4, {"service": "crm"}),
    "silent": Moment(GONE + 20, {"service": FLEET}),
    "no-data": Moment(-10, {}),
    "no-probes": Moment(FAULT, {"service": "no-probes"}),
    "no-probes-incident": Moment(FAULT + 5, {"service": "no-probes"}),
    "one-bad-turn": Moment(12, {"service": "quiet"}),
    **{
        name: Moment(FAULT + 6, {"service": name})
        for name in (
            "slow-scrape",
            "busy",
            "masking",
            "blind",
            "unread",
            "failing",
            "phantom",
            "refunds",
            "half-silent",
        )
    },
}
