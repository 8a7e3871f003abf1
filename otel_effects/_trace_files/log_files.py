"""Read files of logs alongside files of spans, by time, so that a bounded join holds a span and its logs together."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from otel_effects._common.errors import InputError
from otel_effects._common.files import opened, peek_text, refuse
from otel_effects._model.log_event import LogEvent
from otel_effects._model.span import Span
from otel_effects._otlp import OtlpError, Request
from otel_effects._otlp.files import is_protobuf, messages_in

_FIRST_SIGNAL = re.compile(r'"(?:(?P<logs>resource_?logs|severity_number)|resource_?spans|start_?time)"', re.IGNORECASE)
_MAX_EVENTS_IN_A_REQUEST = 1_000


def starts_with_logs(path: str) -> bool:
    """Whether a file starts with logs. A pipe cannot be read twice, so it is not looked at."""
    if path == "-" or not os.path.isfile(path):
        return False
    # A bad file is reported when it is read.
    with suppress(InputError, OtlpError), opened(path) as stream:
        if not is_protobuf(stream):
            first = _FIRST_SIGNAL.search(peek_text(stream))
            return bool(first and first["logs"])
        from otel_effects._otlp.signals import signal_of

        signals = (signal_of(body) for _, body in messages_in(stream, path, refuse))
        return next(filter(None, signals), None) == "logs"
    return False


class LogFeed:
    """Hands out what the log files hold, in their own order, as the spans' time reaches it."""

    def __init__(self, requests: Iterable[Request]) -> None:
        self._items = chain.from_iterable(requests)
        self._next = next(self._items, None)

    def merged_with(self, request: Request) -> Iterator[Request]:
        """The request, with each span after the logs up to its end. It is split only if those are many."""
        if self._next is None:
            yield request
            return
        merged: Request = []
        taken = 0
        for item in request:
            while self._next is not None and _time_of(self._next) <= _time_of(item):
                merged.append(self._next)
                self._next, taken = next(self._items, None), taken + 1
                if taken % _MAX_EVENTS_IN_A_REQUEST == 0:
                    yield merged
                    merged = []
            merged.append(item)
        yield merged

    def rest(self) -> Iterator[Request]:
        items = chain([] if self._next is None else [self._next], self._items)
        while request := list(islice(items, _MAX_EVENTS_IN_A_REQUEST)):
            yield request


def _time_of(item: Span | LogEvent) -> int:
    return item.time if isinstance(item, LogEvent) else item.end
