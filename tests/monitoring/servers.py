"""The shipped configs on real servers, with loopback addresses and a faster clock."""

from __future__ import annotations

import json
import re
import sys
import urllib.error
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import pytest

from otel_effects._commands.monitoring.promql import Duration
from tests.programs import ROOT, fetch, free_port, program, running

CONFIGS = ROOT / "collector-config"


def address() -> str:
    return f"127.0.0.1:{free_port()}"


def adapted(shipped: Path, folder: Path, addresses: Mapping[str, str], speed: float = 1) -> Path:
    """A copy of a config with other addresses, and with every duration divided by `speed`."""
    text = shipped.read_text()
    assert all(old in text for old in addresses), f"{shipped} no longer has all of {list(addresses)}"
    if addresses:
        text = re.sub("|".join(map(re.escape, addresses)), lambda old: addresses[old[0]], text)
    if speed != 1:
        text = re.sub(r"(?<=: )\d+[smh]$", lambda time: str(Duration.parse(time[0]).times(1 / speed)), text, flags=re.M)
    (folder / shipped.name).write_text(text)
    return folder / shipped.name


class Prometheus(NamedTuple):
    address: str

    def api(self, path: str, **parameters: object) -> Any:
        try:
            return json.loads(fetch(f"http://{self.address}/api/v1/{path}?{urlencode(parameters)}"))["data"]
        except urllib.error.HTTPError as error:
            pytest.fail(f"{parameters}: {error.read().decode()}")

    def query(self, expression: str, **parameters: object) -> list[dict[str, Any]]:
        return self.api("query", query=expression, **parameters)["result"]


@contextmanager
def prometheus(config: Path) -> Iterator[Prometheus]:
    listen = address()
    command = [
        program("prometheus"),
        f"--config.file={config}",
        f"--storage.tsdb.path={config.parent / 'data'}",
        f"--web.listen-address={listen}",
        "--enable-feature=exemplar-storage",
    ]
    with running(command, config.parent / "prometheus.log", ready_url=f"http://{listen}/-/ready"):
        yield Prometheus(listen)


class Alertmanager(NamedTuple):
    address: str
    printed: Path

    def notifications(self, receiver: str) -> list[dict[str, Any]]:
        whole_lines = self.printed.read_text().split("\n")[:-1]
        return [sent for sent in map(json.loads, whole_lines) if sent["to"] == receiver]


@contextmanager
def alertmanager(folder: Path, speed: float) -> Iterator[Alertmanager]:
    """Alertmanager, and the webhook that it notifies."""
    listen, webhook, printed = address(), address(), folder / "notifications.log"
    config = adapted(CONFIGS / "prometheus/alertmanager.yml", folder, {"notifications:8080": webhook}, speed)
    command = [
        program("alertmanager"),
        f"--config.file={config}",
        f"--storage.path={folder / 'alertmanager'}",
        f"--web.listen-address={listen}",
        "--cluster.listen-address=",
    ]
    printer = [sys.executable, CONFIGS / "prometheus/print_notifications.py", *webhook.split(":")]
    with (
        running(printer, printed, ready_url=f"http://{webhook}/"),
        running(command, folder / "alertmanager.log", ready_url=f"http://{listen}/-/ready"),
    ):
        yield Alertmanager(listen, printed)


@contextmanager
def collector(folder: Path, trace_store: str, *, with_fragment: bool = False) -> Iterator[dict[int, str]]:
    """Gives the address that stands for each shipped port."""
    ports = {port: free_port() for port in (4317, 4318, 8888, 8889, 8890, 13133)}
    command = [program("otelcol")]
    for name in ("collector.yaml", "fragment.yaml")[: 1 + with_fragment]:
        text = (CONFIGS / name).read_text()
        moved = {f"{port}\n": f"{new}\n" for port, new in ports.items() if f"{port}\n" in text}
        command.append(f"--config={adapted(CONFIGS / name, folder, moved)}")
    env = {"LISTEN_HOST": "127.0.0.1", "TRACE_STORE_URL": f"http://{trace_store}"}
    with running(command, folder / "collector.log", ready_url=f"http://127.0.0.1:{ports[13133]}/", env=env):
        yield {port: f"127.0.0.1:{new}" for port, new in ports.items()}


@contextmanager
def trace_store(folder: Path) -> Iterator[tuple[str, Path]]:
    """A second Collector that writes the spans that it gets to a file."""
    listen, health, spans = address(), address(), folder / "spans.jsonl"
    config = {
        "receivers": {"otlp": {"protocols": {"http": {"endpoint": listen}}}},
        "exporters": {"file": {"path": str(spans)}},
        "extensions": {"health_check": {"endpoint": health}},
        "service": {
            "extensions": ["health_check"],
            "pipelines": {"traces": {"receivers": ["otlp"], "exporters": ["file"]}},
            "telemetry": {"metrics": {"level": "none"}},
        },
    }
    command = [program("otelcol"), f"--config=yaml:{json.dumps(config)}"]
    with running(command, folder / "trace-store.log", ready_url=f"http://{health}/"):
        yield listen, spans
