"""Every attribute and metric name. Rules, dashboards and the reference docs are built or tested from these."""

import re
from typing import Final, Literal, NamedTuple

SCOPE: Final = "otel_effects"

CLAIM: Final = "turn_claim"
CLAIM_STATUS: Final = "turn_claim.status"
CLAIM_DONE: Final = "turn_claim.done"
CLAIM_NOT_DONE: Final = "turn_claim.not_done"
CLAIM_TEXT: Final = "turn_claim.text"
CLAIM_MISSTATED: Final = "turn_claim.misstated"

TURN_END: Final = "agent_effects.turn.end"
TURN_WRITES: Final = "agent_effects.turn.writes"
TURN_CORRECTIONS: Final = "agent_effects.turn.corrections"
AGENT_NAME: Final = "gen_ai.agent.name"
CONVERSATION_ID: Final = "gen_ai.conversation.id"

EFFECT: Final = "turn_effect"
EFFECT_STATUS: Final = "turn_effect.status"
EFFECT_TOOL: Final = "turn_effect.tool"
EFFECT_RESOURCE_ID: Final = "turn_effect.resource_id"
EFFECT_REVISION: Final = "turn_effect.revision"
EFFECT_ERROR: Final = "turn_effect.error"
EFFECT_REASON: Final = "turn_effect.reason"
EFFECT_ASSUMED: Final = "turn_effect.assumed"
EFFECT_OPERATION_ID: Final = "turn_effect.operation_id"
EFFECT_IDEMPOTENT: Final = "turn_effect.idempotent"
EFFECT_CRITICAL: Final = "turn_effect.critical"
EFFECT_ACTOR: Final = "turn_effect.actor"
EFFECT_ARGUMENTS: Final = "turn_effect.arguments"

PROBE: Final = "probe"
PROBE_STATUS: Final = "probe.status"
PROBE_REASON: Final = "probe.reason"
PROBE_CHECKS_RUN: Final = "probe.checks_run"
PROBE_CHECKS_MISSING: Final = "probe.checks_missing"
PROBE_FIELDS: Final = "probe.fields"
PROBE_SAMPLE_RATE: Final = "probe.sample_rate"
PROBE_MATCHES: Final = "probe.matches"
PROBE_SAW: Final = "probe.saw"
PROBE_EXPECTED: Final = "probe.expected"
PROBE_SETTLES: Final = "probe.settles"

# Label values that stand in for a name. Prometheus drops an empty label, so neither is "".
NONE: Final = "none"
OTHER: Final = "other"


def label_of(attribute: str) -> str:
    """The Prometheus label that an attribute under `labels` becomes, as in OTel's standard translation."""
    return re.sub("[^a-zA-Z0-9]+", "_", attribute)


class Metric(NamedTuple):
    """One metric. `labels` come after `service_name` and `agent`, which every series has."""

    name: str
    kind: Literal["counter", "gauge", "histogram"]
    unit: str
    labels: tuple[str, ...]
    description: str

    @property
    def prometheus_name(self) -> str:
        """The name that OTel's standard translation gives, which the prometheus-client path uses too."""
        seconds = "_seconds" if self.unit == "s" else ""
        total = "_total" if self.kind == "counter" else ""
        return self.name.replace(".", "_") + seconds + total

    @property
    def all_labels(self) -> tuple[str, ...]:
        return ("service_name", "agent", *self.labels)


_FINDING_LABELS = ("tool", "finding", "critical", "basis")

TURNS: Final = Metric("agent_effects.turns", "counter", "{turn}", ("verdict",), "Every turn, once.")
TURN_ENDS: Final = Metric("agent_effects.turn_ends", "counter", "{turn}", ("end",), "Every turn, by how it ended.")
COMPARISONS: Final = Metric(
    "agent_effects.comparisons",
    "counter",
    "{turn}",
    ("diverged", "basis"),
    "Turns with a readable claim that claimed or tried a write.",
)
FINDINGS: Final = Metric("agent_effects.findings", "counter", "{finding}", _FINDING_LABELS, "Findings.")
LAST_FINDING: Final = Metric(
    "agent_effects.last_finding_timestamp", "gauge", "s", _FINDING_LABELS, "When the last finding was counted."
)
WRITES: Final = Metric(
    "agent_effects.writes", "counter", "{call}", ("tool", "status", "reason"), "Write calls, as the tool reported them."
)
UNREAD_FAILURES: Final = Metric(
    "agent_effects.unread_failures",
    "counter",
    "{action}",
    ("tool", "critical"),
    "Writes that ended in an error, in turns whose claim could not be read.",
)
PROBES: Final = Metric("agent_effects.probes", "counter", "{probe}", ("tool", "result"), "Probes.")
# Failed writes are probed more often than the rest, so the share of writes that a tool loses needs its own denominator.
CHECKED_WRITES: Final = Metric(
    "agent_effects.checked_writes",
    "counter",
    "{call}",
    ("tool",),
    "Writes that reported no error and had a definite probe.",
)
# `state` is a `ProbeState`.
PROBE_COVERAGE: Final = Metric(
    "agent_effects.probe_coverage", "counter", "{call}", ("tool", "state"), "Write calls, by whether a probe read them."
)
# `probe` is its name or glob in the configuration file, and `source` is its kind of read, such as `http`.
CONFIGURED_PROBES: Final = Metric(
    "agent_effects.configured_probes",
    "gauge",
    "{probe}",
    ("probe", "source"),
    "For each probe of the configuration file: 1 once a tool has matched it, and until then 0.",
)
UNSETTLED_WRITES: Final = Metric(
    "agent_effects.unsettled_writes",
    "counter",
    "{call}",
    ("tool", "critical"),
    "Writes that were accepted for later, and not settled in time.",
)
PROBE_DURATION: Final = Metric(
    "agent_effects.probe_duration", "histogram", "s", ("tool",), "How long probes with a span of their own took."
)
PROBE_DURATION_BOUNDS: Final = (0.005, 0.025, 0.1, 0.25, 0.5, 2.5, 7.5, 29.5)

