"""A call's arguments by name, and their digests, which tell targets apart on spans without showing them."""

import dataclasses
import inspect
import json
from collections.abc import Callable, Mapping
from hashlib import blake2s
from typing import Any

MAX_DIGESTS = 32

# What frameworks hand a tool beside the model's arguments. These differ from call to call, and name no target.
_FRAMEWORK_NAMES = frozenset({"self", "cls", "tool_call_id", "run_manager", "callbacks"})
_FRAMEWORK_TYPES = frozenset({"RunContext", "RunContextWrapper", "ToolContext", "ToolRuntime", "Runtime", "Context"})
_SCALARS = frozenset({str, int, float, bool})
_quoted = json.encoder.encode_basestring_ascii


class Parameters:
    """Maps a call's arguments to parameter names, defaults included. Faster than `Signature.bind`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            listed = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):
            listed = list(inspect.signature(lambda *args, **kwargs: None).parameters.values())
        self.positional = [p.name for p in listed if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        self.names = [p.name for p in listed if p.kind is not p.VAR_KEYWORD]
        self.takes_any = any(p.kind is p.VAR_KEYWORD for p in listed)
        self._rest = next((p.name for p in listed if p.kind is p.VAR_POSITIONAL), "args")
        self._defaults = {p.name: p.default for p in listed if p.default is not p.empty}

    def bind(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        named = dict(zip(self.positional, args, strict=False))
        if len(args) > len(self.positional):
            named[self._rest] = args[len(self.positional) :]
        named.update(kwargs)
        for name, default in self._defaults.items():
            named.setdefault(name, default)
        return named


def model_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that the model chose. A lone dataclass or Pydantic model gives its fields, as in tool schemas."""
    chosen = {
        name: value
        for name, value in arguments.items()
        if name not in _FRAMEWORK_NAMES and type(value).__name__ not in _FRAMEWORK_TYPES
    }
    if len(chosen) == 1:
        [only] = chosen.values()
        if type(only) not in _SCALARS and (dataclasses.is_dataclass(only) or hasattr(only, "model_dump")):
            return dict(getattr(only, "__dict__", chosen))
    return chosen


def digests(arguments: Mapping[str, Any], salt: bytes) -> str:
    """Return a JSON object of argument names to salted digests. A small dict of fields gets a digest for each field."""
    members: list[str] = []
    for name, value in arguments.items():
        if value is None:
            continue
        if len(members) == MAX_DIGESTS:
            members.append(f'"other":{_digest(list(arguments.items())[MAX_DIGESTS:], salt)}')
            break
        if type(value) is dict and len(value) <= MAX_DIGESTS and all(_is_field_name(key) for key in value):
            digest = "{" + ",".join(f"{_quoted(key)}:{_digest(value[key], salt)}" for key in sorted(value)) + "}"
        else:
            digest = _digest(value, salt)
        members.append(f"{_quoted(str(name))}:{digest}")
    return "{" + ",".join(members) + "}"


def _is_field_name(key: object) -> bool:
    return isinstance(key, str) and key.isidentifier() and len(key) <= 40


def _digest(value: object, salt: bytes) -> str:
    data = value if isinstance(value, bytes) else str(value).encode("utf-8", "surrogatepass")
    # The digit in the prefix makes each digest look like an id, so `corrects` never takes two for one target.
    return f'"h1{blake2s(data, digest_size=5, key=salt).hexdigest()}"'
