"""The `Alert` record, and the templates for its description."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from otel_effects._commands.monitoring.promql import Duration

AGENT = '{{ $labels.service_name }}{{ if ne $labels.agent "none" }}/{{ $labels.agent }}{{ end }}'
TOOL = "{{ $labels.tool }} in " + AGENT
RECHECK = "To list the records to repair: otel-effects recheck LEDGER --config FILE"


@dataclass(frozen=True)
class Alert:
    name: str
    expression: str
    summary: str
    description: str
    # The labels of its series, beside `keep_label`. A mute can name only these and `fixed_labels`.
    labels: tuple[str, ...] = ("service_name", "agent")
    fixed_labels: Mapping[str, str] = field(default_factory=dict)
    # Prometheus's `for` and `keep_firing_for`.
    wait: Duration | None = None
    linger: Duration | None = None
    dashboard: str = "tools"
    # Whether it is about all versions of an agent together, and so lacks each `version_label`.
    across_versions: bool = False


def per_agent(*labels: str) -> tuple[str, ...]:
    return ("service_name", "agent", *labels)
