"""Makes a step's name and arguments from an API's own, for requests and GraphQL alike."""

from collections.abc import Mapping
from itertools import islice
from typing import Final

from otel_effects._classify.lexicon import verbs
from otel_effects._classify.lexicon.words import name_words
from otel_effects._classify.patterns import lazy
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import Step

_MAX_ARGUMENTS: Final = 12
_MAX_VALUE: Final = 200
_SUREST_VERBS_FIRST: Final = (verbs.WRITE_VERBS | {"update"}, verbs.LIKELY_WRITE_VERBS, verbs.VAGUE_VERBS)
_WRAPPERS: Final = ("input", "data", "fields", "attributes", "properties")
_SECRET = lazy(r"(?i)token|secret|passw|pwd|credential|signature|authoriz|api.?key|(?:access|private).?key|cookie|jwt")


def write_named(name: str, why: str, arguments: Mapping[str, str] | None) -> Step:
    """The write that an API's own name for it stands for, with the verb first: `issueCreate` is `create_issue`."""
    words = list(name_words(name))
    verb = next((word for known in _SUREST_VERBS_FIRST for word in words if word in known), None)
    verb = verb or next((word for word in words if word in verbs.NOUN_VERBS), "submit")
    if verb in words:
        words.remove(verb)
    idempotent = None
    profile = tool_profile(name := "_".join([verb, *words]))
    if profile.sure_effect and not (profile.adds_harmlessly or verb == "submit"):
        idempotent = profile.sure_effect == "sets"
    return Step("write", name, why, arguments or None, idempotent)


def plain_arguments(fields: Mapping[str, object], depth: int = 2) -> dict[str, str]:
    """A request's first few values as short text, without credentials. Those of a wrapper such as `input` count too."""
    found: dict[str, str] = {}
    for key, value in islice(fields.items(), _MAX_ARGUMENTS):
        if not isinstance(key, str) or _SECRET().search(key, 0, _MAX_VALUE) or len(found) >= _MAX_ARGUMENTS:
            continue
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if isinstance(value, str):
            found[key[:_MAX_VALUE]] = value[:_MAX_VALUE]
        elif isinstance(value, (int, float)) and abs(value) < 1e30:
            found[key[:_MAX_VALUE]] = str(value).lower()
        elif depth and isinstance(value, Mapping):
            # In {"id": 7, "assignee": {"id": 2}} the inner id is not the target's.
            is_wrapper = key in _WRAPPERS or (len(fields) == 1 and "id" not in value)
            for inner, text in plain_arguments(value, depth - 1).items():
                found.setdefault(inner if is_wrapper else f"{key[:_MAX_VALUE]}_{inner}", text)
    return found
