"""`Probe`: how to read a write back and what should be there, and how its functions get the write's values."""

import functools
import inspect
import traceback
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from types import CodeType
from typing import Any

from otel_effects._common import validation
from otel_effects._common.settings import environment, number_setting
from otel_effects._common.steps import is_async
from otel_effects._instrument.probing.compare import NOT_FOUND, Normalise

# A turn's verdict waits a minute for its probes.
MAX_BACKGROUND_SECONDS = 55.0
DEFAULT_TIMEOUT = 5.0

# What a read or an expectation may name beside the tool's arguments. The first three exist only after the write.
RESULT_NAMES = ("resource_id", "revision", "result")
EXTRAS = (*RESULT_NAMES, "operation_id", "before")
# The key of the value for a read's only parameter, when that parameter's name matches nothing.
TARGET = "<target>"


class Probe:
    """Reads the system of record after a write, and compares it with what the write intended.

    `read` returns the record, a list of records, or None if there is none. `expect` is a mapping of the intended
    fields, `probes.ABSENT`, `probes.ExactlyOne(...)` or a plain value, or a function that returns one of these. Both
    functions take, by name, any of the tool's arguments, `resource_id`, `revision`, `result` and `operation_id`.
    `expect` may also take `before`, the state before the write.

    `deadline` is how long a write may take to show: the probe polls for that long before it says `not_done`.
    `timeout` bounds one read, by default at 5 s. Only if it is given does a sync tool's inline read leave the tool's
    thread, so that it can be bounded too. `before` defaults to true, and to false in the background. `sample_rate`
    defaults to `OTEL_EFFECTS_PROBE_SAMPLE_RATE`, and then to 1.
    """

    sample_rate = 1.0
    # The background pool's limits. They are read with each probe, so that a bad value raises here and not in a tool.
    _max_threads = 4
    _max_queued = 1000
    # For an `expect` that is a value: the code and the globals of the function that gave it, unless a module did.
    _made_in: tuple[CodeType, Mapping[str, Any]] | None = None
    # Whether it was given to `with effect(...)`, whose `expect` may be built from the call's values.
    _is_of_block = False

    def __init__(
        self,
        read: Callable[..., Any],
        expect: object,
        *,
        normalise: Normalise | None = None,
        deadline: float = 0.0,
        timeout: float | None = None,
        background: bool = False,
        before: bool | None = None,
        sample_rate: float | None = None,
    ) -> None:
        self._read = Binding("read", read.fetch if isinstance(read, HttpRead) else read, takes_target=True)
        self._reads_async = is_async(read)
        if expect is None:
            raise TypeError('a probe needs expect, such as lambda priority: {"priority": priority}, or probes.ABSENT')
        if is_async(expect):
            raise TypeError("expect must not be async: do the reading in read")
        self._expect = Binding("expect", expect if callable(expect) else lambda: expect)
        if not callable(expect):
            self._made_in = _calling_function()
        if "before" in self._expect.names and before is False:
            raise ValueError("expect takes `before`, so the probe must read before the write")
        _check_normalise(normalise)
        validation.switches(background=background, before=before)
        self.normalise = normalise
        self.deadline = validation.seconds("deadline", deadline)
        self.timeout = DEFAULT_TIMEOUT if timeout is None else validation.seconds("timeout", timeout, zero=False)
        self._is_timed = timeout is not None
        if background and self.deadline + self.timeout > MAX_BACKGROUND_SECONDS:
            raise ValueError(
                f"a background probe's deadline and timeout must fit in {MAX_BACKGROUND_SECONDS:g} s: "
                "report a slower write as pending, and call settle() when it ends"
            )
        self.background = background
        self.before = not background if before is None else before
        if sample_rate is not None:
            self.sample_rate = checked_sample_rate("sample_rate", sample_rate)
        self._read_variables(has_sample_rate=sample_rate is not None)

    def _read_variables(self, *, has_sample_rate: bool) -> None:
        if not has_sample_rate:
            self.sample_rate = sample_rate_from_environment() or self.sample_rate
        self._max_threads = max(1, int(number_setting("probe_threads", None, self._max_threads)))
        self._max_queued = max(1, int(number_setting("probe_queue", None, self._max_queued)))

    def _check_against(self, tool: str, arguments: Collection[str]) -> None:
        self._read.check_against(tool, [*arguments, *(name for name in EXTRAS if name != "before")])
        self._expect.check_against(tool, [*arguments, *EXTRAS])


