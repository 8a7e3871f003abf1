"""The server as a process, and its service alone on a clock that a test moves."""

from __future__ import annotations

import http.client
import math
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import grpc
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExporter, SpanExportResult
from opentelemetry.trace import Tracer
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from otel_effects._common.settings import Settings
from otel_effects._export.metrics.prometheus import prometheus_backend
from otel_effects._export.reporter import Reporter
from otel_effects._join import JoinPolicy
from otel_effects._model.verdict import Verdict
from otel_effects._server.batch import JsonBatch
from otel_effects._server.proto_filter import ProtoBatch
from otel_effects._server.service import Service
from tests.programs import fetch, wait_for
from tests.server.traffic import Span, as_json, as_protobuf

PROTOBUF, JSON = "application/x-protobuf", "application/json"
COMMAND = (sys.executable, "-m", "otel_effects", "serve")
SETTLE, PARENT_WAIT, PROBE_WAIT = 1, 10, 20
_EXPORT = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
_EXPORT_LOGS = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"


class Counts:
    """An exposition, read as a scraper would."""

    def __init__(self, text: str) -> None:
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def by(self, metric: str, label: str) -> dict[str, float]:
        totals: Counter[str] = Counter()
        for sample in self.samples:
            if sample.name == f"agent_effects_{metric}":
                totals[sample.labels[label]] += sample.value
        return dict(+totals)

    @property
    def verdicts(self) -> dict[str, float]:
        return self.by("turns_total", "verdict")

    @property
    def findings(self) -> dict[str, float]:
        return self.by("findings_total", "finding")

    @property
    def dropped(self) -> dict[str, float]:
        return self.by("dropped_total", "reason")

    @property
    def counters(self) -> dict[tuple[str, ...], float]:
        """All but `turn_fields`, where a turn that cannot prove itself complete has "absent" for a file's "zero"."""
        counted = [s for s in self.samples if s.name.endswith("_total") and s.value and "turn_fields" not in s.name]
        return {(s.name, *s.labels.values()): s.value for s in counted if s.name.startswith("agent_effects")}


class _Noting(Reporter):
    def __init__(self, registry: CollectorRegistry, settings: Settings, kinds: set[str]) -> None:
        super().__init__(prometheus_backend(registry), settings, "server")
        self._kinds = kinds

    def report(self, verdicts: Sequence[Verdict]) -> None:
        self._kinds.update(finding.kind for verdict in verdicts for finding in verdict.findings)
        super().report(verdicts)


class PostingExporter(SpanExporter):
    def __init__(self, post: Callable[[bytes], object]) -> None:
        self._post = post

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        self._post(encode_spans(spans).SerializeToString())
        return SpanExportResult.SUCCESS


class Bench:
    def __init__(self, encoding: str = PROTOBUF, *, sharded: bool = False, **settings: Any) -> None:
        self.now = 0.0
        self._is_json = encoding == JSON
        self._registry = CollectorRegistry()
        chosen = Settings(settle=SETTLE, **settings)
        # The kinds of finding so far, for tests that cannot afford a scrape each time.
        self.kinds: set[str] = set()
        reporter = _Noting(self._registry, chosen, self.kinds)
        policy = JoinPolicy.for_server(chosen, parent_wait=PARENT_WAIT, probe_wait=PROBE_WAIT, sharded=sharded)
        self.service = Service(chosen, policy, reporter, clock=lambda: self.now)

    def post(self, body: bytes) -> ExportTraceServiceResponse:
        return self.service.accept(body, JsonBatch if self._is_json else ProtoBatch)

    def send(self, *spans: Span) -> ExportTraceServiceResponse:
        return self.post(as_json(spans) if self._is_json else as_protobuf(spans))

    def tracer(self) -> Tracer:
        """An SDK tracer that posts each span, in protobuf, as it ends."""
        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(PostingExporter(self.post)))
        return provider.get_tracer("test")

    def wait(self, seconds: float) -> None:
        steps = math.ceil(seconds / 0.25)
        for _ in range(steps):
            self.skip(seconds / steps)

    def skip(self, seconds: float) -> None:
        self.now += seconds
        while self.service.step():
            pass

    def counts(self) -> Counts:
        return Counts(generate_latest(self._registry).decode())

    def final_counts(self) -> Counts:
        self.service.close()
        return self.counts()


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Server(NamedTuple):
    process: subprocess.Popen[bytes]
    http: str
    grpc: str
    metrics: str | None
    log: Path

    def request(self, body: Any, kind: str = PROTOBUF, path: str = "/v1/traces", method: str = "POST", **headers: str):
        with closing(http.client.HTTPConnection(self.http, timeout=60)) as connection:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method, path, body, {"Content-Type": kind, **named})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def send(self, spans: Iterable[Span]) -> Answer:
        return self.request(as_protobuf(spans))

    def export_logs(self, body: bytes, **options: Any) -> ExportLogsServiceResponse:
        with grpc.insecure_channel(self.grpc, DIRECT) as channel:
            call = channel.unary_unary(_EXPORT_LOGS, response_deserializer=ExportLogsServiceResponse.FromString)
            return call(body, timeout=60, **options)

    def export(self, body: bytes, **options: Any) -> ExportTraceServiceResponse:
        with grpc.insecure_channel(self.grpc, DIRECT) as channel:
            return exporter(channel)(body, timeout=60, **options)

    def counts(self) -> Counts:
        return Counts(fetch(f"http://{self.metrics}/metrics"))

    def verdicts_of(self, turns: int) -> dict[str, float]:
        wait_for(f"{turns} turns", lambda: sum(self.counts().verdicts.values()) >= turns, 60)
        return self.counts().verdicts


DIRECT = [("grpc.enable_http_proxy", 0)]


def exporter(channel: grpc.Channel) -> grpc.UnaryUnaryMultiCallable:
    return channel.unary_unary(_EXPORT, response_deserializer=ExportTraceServiceResponse.FromString)


@contextmanager
def server(log: Path, *flags: object, grpc_address: str = "0") -> Iterator[Server]:
    """On ports that the system picks. The process is the server itself, so that signals reach it."""
    exporter_flags = () if "--push" in flags else ("--metrics", "0", "--linger", "0")
    command = [*COMMAND, "--http", "0", "--grpc", grpc_address, *exporter_flags, "--settle", "0.2", *map(str, flags)]
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def addresses() -> list[str]:
        assert process.poll() is None, log.read_text()
        found = re.findall(r"127\.0\.0\.1:\d+(?=\S*\n)", log.read_text())
        return found if len(found) >= 2 + bool(exporter_flags) else []

    try:
        found = wait_for("the server to listen", addresses, 120)
        yield Server(process, found[1], found[0], found[2] if exporter_flags else None, log)
    finally:
        process.kill()
        process.wait()
