"""Print what programs can call: every public signature, and each command's flags. It works on any release."""

from __future__ import annotations

import importlib
import inspect
import json
import pkgutil
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import otel_effects


def public_modules() -> Iterator[str]:
    yield "otel_effects"
    for module in pkgutil.walk_packages(otel_effects.__path__, "otel_effects."):
        if "._" not in module.name:
            yield module.name


def public_objects() -> Iterator[tuple[str, Any]]:
    """Each name in a public module's `__all__`, and what its classes define themselves."""
    for module in map(importlib.import_module, public_modules()):
        for name in getattr(module, "__all__", ()):
            yield f"{module.__name__}.{name}", (value := getattr(module, name))
            for member in vars(value) if inspect.isclass(value) else ():
                if not member.startswith("_"):
                    yield f"{module.__name__}.{name}.{member}", getattr(value, member)


def parameters(value: Any) -> list[str] | None:
    """Such as `path`, `*name` for one that is keyword-only, and `name=3` with its default."""
    if not (inspect.isfunction(value) or (inspect.isclass(value) and not issubclass(value, Exception))):
        return None
    return [
        "*" * (each.kind in (each.KEYWORD_ONLY, each.VAR_POSITIONAL))
        + "**" * (each.kind is each.VAR_KEYWORD)
        + each.name
        + ("" if each.default is each.empty else "=" + re.sub(r" at 0x\w+", "", repr(each.default)))
        for each in inspect.signature(value).parameters.values()
    ]


def usage(*command: str) -> str:
    return subprocess.check_output([sys.executable, "-m", "otel_effects", *command, "--help"], text=True)


def interface() -> dict[str, Any]:
    commands = re.findall(r"^    (\w+)", usage(), re.M)
    return {
        "names": {name: parameters(value) for name, value in public_objects()},
        "flags": {each: sorted(set(re.findall(r"(?:^  |, )(--?[a-z][\w-]*)", usage(each), re.M))) for each in commands},
    }


if __name__ == "__main__":
    print(json.dumps(interface(), indent=1))
