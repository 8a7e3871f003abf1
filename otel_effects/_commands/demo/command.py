"""`otel-effects demo`: run the scripted agent through an incident, and print its rates as they change."""

import argparse
import logging
import math
import os
import shlex
import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import NoOpTracer
from prometheus_client import CollectorRegistry

from otel_effects._commands.demo.scenario import BROKEN_TOOL, HelpDesk, ScriptedAgent
from otel_effects._commands.shared.summary import Summary
from otel_effects._common.errors import InputError
from otel_effects._common.terminal import percent
from otel_effects._export.ledger.sink import Ledger
from otel_effects._export.metrics.rates import CountRatio
from otel_effects._model import names
from otel_effects._model.verdict import Verdict
from otel_effects._processor.processor import EffectsSpanProcessor

_SERVICE = "otel-effects-demo"
_CONFIG = Path(__file__).with_name("otel-effects.yaml")
_DEFAULT_METRICS = "127.0.0.1:9464"
# For a short run and a long one: turns a second, seconds until the incident, seconds between rows.
_PACE = {False: (40.0, 6.0, 2.0), True: (2.0, 120.0, 30.0)}
_SHORT_RUN = 12.0
_ROW = "{:>5}  {:>5}  {:>12}  {:>12}  {:>15}  {:>15}  {}"
_HEADING = _ROW.format("time", "turns", "turn success", "landing rate", "divergence", "probe failure", "").rstrip()
_BAR = 20
_OPENING = (
    "A scripted agent (no model) works on tickets in a real HTTP service on SQLite, through the OTel SDK.\n"
    "Each write is read back by a probe. Every figure comes from the span processor."
)


class Scoreboard:
    """The table that the demo prints. Every figure comes from the processor's verdicts."""

    def __init__(self) -> None:
        self._period = Summary()
        self._findings: Counter[tuple[str, str]] = Counter()

    def add(self, verdict: Verdict) -> None:
        self._period.add(verdict)
        self._findings.update((finding.kind, finding.tool) for finding in verdict.findings)

    def row(self, seconds: float) -> str:
        """Format a table row for the turns since the last row, and start a new period."""
        period, self._period = self._period, Summary()
        turns, totals = period.turns, period.totals
        success = CountRatio(period.total(names.TURN_ENDS, end="completed"), turns)
        bar = "" if totals.landing is None else ("#" * round(totals.landing * _BAR)).ljust(_BAR, ".")
        rates = (percent(success.value), percent(totals.landing), _of(totals.divergence), _of(totals.probe_failure))
        return _ROW.format(f"{seconds:.0f}s", turns, *rates, bar).rstrip()

    def findings(self) -> list[str]:
        return [f"{amount:>5}  {kind} on {tool}" for (kind, tool), amount in self._findings.most_common()]


def _of(share: CountRatio) -> str:
    return f"{percent(share.value)} of {share.whole:.0f}"