# `record` is what the tools reported: `supported` (every claimed write was reported done), `unclear` (none was
# refused, some were unknown), `refuted` (one was refused or never called) or `missing` (no write to check).
# `probing` is `probed` (every claimed write was), `skipped` (all have probes, and sampling left some out) or `none`.
CLAIMS: Final = Metric(
    "agent_effects.claims",
    "counter",
    "{turn}",
    ("record", "probing"),
    "Turns that claimed a write, by what the tool record says and whether probes ran.",
)
# `outcome` is `landed`, `lost` or `unknown`.
PROBED_CLAIMS: Final = Metric(
    "agent_effects.probed_claims",
    "counter",
    "{turn}",
    ("outcome",),
    "Claiming turns that the tool record does not refute and whose claimed writes were all probed.",
)
WEIGHTED_CLAIMS: Final = Metric(
    "agent_effects.weighted_claims",
    "counter",
    "{turn}",
    ("outcome",),
    "The probed claims, each weighing one over its lowest sample rate.",
)
# `field` is `claim`, `writes` or `probes`; `state` is `absent`, `zero` or `present`.
TURN_FIELDS: Final = Metric(
    "agent_effects.turn_fields",
    "counter",
    "{turn}",
    ("end", "field", "state"),
    "What turns recorded, by how they ended.",
)
CORRECTIONS: Final = Metric(
    "agent_effects.corrections", "counter", "{reply}", (), "Replies that the completion gate refused."
)
DROPPED: Final = Metric(
    "agent_effects.dropped", "counter", "{item}", ("reason",), "Evidence or output that was lost, late or unusable."
)
REFUSED_REQUESTS: Final = Metric(
    "agent_effects.refused_requests", "counter", "{request}", ("reason",), "Requests that the server did not take."
)
# `door` is the entry point that judged the turns: `processor` or `server`.
SOURCE: Final = Metric("agent_effects.source", "gauge", "", ("door",), "1 for each door that counts an agent's turns.")
BUILD_INFO: Final = Metric("agent_effects.build_info", "gauge", "", ("version",), "1, with otel-effects' version.")
OPEN_TURNS: Final = Metric("agent_effects.open_turns", "gauge", "{turn}", (), "Turns that await a verdict.")
# `problem` is a `SetupProblem`. A series appears with its first problem, and goes to 0 when that ends.
SETUP_PROBLEMS: Final = Metric(
    "agent_effects.setup_problems", "gauge", "{problem}", ("problem",), "Faults of the set-up that hide turns or tools."
)

LANDING_RATIO: Final = Metric(
    "agent_effects.landing_ratio", "gauge", "", (), "Of the turns that claimed a write, the share that landed."
)
DIVERGENCE_RATIO: Final = Metric(
    "agent_effects.divergence_ratio", "gauge", "", (), "Of the compared turns, the share that diverged."
)
PROBE_FAILURE_RATIO: Final = Metric(
    "agent_effects.probe_failure_ratio",
    "gauge",
    "",
    (),
    "Of the definite probes, the share that contradicted the tool.",
)

RATIOS: Final = (LANDING_RATIO, DIVERGENCE_RATIO, PROBE_FAILURE_RATIO)
METRICS: Final = (
    TURNS,
    TURN_ENDS,
    COMPARISONS,
    FINDINGS,
    LAST_FINDING,
    WRITES,
    UNREAD_FAILURES,
    PROBES,
    CHECKED_WRITES,
    PROBE_COVERAGE,
    CONFIGURED_PROBES,
    UNSETTLED_WRITES,
    PROBE_DURATION,
    CLAIMS,
    PROBED_CLAIMS,
    WEIGHTED_CLAIMS,
    TURN_FIELDS,
    CORRECTIONS,
    DROPPED,
    REFUSED_REQUESTS,
    SOURCE,
    BUILD_INFO,
    OPEN_TURNS,
    SETUP_PROBLEMS,
    *RATIOS,
)
# What `labels` may not name. `version` is free: the one series that has it takes none of a user's labels.
OWN_LABELS: Final = frozenset(("le", *(label for metric in METRICS for label in metric.all_labels))) - {"version"}
