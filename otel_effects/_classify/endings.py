"""Classifies how a turn ended by its exception's class name, so that no framework need be imported."""

import re
from functools import lru_cache

from otel_effects._model.vocabulary import End

_ENDINGS: tuple[tuple[End, re.Pattern[str]], ...] = (
    ("paused", re.compile(r"(Graph|Node)Interrupt|InterruptException|ApprovalRequired|CallDeferred")),
    ("cancelled", re.compile(r"Cancel|GeneratorExit|KeyboardInterrupt|SystemExit|AbortError")),
    ("budget", re.compile(r"Budget|GraphRecursion|Max(Turns|Steps|Tokens|Iterations)|(Usage|Calls?|Token|Cost)Limit")),
    ("timeout", re.compile(r"Time[dD]?[oO]ut|DeadlineExceeded")),
)


@lru_cache(256)
def ending_of(exception_type_name: str) -> End:
    name = exception_type_name.rpartition(".")[2]
    return next((end for end, pattern in _ENDINGS if pattern.search(name)), "error")


def ending_of_error(error: BaseException | None) -> End:
    """How a turn or a tool call ended, given the exception that it raised, if any."""
    if error is None:
        return "completed"
    if isinstance(error, GeneratorExit | KeyboardInterrupt | SystemExit):
        return "cancelled"
    # Task groups wrap whatever stopped them.
    members = getattr(error, "exceptions", None)
    if isinstance(members, tuple) and members and all(isinstance(member, BaseException) for member in members):
        ends = {ending_of_error(member) for member in members}
        return ends.pop() if len(ends) == 1 else "error"
    return next((end for kind in type(error).__mro__ if (end := ending_of(kind.__name__)) != "error"), "error")
