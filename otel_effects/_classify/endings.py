"""How a turn ended, from the class name of the exception that ended it. Frameworks need not be imported for this."""

from __future__ import annotations

import re
from functools import lru_cache

from otel_effects._model.vocabulary import End

_ENDINGS: tuple[tuple[End, re.Pattern[str]], ...] = (
    ("paused", re.compile(r"(Graph|Node)Interrupt|InterruptException|ApprovalRequired|CallDeferred")),
    ("cancelled", re.compile(r"Cancel|GeneratorExit|KeyboardInterrupt|SystemExit|AbortError")),
    (
        "budget",
        re.compile(r"Budget|GraphRecursion|Max(Turns|Steps|Tokens|Iterations)|(Usage|Calls?|Token|Cost)Limit"),
    ),
    ("timeout", re.compile(r"Time[dD]?[oO]ut|DeadlineExceeded")),
)


@lru_cache(256)
def ending_of(exception_type_name: str) -> End:
    name = exception_type_name.rpartition(".")[2]
    return next((end for end, pattern in _ENDINGS if pattern.search(name)), "error")
