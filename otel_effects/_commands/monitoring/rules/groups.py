"""Assembles the Prometheus rule groups: recording rules, then alerts with the user's mutes, severities and links."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from otel_effects._commands.monitoring.promql import grouped, quote, select
from otel_effects._commands.monitoring.rules.alert import Alert
from otel_effects._commands.monitoring.rules.paging_alerts import pages
from otel_effects._commands.monitoring.rules.recording_rules import RecordingRules
from otel_effects._commands.monitoring.rules.ticket_alerts import tickets
from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._common.errors import InputError

_DASHBOARD_VARIABLES = {"service_name": "service", "agent": "agent", "tool": "tool"}


def rule_groups(settings: RuleSettings) -> list[dict[str, Any]]:
    recording = RecordingRules(settings)
    recording.record_fleet_rates()
    paging, ticketing = pages(recording), tickets(recording)
    _check_mutes(settings, paging + ticketing)

    ticket = {"severity": settings.ticket_severity}
    page = {**ticket, "shadow": "page"} if settings.shadow else {"severity": settings.page_severity}
    groups: dict[str, list[dict[str, Any]]] = {
        group: [{"record": name, "expr": expression} for name, expression in records.items()]
        for group, records in recording.groups.items()
    }
    for group, alerts, severity in (("pages", paging, page), ("tickets", ticketing, ticket)):
        groups[group] = [rule for alert in alerts if (rule := _alert_rule(settings, alert, severity))]
    return [
        {"name": f"{settings.name}.{group}", "interval": str(settings.interval), "rules": rules}
        for group, rules in groups.items()
        if rules
    ]


def _alert_rule(settings: RuleSettings, alert: Alert, severity: Mapping[str, str]) -> dict[str, Any] | None:
    expression = alert.expression
    muted = [labels for mute in settings.mute if (labels := _muted_series(settings, alert, mute)) is not None]
    if {} in muted:
        return None
    if muted:
        expression = grouped(expression)
    for labels in muted:
        # `absent` of a metric that does not exist is a series with exactly the labels asked for.
        series = select("agent_effects_muted", *(f"{label}={quote(value)}" for label, value in labels.items()))
        expression += f"\nunless on ({', '.join(labels)}) absent({series})"
    timing = {"for": alert.wait, "keep_firing_for": alert.linger}
    return {
        "alert": alert.name,
        "expr": expression,
        **{key: str(duration) for key, duration in timing.items() if duration},
        "labels": {**severity, **alert.fixed_labels, "rule_set": settings.name},
        "annotations": {
            "summary": alert.summary,
            "description": alert.description,
            "runbook_url": f"{settings.runbook_url}#{alert.name.lower()}",
            "dashboard_url": _dashboard_url(settings, alert),
        },
    }


def _series_labels(settings: RuleSettings, alert: Alert) -> tuple[str, ...]:
    return (*settings.keep_label, *alert.labels) if alert.labels else ()


def _muted_series(settings: RuleSettings, alert: Alert, mute: Mapping[str, str]) -> dict[str, str] | None:
    """The labels of the alert's series that the mute covers: empty for all of them, None for none."""
    fixed = {"alert": alert.name, **alert.fixed_labels}
    varying = {label: value for label, value in mute.items() if fixed.get(label) != value}
    return varying if set(varying) <= set(_series_labels(settings, alert)) else None


def _check_mutes(settings: RuleSettings, alerts: list[Alert]) -> None:
    names = [alert.name for alert in alerts]
    for mute in settings.mute:
        if mute.get("alert", names[0]) not in names:
            raise InputError(f"mute: there is no alert {mute['alert']!r}; use one of {', '.join(names)}")
        if all(_muted_series(settings, alert, mute) is None for alert in alerts):
            labels = dict.fromkeys(label for alert in alerts for label in _series_labels(settings, alert))
            raise InputError(
                f"mute: no alert carries all of {', '.join(mute)}, so it would mute nothing; "
                f"alerts have some of the labels alert, {', '.join(labels)}"
            )


def _dashboard_url(settings: RuleSettings, alert: Alert) -> str:
    query = "&".join(
        f"var-{_DASHBOARD_VARIABLES.get(label, label)}={{{{ $labels.{label} | urlquery }}}}"
        for label in _series_labels(settings, alert)
        if label in _DASHBOARD_VARIABLES or label in settings.keep_label
    )
    return f"{settings.grafana_url.rstrip('/')}/d/{settings.slug}-{alert.dashboard}?{query}".rstrip("?")
