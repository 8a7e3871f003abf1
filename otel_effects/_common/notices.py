"""Warnings that are logged once per process, through the `otel_effects` logger."""

import logging
from contextlib import suppress

logger = logging.getLogger("otel_effects")
_warned: set[str] = set()

SAMPLED_AWAY = (
    "Turns that the trace sampler drops are not counted. Make the outermost sampler "
    "otel_effects.RecordingSampler(your_sampler): every turn is then judged, and no more traces are exported."
)


def warn_once(topic: str, message: str, error: BaseException | None = None) -> None:
    """Log the first warning on a topic. Topics are remembered for good, so they must come from a fixed set."""
    if topic not in _warned:
        _warned.add(topic)
        with suppress(Exception):  # a broken log handler is the application's, and not ours to raise
            logger.warning("otel-effects: %s", message, exc_info=error)
