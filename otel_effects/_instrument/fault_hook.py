"""The hook through which `otel-effects drill` intercepts decorated writes. It is unset outside a drill."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn

# Names a file that exists only while a drill's run does.
PLAN_VARIABLE = "OTEL_EFFECTS_DRILL_PLAN"


class InterceptedWrite(NamedTuple):
    """One call of a decorated write, about to be made inside its span."""

    tool: str
    arguments: Mapping[str, Any]
    # Makes the real call. If `is_async`, it returns an awaitable, and so must the interceptor.
    run: Callable[[], Any]
    is_async: bool
    # `@act` makes the call, and handles a failure itself.
    acting: bool = False


# Called in place of each decorated write. What it returns or raises stands for the tool's own result.
interceptor: Callable[[InterceptedWrite], Any] | None = None


def block_if_unhooked() -> None:
    """Refuse all writes in a process that a drill started but could not hook. Call it when a tool is declared."""
    global interceptor
    if interceptor is None and os.path.isfile(os.environ.get(PLAN_VARIABLE, "")):
        interceptor = _refuse


def _refuse(write: InterceptedWrite) -> NoReturn:
    raise PermissionError(
        f"{write.tool} was blocked: the drill could not hook this process. Add `import otel_effects.drill` at its top."
    )
