"""What watching and probing a write cost the thread that makes it, in units of one SDK span.

    python benchmarks/probe_cost.py [--writes 500] [--rounds 15]

The processor is installed, and each write has a turn of its own, whose cost is taken off. Exit status 1 means that a
background probe with no read before added more than the target to its `@effect`.
"""

from __future__ import annotations

import argparse
import gc
import logging
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from opentelemetry.sdk.trace import TracerProvider
from prometheus_client import CollectorRegistry

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks.unit import span_cpu_seconds
from otel_effects import EffectsSpanProcessor, Probe, effect, turn

TARGET = 5.0
PLAIN, BACKGROUND = "@effect alone", "with a background probe"

Write = Callable[[str, str], object]


def update_ticket(id: str, priority: str) -> dict[str, object]:
    return {"ok": True, "id": id}


def probed(**options: object) -> Write:
    probe = Probe(lambda id: {"priority": "P1"}, lambda priority: {"priority": priority}, **options)
    return effect(probe=probe)(update_ticket)


# Each with the verdict that shows that it did its work.
WRITES: dict[str, tuple[Write, str]] = {
    PLAIN: (effect(update_ticket), "reported"),
    BACKGROUND: (probed(background=True, sample_rate=1), "landed"),
    "with an inline probe and a read before": (probed(sample_rate=1), "landed"),
}


def turn_seconds(write: Write, verdict: str, writes: int, config: Path | None = None) -> tuple[float, float]:
    """The CPU for one turn with one write: on this thread, and on all."""
    registry = CollectorRegistry()
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(EffectsSpanProcessor(config=config, registry=registry))
    gc.collect()
    began, began_on_all = time.thread_time(), time.process_time()
    for _ in range(writes):
        with turn("support", tracer_provider=provider) as t:
            write("T-1", "P1")
            t.claim(status="none" if verdict == "unclaimed" else "done")
    seconds = time.thread_time() - began
    provider.force_flush()
    on_all = time.process_time() - began_on_all
    provider.shutdown()
    samples = (sample for family in registry.collect() for sample in family.samples)
    judged = sum(s.value for s in samples if s.name == "agent_effects_turns_total" and s.labels["verdict"] == verdict)
    if judged != writes:
        raise RuntimeError(f"{judged:g} of {writes} turns were {verdict}, so the time is not that of the whole job")
    return seconds / writes, on_all / writes


def measure(writes: int, rounds: int) -> dict[str, float]:
    costs: dict[str, list[float]] = {name: [] for name in WRITES}
    for _ in range(rounds):
        bare, unit = turn_seconds(update_ticket, "unclaimed", writes)[0], span_cpu_seconds(writes, 3)
        for name, (write, verdict) in WRITES.items():
            costs[name].append((turn_seconds(write, verdict, writes)[0] - bare) / unit)
    return {name: statistics.median(each) for name, each in costs.items()}


def measure_configured(writes: int, rounds: int) -> list[float]:
    """What a probe in the configuration file adds to `@effect`, on this thread and on all. It reads a small file."""
    write, costs = WRITES[PLAIN][0], []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "T-1").write_text('{"priority": "P1"}')
        config = Path(folder, "config.yaml")
        config.write_text('probes: {update_ticket: {file: "{id}", root: ., select: json, rate: 100000}}')
        for _ in range(rounds):
            pairs = zip(
                turn_seconds(write, "landed", writes, config), turn_seconds(write, "reported", writes), strict=True
            )
            unit = span_cpu_seconds(writes, 3)
            costs.append([(with_probe - without) / unit for with_probe, without in pairs])
    return [statistics.median(column) for column in zip(*costs, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--writes", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    logging.getLogger("otel_effects").addHandler(logging.NullHandler())
    costs = measure(options.writes, options.rounds)
    for name, cost in costs.items():
        print(f"{name:40}{cost:5.1f} SDK spans")
    added = costs[BACKGROUND] - costs[PLAIN]
    print(f"{'the background probe itself':40}{added:5.1f} SDK spans (target: {TARGET:g})")
    here, on_all = measure_configured(options.writes, options.rounds)
    print(f"{'a probe in the configuration file':40}{here:5.1f} SDK spans, and {on_all:.0f} on all threads")
    return 1 if added > TARGET else 0


if __name__ == "__main__":
    sys.exit(main())