def _positive(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number above zero, not {text!r}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--keep-running", action="store_true", help=f"run until stopped, and serve /metrics at {_DEFAULT_METRICS}")
    add("--metrics", metavar="H:P", help="serve /metrics at this address")
    add("--otlp", metavar="URL", help="send traces and metrics over OTLP/HTTP, such as http://127.0.0.1:4318")
    add("--export-interval", type=_positive, default=5.0, metavar="S", help="seconds between OTLP exports (5)")
    add("--turns-per-second", type=_positive, metavar="N", help="40, or 2 with --keep-running")
    add("--incident-after", type=_positive, metavar="S", help="seconds of health first: 6, or 120 with --keep-running")
    add("--incident-for", type=_positive, default=math.inf, metavar="S", help="seconds until the endpoint is mended")
    add("--repeat", action="store_true", help="go round health and incident again and again")
    add("--duration", type=_positive, metavar="S", help="stop after this long")
    add("--ledger", metavar="FILE", help="record every turn here, for `check --html`, `cases` and `audit`")
    add("--linger", type=_positive, metavar="S", help="keep the help desk up this long afterwards, for `recheck`")


def run(args: argparse.Namespace) -> int:
    if args.linger and not args.ledger:
        raise InputError("--linger needs --ledger, which is what recheck reads")
    board, stop = Scoreboard(), threading.Event()
    if threading.current_thread() is threading.main_thread():
        for name in (signal.SIGINT, signal.SIGTERM):
            signal.signal(name, lambda *_: stop.set())
    # The short run sums its findings up. The long one logs each, as a real service would.
    logging.basicConfig(format="%(message)s")
    logging.getLogger("otel_effects.findings").disabled = not args.keep_running

    with closing(HelpDesk()) as desk:
        url = os.environ["DESK_URL"] = f"http://127.0.0.1:{desk.server_port}"
        with ExitStack() as stack:
            provider, processor = _telemetry(args, board, stack)
            print(f"{_OPENING}\n\n{_HEADING}")
            _play(args, ScriptedAgent(desk.server_port, provider), desk, processor, board, stop)
        print("\nFindings", *(board.findings() or ["    none"]), sep="\n")
        if args.ledger:
            print(f"\nTo see each finding with its evidence: otel-effects check {shlex.quote(args.ledger)} --html")
        if args.linger:
            stop.clear()
            recheck = shlex.join(["otel-effects", "recheck", args.ledger, "--config", str(_CONFIG)])
            print(f"To list the records to repair, within {args.linger:g} s: DESK_URL={url} {recheck}", flush=True)
            stop.wait(min(args.linger, threading.TIMEOUT_MAX))
    return 0


def _play(
    args: argparse.Namespace,
    agent: ScriptedAgent,
    desk: HelpDesk,
    processor: EffectsSpanProcessor,
    board: Scoreboard,
    stop: threading.Event,
) -> None:
    """Run turns at a steady rate, break and repair the service on schedule, and print a row now and then."""
    rate, incident_after, row_every = _PACE[args.keep_running]
    rate, incident_after = args.turns_per_second or rate, args.incident_after or incident_after
    duration = args.duration or (math.inf if args.keep_running else _SHORT_RUN)
    cycle = incident_after + args.incident_for if args.repeat else math.inf
    began, turns, last_row = time.monotonic(), 0, 0.0
    while True:
        elapsed = time.monotonic() - began
        is_over = elapsed >= duration or stop.is_set()
        is_broken = incident_after <= elapsed % cycle < incident_after + args.incident_for
        if is_over or is_broken != desk.is_broken or elapsed >= last_row + row_every:
            processor.force_flush()
            print(board.row(elapsed), flush=True)
            last_row = elapsed
        if is_over:
            break
        if is_broken != desk.is_broken:
            desk.is_broken = is_broken
            news = "now answers 200 with an empty body, and writes nothing" if is_broken else "is mended"
            print(f"       -- the endpoint behind {BROKEN_TOOL} {news} --", flush=True)
        if turns <= elapsed * rate:
            agent.handle_a_request()
            turns += 1
        stop.wait(min(max(turns / rate - (time.monotonic() - began), 0), 0.1))


def _telemetry(
    args: argparse.Namespace, board: Scoreboard, stack: ExitStack
) -> tuple[TracerProvider, EffectsSpanProcessor]:
    resource = Resource.create({"service.name": _SERVICE})
    provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False)
    if isinstance(provider.get_tracer(_SERVICE), NoOpTracer):
        raise InputError("OTEL_SDK_DISABLED is true, so the demo would see no span: unset it")
    address = args.metrics or (_DEFAULT_METRICS if args.keep_running and not args.otlp else None)
    # As arguments, these outrank any variables that the user has set for an agent of their own.
    tools = {"writes": [BROKEN_TOOL, "add_note"], "reads": [], "critical": ["issue_refund"]}
    exporters: list[dict[str, object]] = []
    if args.otlp:
        exporters.append({"meter_provider": _export_over_otlp(args, provider, resource, stack)})
    if address or not exporters:
        exporters.append({"registry": CollectorRegistry(), "metrics_address": address})
    stack.callback(provider.shutdown)
    sinks = [board.add, *([_ledger(args.ledger)] if args.ledger else [])]
    for exporter in exporters:
        sink = sinks if exporter is exporters[-1] else None
        try:
            processor = EffectsSpanProcessor(config=_CONFIG, on_verdict=sink, **tools, **exporter)  # type: ignore[arg-type]
        except ValueError as error:
            raise InputError(str(error).replace("metrics_address", "--metrics")) from None
        provider.add_span_processor(processor)
    if address:
        print(f"Serving http://{address}/metrics")
    return provider, processor


def _ledger(path: str) -> Ledger:
    try:
        return Ledger(path, every_turn=True, content=True)
    except ValueError as error:
        raise InputError(str(error)) from None


def _export_over_otlp(
    args: argparse.Namespace, provider: TracerProvider, resource: Resource, stack: ExitStack
) -> MeterProvider:
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    if urlsplit(args.otlp).scheme not in ("http", "https"):
        raise InputError(f"--otlp must be a URL such as http://127.0.0.1:4318, not {args.otlp!r}")
    base, millis = args.otlp.rstrip("/"), args.export_interval * 1000
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{base}/v1/traces"), schedule_delay_millis=millis))
    reader = PeriodicExportingMetricReader(OTLPMetricExporter(f"{base}/v1/metrics"), millis)
    meters = MeterProvider([reader], resource, shutdown_on_exit=False)
    stack.callback(meters.shutdown)
    return meters
