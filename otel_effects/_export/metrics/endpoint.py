"""Serve /metrics for a process that has no other way out for them."""

from __future__ import annotations

from prometheus_client import CollectorRegistry, start_http_server

from otel_effects._common import compat
from otel_effects._common.validation import parse_address

_served: dict[tuple[str, int], CollectorRegistry] = {}


def served_registry(address: str, registry: CollectorRegistry | None) -> CollectorRegistry:
    """The registry behind that address, which is served from the first call on."""
    host, port = place = parse_address("metrics_address", address)
    if compat.is_prometheus_multiprocess():
        raise ValueError("metrics_address serves one process: with several workers, pass registry= and serve it")
    if place not in _served:
        registry = registry or CollectorRegistry()
        try:
            start_http_server(port, host, registry)
        except OSError as error:
            raise ValueError(f"metrics_address: cannot listen on {address}: {error.strerror or error}") from error
        _served[place] = registry
    return _served[place]
