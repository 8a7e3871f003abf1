"""The compose profile on real programs: a routing Collector, two replicas that push, a Collector and Prometheus.

The test build of the Collector has no load-balancing exporter. In its place two filters split the traces by the last
digit of their ids, and each feeds an OTLP exporter with the queue, retries and protocol of the shipped config.
"""

from __future__ import annotations

import random
import re
import time
import urllib.error
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.monitoring.servers import CONFIGS, Prometheus, adapted, address, collector, prometheus
from tests.programs import fetch, free_port, program, running, wait_for
from tests.server.rig import PROTOBUF, server
from tests.server.traffic import KINDS, Span, as_protobuf, batches, turns

FLEET = CONFIGS / "fleet"
_BATCH = 512
_WINDOW = 3 * _BATCH


class Router(NamedTuple):
    ports: Mapping[int, int]
    # What the trace store got, as OTLP JSON lines.
    stored: Path

    def post(self, body: bytes, kind: str = PROTOBUF, signal: str = "traces") -> None:
        """Like an SDK, it sends again when it is asked to."""
        while True:
            try:
                fetch(f"http://127.0.0.1:{self.ports[4318]}/v1/{signal}", body, {"Content-Type": kind})
                return
            except urllib.error.HTTPError as error:
                if error.code not in (429, 503):
                    raise
                time.sleep(0.5)

    def delivered(self) -> int:
        text = fetch(f"http://127.0.0.1:{self.ports[8888]}/metrics")
        return sum(int(float(n)) for n in re.findall(r'^otelcol_exporter_sent_spans.*"otlp_grpc/.* (\S+)$', text, re.M))


def router_ports() -> dict[int, int]:
    return {port: free_port() for port in (4317, 4318, 4319, 8888, 13133)}


@contextmanager
def router(
    folder: Path, replicas: Sequence[str], ports: Mapping[int, int], *overlays: str, **env: str
) -> Iterator[Router]:
    folder = folder / "router"
    folder.mkdir()
    command, stored = [program("otelcol")], folder / "stored.jsonl"
    for name in ("collector.yaml", *overlays):
        text = (FLEET / name).read_text()
        copy = adapted(
            FLEET / name, folder, {f"{old}\n": f"{new}\n" for old, new in ports.items() if f"{old}\n" in text}
        )
        if name == "collector.yaml":
            copy.write_text(yaml.safe_dump(_routed_by_filters(yaml.safe_load(copy.read_text()), replicas, stored)))
        command.append(f"--config={copy}")
    ready = f"http://127.0.0.1:{ports[13133]}/"
    with running(command, folder / "log", ready_url=ready, env={"LISTEN_HOST": "127.0.0.1", **env}, lifetime=1800):
        yield Router(ports, stored)


def _routed_by_filters(config: dict, replicas: Sequence[str], stored: Path) -> dict:
    exporters, pipelines = config["exporters"], config["service"]["pipelines"]
    balancer = exporters.pop("load_balancing")
    template = balancer["protocol"]["otlp"] | {key: balancer[key] for key in ("sending_queue", "retry_on_failure")}
    for signal in ("traces", "logs"):
        assert pipelines[f"{signal}/effects"]["exporters"] == ["load_balancing"]
        pipelines[f"{signal}/effects"]["exporters"] = ["forward/replicas"]
    config["connectors"]["forward/replicas"] = None
    for at, replica in enumerate(replicas):
        digits = "0123456789abcdef"[at :: len(replicas)]
        config["processors"][f"filter/{at}"] = {
            "trace_conditions": [f'not IsMatch(span.trace_id.string, "[{digits}]$$")'],
            "log_conditions": [f'not IsMatch(log.trace_id.string, "[{digits}]$$")'],
        }
        exporters[f"otlp_grpc/{at}"] = {**template, "endpoint": replica}
        route = {"receivers": ["forward/replicas"], "processors": [f"filter/{at}"], "exporters": [f"otlp_grpc/{at}"]}
        pipelines[f"traces/{at}"] = pipelines[f"logs/{at}"] = route
    del exporters["otlp_http/store"]
    exporters["file"], pipelines["traces/store"]["exporters"] = (
        {"path": str(stored), "flush_interval": "100ms"},
        ["file"],
    )
    return config


