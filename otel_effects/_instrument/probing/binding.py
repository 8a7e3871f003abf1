"""Passes a write's values by name to a user's function, or into the `{name}` placeholders of a URL or a path."""

from __future__ import annotations

import enum
import functools
import inspect
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from otel_effects._common import validation

_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")

# What a read or an expectation may name beside the tool's arguments. The first three exist only after the write.
RESULT_NAMES = ("resource_id", "revision", "result")
EXTRAS = (*RESULT_NAMES, "operation_id", "before")
# The key of the value for a read's only parameter, when that parameter's name matches nothing.
TARGET = "<target>"


class BlindError(Exception):
    """The state could not be read. `detail` holds no content, so it may go on a span."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason
        self.detail = detail


def taking(names: Collection[str], function: Callable[..., Any]) -> Callable[..., Any]:
    """Give a function of `**values` a signature with just these keywords, for `Binding` to inspect."""
    parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in dict.fromkeys(names)]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return function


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
        self._target_parameter = (
            lone.name if lone and lone.kind is not lone.KEYWORD_ONLY and lone.name not in EXTRAS else None
        )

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
        """The values that the function would be given, by the names that they have in `values`."""
        names = [
            TARGET if p.name == self._target_parameter and p.name not in values else p.name for p in self._parameters
        ]
        return {name: values[name] for name in names if name in values}

    def bound(self, values: Mapping[str, Any]) -> Callable[[], Any]:
        args = []
        kwargs = {name: value for name, value in values.items() if name != TARGET} if self._takes_any else {}
        for name in EXTRAS if self._takes_any else ():
            kwargs.pop(name, None)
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


def placeholders(setting: str, template: str) -> list[str]:
    """The names in a template. `str.format` is not used, since it would also reach into attributes and items."""
    if set("{}") & set(_PLACEHOLDER.sub("", validation.name(setting, template))):
        raise ValueError(f"{setting} may have only plain placeholders such as {{id}}: {template!r}")
    return _PLACEHOLDER.findall(template)


def fill(template: str, values: Mapping[str, Any], escape: Callable[[str, str], str]) -> str:
    def replacement(match: re.Match[str]) -> str:
        name = match.group(1)
        value = values[name]
        if value is None:
            raise BlindError("no_target", f"no value for {name}")
        if isinstance(value, list | tuple | set | dict | bytes):
            # As text it would name no record, and the resulting 404 would look like an absent one.
            raise BlindError("no_target", f"{name} is not a single value")
        return escape(name, str(value.value if isinstance(value, enum.Enum) else value))

    return _PLACEHOLDER.sub(replacement, template)
