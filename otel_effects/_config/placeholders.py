"""`{name}` in a probe stands for an argument of the call, and `{result.id}` for a part of its result."""

import re
from collections.abc import Iterator, Mapping

from otel_effects._config.variables import VARIABLE
from otel_effects._instrument.probing.spec import RESULT_NAMES

PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_][\w-]*(?:\.[\w-]+)*)\}")


def placeholders_in(template: object) -> list[str]:
    """The names in a text, or at any depth of a list or a mapping."""
    return list(dict.fromkeys(name for text in texts_in(template) for name in PLACEHOLDER.findall(text)))


def texts_in(template: object) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, Mapping | list):
        for part in template.values() if isinstance(template, Mapping) else template:
            yield from texts_in(part)


def is_from_result(name: str) -> bool:
    return name.partition(".")[0] in RESULT_NAMES


def has_stray_brace(text: str) -> bool:
    return not {"{", "}"}.isdisjoint(PLACEHOLDER.sub("", VARIABLE.sub("", text)))