class Sums(NamedTuple):
    """What Prometheus holds, by the kind of turn and its verdict or finding."""

    sent: int
    verdicts: Counter[tuple[str, str]]
    findings: Counter[tuple[str, str]]
    instances: int

    @property
    def is_exact(self) -> bool:
        each = {name: kind.share * self.sent // 100 for name, kind in KINDS.items()}
        verdicts = {(name, kind.verdict): each[name] for name, kind in KINDS.items()}
        findings = {(name, kind.finding): each[name] for name, kind in KINDS.items() if kind.finding}
        return (self.verdicts, self.findings) == (verdicts, findings)

    @property
    def falsely_accused(self) -> int:
        def is_false(name: str, word: str, field: str) -> bool:
            return name not in KINDS or getattr(KINDS[name], field) != word

        findings = sum(n for (name, kind), n in self.findings.items() if is_false(name, kind, "finding"))
        verdicts = sum(
            n for (name, v), n in self.verdicts.items() if v == "not_landed" and is_false(name, v, "verdict")
        )
        return max(findings, verdicts)

    def __str__(self) -> str:
        counted = self.verdicts.total()
        unknown = sum(n for (_, verdict), n in self.verdicts.items() if verdict in ("unknown", "unread"))
        missing = f"{self.sent - counted:,} lost" if counted <= self.sent else f"{counted - self.sent:,} counted twice"
        return (
            f"{self.sent:,} sent, {counted:,} counted, {missing}, {unknown:,} unknown or unread, "
            f"{self.falsely_accused:,} falsely accused"
        )


def run_fleet(folder: Path, amount: int, settle: float, stop: int | None = None) -> Sums:
    """Halfway, the signal `stop` ends one replica, and a new one takes its address."""
    with ExitStack() as stack:
        outlet = stack.enter_context(collector(folder, address()))
        scraping = {"collector:8889": outlet[8889], "- rules.yml": "[]", "alertmanager:9093": ""}
        config = adapted(CONFIGS / "prometheus/prometheus.yml", folder, scraping, speed=15)
        store = stack.enter_context(prometheus(config))
        flags = ("--sharded", "--settle", settle, "--push", f"http://{outlet[4318]}", "--push-interval", 1)
        places = [address(), address()]
        replicas = [stack.enter_context(server(folder / f"{at}.log", *flags, grpc_address=at)) for at in places]
        routing, spans = stack.enter_context(router(folder, places, router_ports())), 0
        # Within a window, so that the turns of that window are cut in two.
        half = sum(1 for _ in turns(100, ordinary=2)) * amount // 200 // _WINDOW * _WINDOW + _BATCH
        for batch in _mixed(turns(amount, ordinary=2)):
            routing.post(as_protobuf(batch))
            spans += len(batch)
            if stop and spans == half:
                wait_for("the first half", lambda: routing.delivered() >= half, 900)
                replicas[0].process.send_signal(stop)
                replicas[0].process.wait(120)
                replicas[0] = stack.enter_context(server(folder / "new.log", *flags, grpc_address=places[0]))
        wait_for("every span to be delivered", lambda: routing.delivered() >= spans, 900)
        for replica in replicas:
            replica.process.terminate()
        assert [replica.process.wait(120) for replica in replicas] == [0, 0]
        return _sums(store, amount)


def _mixed(spans: Iterable[Span]) -> Iterator[list[Span]]:
    """Most turns are split between requests."""
    chance = random.Random(2)
    for window in batches(spans, _WINDOW):
        chance.shuffle(window)
        yield from batches(window, _BATCH)


def _sums(store: Prometheus, sent: int) -> Sums:
    stopped = time.time()
    wait_for("a scrape", lambda: store.query(f"timestamp(up == 1) > {stopped + 2}"), 120)

    def total(metric: str, label: str) -> Counter[tuple[str, str]]:
        """A write whose turn span was lost has no agent, and a phantom claim no tool."""
        sums: Counter[tuple[str, str]] = Counter()
        for row in store.query(f"last_over_time(agent_effects_{metric}_total[1h]) > 0"):
            labels = row["metric"]
            name = labels["agent"] if labels["agent"] in KINDS else labels.get("tool", "none")
            sums[name, labels[label]] += int(row["value"][1])
        return sums

    instances = store.query("group by (instance) (last_over_time(agent_effects_turns_total[1h]))")
    return Sums(sent, total("turns", "verdict"), total("findings", "finding"), len(instances))
