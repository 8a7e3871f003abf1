"""The server's speed and memory, as a real process that is sent OTLP over HTTP. Linux only.

    python benchmarks/server.py [speed] [memory]

Speed is spans for each second of the server's CPU, on all its threads, from the socket to the count. The yardstick
is to parse the same requests and build a dict for each span, timed in between.
"""

from __future__ import annotations

import http.client
import json
import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.recordings import recordings
from tests.server.rig import PROTOBUF, Server, server
from tests.server.traffic import as_protobuf, batches, json_to_protobuf, root, turns, write

_LOWEST_RATIO = 0.5
# Ordinary spans for each tagged turn of about three. The target is for the first, where a tenth are tagged.
_MIXES = (27, 12, 7, 0)
_SPANS_PER_ROUND = 40_000
_ROUNDS = 5
_SETTLE = 0.5
_USUAL_TURNS = 100_000
_STAMP = b"@stamp@@"
_MOST_MB = 300
_MOST_GROWTH = 1.1


def yardstick(bodies: Iterable[bytes]) -> int:
    count = 0
    for body in bodies:
        for resource_spans in ExportTraceServiceRequest.FromString(body).resource_spans:
            for scoped in resource_spans.scope_spans:
                for span in scoped.spans:
                    values = {pair.key: getattr(v := pair.value, v.WhichOneof("value")) for pair in span.attributes}
                    count += bool({"ids": (span.trace_id, span.span_id, span.parent_span_id), "attributes": values})
    return count


@contextmanager
def started(*flags: object) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, server(Path(folder) / "log", *flags) as running:
        yield running


def server_seconds(running: Server) -> float:
    threads = Path(f"/proc/{running.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def peak_mb(running: Server) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{running.process.pid}/status").read_text())[0]) / 1000


def send(running: Server, bodies: Iterable[bytes]) -> None:
    """On one connection, as an exporter does."""

    def post(body: bytes) -> int:
        connection.request("POST", "/v1/traces", body, {"Content-Type": PROTOBUF})
        with connection.getresponse() as response:
            response.read()
            return response.status

    with closing(http.client.HTTPConnection(running.http, timeout=60)) as connection:
        for body in bodies:
            while (status := post(body)) == 503:
                time.sleep(0.2)
            assert status == 200


def seconds_once_judged(running: Server) -> float:
    """Read before the scrape that shows that the work is done, since a scrape's cost does not grow with traffic."""
    while True:
        time.sleep(2 * _SETTLE + 0.5)
        seconds = server_seconds(running)
        if not running.counts().by("open_turns", "agent"):
            return seconds


def rates(bodies: list[bytes], rounds: int = _ROUNDS) -> tuple[float, float]:
    """The server's spans a second, and that over the yardstick's. Each is the median of the rounds."""
    speeds, ratios, spans = [], [], yardstick(bodies)
    # A few recorded spans have a parent that never comes.
    with started("--settle", _SETTLE, "--turn-timeout", 5) as running:
        for _ in range(rounds):
            before, units = server_seconds(running), []
            send(running, timed(renewed(bodies), units))
            seconds = seconds_once_judged(running) - before
            speeds.append(spans / seconds)
            ratios.append(sum(units) / seconds)
    return statistics.median(speeds), statistics.median(ratios)


def timed(bodies: Iterable[bytes], seconds: list[float]) -> Iterator[bytes]:
    """Time the yardstick on each request just before the server gets it, so that both meet the same noise."""
    for body in bodies:
        began = time.process_time()
        yardstick([body])
        seconds.append(time.process_time() - began)
        yield body


def renewed(bodies: list[bytes], times: int = 1) -> Iterator[bytes]:
    """The same requests under new trace and conversation ids, which is far quicker than making more."""
    for _ in range(times):
        stamp = os.urandom(4).hex().encode()
        yield from (body.replace(_STAMP, stamp) for body in bodies)


def tagged(amount: int, ordinary: int) -> list[bytes]:
    stamped = (span._replace(trace=_STAMP + span.trace[8:]) for span in turns(amount, ordinary))
    return list(map(as_protobuf, batches(stamped)))


def recorded() -> list[bytes]:
    """Every recording, twenty to a request. Protobuf messages merge when they are joined."""
    bodies = []
    for at, recording in enumerate(recordings().values()):
        text = json.dumps(recording.request).replace("conv-1", f"{_STAMP.decode()}-{at}")
        bodies.append(json_to_protobuf(json.loads(re.sub(r'(?<="traceId": ")\w{16}', _STAMP.hex(), text))))
    return [b"".join(bodies[at : at + 20]) for at in range(0, len(bodies), 20)]


def speed() -> bool:
    ratios = {}
    for ordinary in _MIXES:
        per_second, ratios[ordinary] = rates(tagged(_SPANS_PER_ROUND // (ordinary + 3), ordinary))
        title = f"{ordinary} ordinary spans for each tagged turn"
        print(f"{title:<40} {per_second:>9,.0f} spans/s  {ratios[ordinary]:.2f} of the yardstick", flush=True)
    per_second, ratio = rates(recorded(), 3)
    print(f"{'Recorded framework traffic':<40} {per_second:>9,.0f} spans/s  {ratio:.2f} of the yardstick", flush=True)
    return ratios[_MIXES[0]] >= _LOWEST_RATIO


def memory() -> bool:
    bodies = tagged(1_000, 3)
    # A short settle time keeps the turns that are open, whose number follows the machine's speed, out of the figure.
    with started("--settle", 0.05) as running:
        send(running, renewed(bodies, _USUAL_TURNS // 1_000))
        usual = peak_mb(running)
        send(running, renewed(bodies, 9 * _USUAL_TURNS // 1_000))
        tenfold = peak_mb(running)
    print(
        f"Peak memory: {usual:.0f} MB after {_USUAL_TURNS:,} turns, {tenfold:.0f} MB after ten times that", flush=True
    )

    # Old turns fill what it remembers, and then writes whose turns never end fill it until it refuses.
    with started("--settle", _SETTLE, "--probe-wait", 3600) as running:
        send(running, renewed(bodies, _USUAL_TURNS // 1_000))
        while running.send(parent.child(write()) for parent in [root() for _ in range(64)] * 8).status == 200:
            pass
        full = peak_mb(running)
    print(f"Peak memory: {full:.0f} MB when it is full and refuses")
    return tenfold <= usual * _MOST_GROWTH and max(tenfold, full) < _MOST_MB


if __name__ == "__main__":
    parts = {"speed": speed, "memory": memory}
    results = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(0 if all(results) else 1)
