"""An Alertmanager configuration whose routes and inhibit rules fit the alerts that `rules` writes."""

import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from urllib.parse import urlsplit

from otel_effects._commands.monitoring.settings import RuleSettings
from otel_effects._common.errors import InputError

# An alert that lacks one of these is grouped and inhibited as if it had it empty, so they do no harm.
_USUAL_LABELS = ("cluster", "namespace")


def alertmanager_config(settings: RuleSettings, webhooks: Sequence[str]) -> str:
    """`webhooks` are for pages and for tickets. A lone one gets both."""
    if len(webhooks) > 2 or not all(map(_is_url, webhooks)):
        raise InputError("--alertmanager takes the http(s) URL of a webhook for pages, and perhaps one for tickets")
    labels = dict.fromkeys((*_USUAL_LABELS, *settings.lasting_labels, "service_name", "agent"))
    template = (files(__package__) / "templates" / "alertmanager.yml").read_text(encoding="utf-8")
    return Template(template).substitute(
        agent=", ".join(labels),
        page=settings.page_severity,
        page_url=json.dumps(webhooks[0]),
        ticket_url=json.dumps(webhooks[-1]),
    )


def _is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and text.isprintable()
