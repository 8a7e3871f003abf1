"""Generates Prometheus `rules` and Grafana `dashboards` for a user's `settings`.

To add an alert:

1. Return one more `Alert` from `paging_alerts.py`, `ticket_alerts.py` or, if it is about the measurement itself,
   `trust_alerts.py`. Build its expression with `RecordingRules` and `ratios.py`. The recording rules that it reads are
   added for you. `Figures` puts its window and counts into its description.
2. If it has a threshold, add a field to `RuleSettings`. That makes the option and the key of the settings file.
3. Describe it in docs/operate/alerts.md and docs/runbook.md, and make it fire in tests/monitoring/scenarios.py.
4. Run `make monitoring` to rewrite the committed rules, and `make golden` to update their golden copy.

Dashboard panels are defined in scripts/build_dashboards, from which `make monitoring` rewrites the templates.
"""

from pathlib import Path

from otel_effects._common.errors import InputError


def write_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
