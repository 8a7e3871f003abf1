"""A real Prometheus that holds the stories' samples."""

from __future__ import annotations

import json
import logging
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.monitoring.servers import Prometheus, prometheus
from tests.programs import program

from .stories import BROKEN_TOOL, DEATH, GONE, PAGED, RULES_LOADED, SERVICES
from .traffic import START, Samples, simulate


def history() -> Samples:
    # Every finding would be logged.
    logging.disable(logging.WARNING)
    try:
        played = {series: values for service in SERVICES for series, values in simulate(service).items()}
    finally:
        logging.disable(logging.NOTSET)
    return played | _written_by_rules()


def _written_by_rules() -> Samples:
    """Prometheus runs no rules over the past, so these two series are written by hand."""
    page = {"alertname": "AgentToolLosingWrites", "alertstate": "firing", "severity": "page", "finding": "lost_write"}
    page |= {"rule_set": "agent_effects", "service_name": "shop", "agent": "support", "tool": BROKEN_TOOL}
    clock = {second: float(START + second) for second in range(60 * RULES_LOADED, 60 * (GONE + 25), 30)}
    return {
        ("ALERTS", tuple(page.items())): dict.fromkeys(range(60 * PAGED, 60 * (DEATH + 10), 30), 1),
        ("fleet:agent_effects_rules:timestamp", ()): clock,
    }


@contextmanager
def serving(samples: Samples, folder: Path) -> Iterator[Prometheus]:
    text = folder / "history.txt"
    with text.open("w", encoding="utf-8") as file:
        for (name, labels), values in samples.items():
            inside = ",".join(f"{label}={json.dumps(value, ensure_ascii=False)}" for label, value in labels)
            file.writelines(f"{name}{{{inside}}} {value} {START + second}\n" for second, value in values.items())
        file.write("# EOF\n")
    load = [program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "--quiet", text, folder / "data"]
    subprocess.run(load, check=True, timeout=300)
    text.unlink()
    (folder / "prometheus.yml").write_text("{}")
    with prometheus(folder / "prometheus.yml") as server:
        yield server
