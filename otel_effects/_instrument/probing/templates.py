"""`{name}` placeholders in a URL or a path. `str.format` would also reach into attributes and items."""

from __future__ import annotations

import enum
import re
from collections.abc import Callable, Mapping
from typing import Any

from otel_effects._common import validation
from otel_effects._instrument.probing.binding import BlindError

_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")


def placeholders(setting: str, template: str) -> list[str]:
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
            # Its text would name nothing, and a 404 for that would pass for absence.
            raise BlindError("no_target", f"{name} is not a single value")
        return escape(name, str(value.value if isinstance(value, enum.Enum) else value))

    return _PLACEHOLDER.sub(replacement, template)
