"""The server's life: listen, judge until a signal comes, then judge and export what is left."""

from __future__ import annotations

import asyncio
import gc
import signal
import sys
from contextlib import AsyncExitStack
from typing import NamedTuple

from otel_effects._server import over_grpc, over_http
from otel_effects._server.exporters import Pushed, Scraped
from otel_effects._server.listening import Address, ReceiverConfig
from otel_effects._server.service import Service

_TICK = 0.2
_GRPC_CLOSING_SECONDS = 1.0
# Open turns are many small objects that all die by reference count, and the default would scan them again and again.
_OBJECTS_PER_COLLECTION = 100_000


class Addresses(NamedTuple):
    http: Address | None
    grpc: Address | None
    metrics: Address | None


async def serve(service: Service, outlet: Scraped | Pushed, addresses: Addresses, rules: ReceiverConfig) -> None:
    stop = _stop_on_signal()
    async with AsyncExitStack() as listeners:
        listening = await _listen(listeners, service, outlet, addresses, rules)
        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        print(*listening, sep="\n", file=sys.stderr, flush=True)
        while not stop.is_set():
            await asyncio.sleep(0 if service.step() else _TICK)
        service.close()
        await outlet.finish()


async def _listen(
    listeners: AsyncExitStack, service: Service, outlet: Scraped | Pushed, addresses: Addresses, rules: ReceiverConfig
) -> list[str]:
    """The health routes open last, so that they answer only once spans can come."""
    lines = []
    if addresses.grpc:
        server, address = await over_grpc.listen(service, rules, addresses.grpc)
        listeners.push_async_callback(server.stop, _GRPC_CLOSING_SECONDS)
        lines.append(f"OTLP/gRPC  {address}")
    if addresses.http:
        routes = over_http.Receiver(service, rules).routes()
        runner, address = await over_http.listen(routes, "--http", addresses.http, rules.tls)
        listeners.push_async_callback(runner.cleanup)
        lines.append(f"OTLP/HTTP  {'https' if rules.tls else 'http'}://{address}/v1/traces")
    if addresses.metrics and isinstance(outlet, Scraped):
        routes = outlet.routes() + over_http.health_routes(service)
        runner, address = await over_http.listen(routes, "--metrics", addresses.metrics)
        listeners.push_async_callback(runner.cleanup)
        lines.append(f"Metrics    http://{address}/metrics")
    return lines


def _stop_on_signal() -> asyncio.Event:
    """A second signal ends the process at once."""
    stop, signals = asyncio.Event(), (signal.SIGINT, signal.SIGTERM)

    def on_signal(number: int, frame: object) -> None:
        for each in signals:
            signal.signal(each, signal.SIG_DFL)
        stop.set()

    for each in signals:
        signal.signal(each, on_signal)
    return stop