class ShorthandProbe(Probe):
    """The probe of `effect(read=..., expect=...)`. A bad environment variable's error is stored in `variable_error`.

    A decorator raises that error. A `with` block runs inside the user's tool, so it warns and uses the default.
    """

    variable_error: ValueError | None = None

    def _read_variables(self, *, has_sample_rate: bool) -> None:
        try:
            super()._read_variables(has_sample_rate=has_sample_rate)
        except ValueError as error:
            self.variable_error = error


def _check_normalise(normalise: Normalise | None) -> None:
    rules = normalise.values() if isinstance(normalise, Mapping) else () if normalise is None else (normalise,)
    if not all(map(callable, rules)):
        raise TypeError("normalise must be a function, or map field names to functions")
    for rule in rules:
        validation.sync_function("normalise", rule)


def _calling_function() -> tuple[CodeType, Mapping[str, Any]] | None:
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if not frame.f_globals.get("__name__", "").startswith("otel_effects."):
            return (frame.f_code, frame.f_globals) if frame.f_code.co_flags & inspect.CO_NEWLOCALS else None
    return None


def sample_rate_from_environment() -> float | None:
    text = environment("probe_sample_rate")
    return checked_sample_rate("OTEL_EFFECTS_PROBE_SAMPLE_RATE", text) if text else None


def checked_sample_rate(setting: str, value: float | str) -> float:
    with suppress(TypeError, ValueError):
        if 0 < float(value) <= 1:
            return float(value)
    raise ValueError(f"{setting} must be above 0 and at most 1, not {value!r}")


class HttpRead:
    """What `probes.http` returns. A call gives None for a 404. A probe uses `fetch`, which gives `NOT_FOUND`."""

    def __init__(self, fetch: Callable[..., Any]) -> None:
        self.fetch = fetch

    def __call__(self, **values: Any) -> Any:
        state = self.fetch(**values)
        return None if state is NOT_FOUND else state


class BlindError(Exception):
    """The state could not be read. `detail` holds no content, so it may go on a span."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason
        self.detail = detail


class Binding:
    """A user's function, to be called with whichever of the available values its parameters name."""

    def __init__(self, setting: str, function: Callable[..., Any], *, takes_target: bool = False) -> None:
        if not callable(function):
            raise TypeError(f"{setting} must be a function, not {function!r}")
        self._setting = setting
        self._function = function
        try:
            listed = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):  # some built-ins have no signature
            listed = list(inspect.signature(lambda key, /: None).parameters.values())
        self._takes_any = any(p.kind is p.VAR_KEYWORD for p in listed)
        self._parameters = [p for p in listed if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        self.names = frozenset(p.name for p in self._parameters)
        self._required = [p for p in self._parameters if p.default is p.empty]
        lone = self._required[0] if takes_target and len(self._required) == 1 else None
        is_target = lone and lone.kind is not lone.KEYWORD_ONLY and lone.name not in EXTRAS
        self._target_parameter = lone.name if lone and is_target else None

    def check_against(self, tool: str, offered: Collection[str]) -> None:
        for parameter in self._required:
            if parameter.name not in offered and parameter.name != self._target_parameter:
                raise TypeError(
                    f"{self._setting} takes {parameter.name!r}, which {tool} does not have. "
                    f"It may take: {', '.join(offered) or 'nothing'}"
                )

    def takes(self, name: str) -> bool:
        return self._takes_any or name in self.names

    def used(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the entries of `values` that the function's named parameters would receive."""
        names = [
            TARGET if p.name == self._target_parameter and p.name not in values else p.name for p in self._parameters
        ]
        return {name: values[name] for name in names if name in values}

    def bound(self, values: Mapping[str, Any]) -> Callable[[], Any]:
        args = []
        kwargs = {name: values[name] for name in values if name not in (TARGET, *EXTRAS)} if self._takes_any else {}
        for parameter in self._parameters:
            name = parameter.name
            source = TARGET if name == self._target_parameter and name not in values else name
            if source not in values:
                if parameter.default is parameter.empty:
                    raise BlindError("no_baseline" if name == "before" else "no_target", f"no value for {name}")
            elif parameter.kind is parameter.POSITIONAL_ONLY:
                args.append(values[source])
            else:
                kwargs[name] = values[source]
        return functools.partial(self._function, *args, **kwargs)
