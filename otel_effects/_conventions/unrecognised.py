"""Tells a model or tool call in a convention that we do not know from an ordinary span, by its attributes' names.

Such a span cannot be read, but a turn that has one may have made a call that we missed.
"""

import re
from collections.abc import Collection

from otel_effects._model.span import Span

# Only what describes one call. Ids of agents, sessions and conversations are often copied onto every span.
_SIGN = re.compile(
    r"(?:^|[._])(?:"
    r"tool(?:[._]?call)?[._]?(?:name|input|output|args|arguments|parameters|result)|tool[._]?calls?"
    r"|(?:llm|ai|genai)[._](?:\w{1,20}\.)?(?:model|messages|prompts?|completions?|choices)"
    r"|(?:prompt|completion)[._]tokens"
    r")(?![a-z])",
    re.IGNORECASE,
)
# A span with one of these that was not read is of a kind that needs no reading, such as an embedding or a hand-off.
_KNOWN_KINDS = frozenset({"gen_ai.operation.name", "openinference.span.kind", "ai.operationId"})
_MAX_KEY_LENGTH = 200
_MAX_REMEMBERED = 10_000

# Nearly every span has only keys that have been seen before.
_ordinary_keys: set[str] = set()
_has_only_ordinary_keys = _ordinary_keys.issuperset


def is_unrecognised(span: Span) -> bool:
    """Whether a span that no convention has read seems to be a call to a model or a tool."""
    return has_agent_keys(span.attributes) and _KNOWN_KINDS.isdisjoint(span.attributes) and not span.is_server


def has_agent_keys(keys: Collection[str]) -> bool:
    """Whether any of these attribute names suggests a call to a model or a tool. Any thread may ask."""
    if _has_only_ordinary_keys(keys):
        return False
    for key in keys:
        if key not in _ordinary_keys and len(key) <= _MAX_KEY_LENGTH:
            if _SIGN.search(key):
                return True
            if len(_ordinary_keys) >= _MAX_REMEMBERED:
                _ordinary_keys.clear()
            _ordinary_keys.add(key)
    return False
