"""The drill's way in. Nothing sets it in normal use."""

from __future__ import annotations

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
    # `@act` makes the call, and deals with its failure in the harness's place.
    acting: bool = False


def _refuse(body: InterceptedWrite) -> NoReturn:
    """A process that a drill started, and could not hook, must not write behind its back."""
    raise PermissionError(
        f"{body.tool} was blocked: the drill could not hook this process. Add `import otel_effects.drill` at its top."
    )


# What it returns or raises is taken for the tool's own result.
interceptor: Callable[[InterceptedWrite], Any] | None = (
    _refuse if os.path.isfile(os.environ.get(PLAN_VARIABLE, "")) else None
)
