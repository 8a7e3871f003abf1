"""The CPU that the processor adds, on all threads, in units of one six-attribute SDK span timed in the same run."""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult
from opentelemetry.trace import Tracer

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from benchmarks.measure import added_units, seconds_each, traced
from benchmarks.unit import cpu_seconds, span_cpu_seconds
from benchmarks.workloads import prose_turns, slow_tagged_turns, tagged_turn, unrelated_http_span, unrelated_span
from tests.loops.loop import Loop
from tests.processor.replay import replayer
from tests.recordings import recordings


def plain_loop(tracer: Tracer) -> None:
    Loop(tracer).call('{"priority": "P3"}', "get_ticket").call().reply()


def by_hand_units(turns: int = 3_000) -> float:
    counter = MeterProvider([InMemoryMetricReader()], shutdown_on_exit=False).get_meter("app").create_counter("turns")

    def count() -> None:
        for _ in range(3 * turns):
            counter.add(1, {"service_name": "desk", "agent": "support", "verdict": "landed"})

    return statistics.median(cpu_seconds(count) / turns / span_cpu_seconds(1_000, 3) for _ in range(7))


class _Encoder(SpanExporter):
    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        encode_spans(spans).SerializeToString()
        return SpanExportResult.SUCCESS


def share_of_tracing(recording: str, turns: int = 300) -> float:
    """What the processor adds, over the cost of making a recorded turn's spans and encoding them as OTLP."""
    replay = replayer(recordings()[recording].request)

    def cost(backend: str | None) -> float:
        provider, tracer = traced(backend)
        provider.add_span_processor(BatchSpanProcessor(_Encoder(), max_queue_size=100_000))
        seconds = seconds_each([lambda _: replay(provider)] * turns, provider, tracer)
        provider.shutdown()
        return seconds

    return statistics.median(cost("otel") / cost(None) - 1 for _ in range(7))


def added_99th_percentile(turns: int = 5_000) -> float:
    """Wall time on the application's thread for a tagged turn, at a thousand or so a second."""

    def percentile(backend: str | None) -> float:
        provider, tracer = traced(backend)
        took = []
        for turn in range(turns):
            began = time.perf_counter()
            tagged_turn(tracer)
            took.append(time.perf_counter() - began)
            if turn % 10 == 0:
                time.sleep(0.009)
        provider.shutdown()
        return statistics.quantiles(took, n=100)[98]

    return (percentile("otel") - percentile(None)) / span_cpu_seconds()


def import_milliseconds(already: str, name: str) -> float:
    program = f"import time, {already}; t = time.process_time(); from otel_effects import {name}; "
    command = [sys.executable, "-c", program + "print(time.process_time() - t)"]
    return 1e3 * min(float(subprocess.check_output(command)) for _ in range(7))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--prose",
        type=Path,
        default=ROOT / "tests" / "data" / "turns.jsonl",
        help="JSON Lines of turns, each with id, user, tool_calls and final",
    )
    prose = prose_turns(parser.parse_args().prose)
    print(f"One SDK span: {span_cpu_seconds() * 1e6:.1f} µs\n")
    print(f"{'Added cost, in spans':<52}OTel  prometheus-client  target")
    for label, work, each, target in [
        ("An unrelated span", [unrelated_span] * 5_000, 1, 0.25),
        ("An unrelated HTTP client span", [unrelated_http_span] * 5_000, 1, 0.25),
        ("A tagged turn of three spans", [tagged_turn] * 3_000, 1, 3.5),
        ("The same, open while the worker looks", [slow_tagged_turns(1_000)] * 2, 1_000, ""),
        (f"A prose turn ({len(prose)} of them)", prose, 1, 10),
        ("A plain loop of three model calls", [plain_loop] * 500, 1, ""),
    ]:
        costs = [added_units(work, backend) / each for backend in ("otel", "prometheus")]
        print(f"{label:<50}{costs[0]:>6.2f}{costs[1]:>19.2f}{target:>8}", flush=True)
    print(f"{'Three Counter.add calls, as written by hand':<50}{by_hand_units():>6.2f}")
    print(f"{'99th percentile of a tagged turn, on its thread':<50}{added_99th_percentile():>6.2f}\n")
    for recording in ("pydantic_ai-native/ok", "openai_agents-openinference/ok", "langgraph-openinference/ok"):
        print(f"{recording}: adds {share_of_tracing(recording):.0%} to tracing and OTLP encoding")
    print(
        f"Import of turn and effect, after the API: {import_milliseconds('opentelemetry.trace', 'turn, effect'):.0f} ms"
    )
    sdk = "opentelemetry.sdk.trace"
    print(f"Import of the processor, after the SDK: {import_milliseconds(sdk, 'EffectsSpanProcessor'):.0f} ms")


if __name__ == "__main__":
    main()
