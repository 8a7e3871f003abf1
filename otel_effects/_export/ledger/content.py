"""Which of users' content a sink may write, and the hook that redacts it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, get_args

from otel_effects._classify.content import loaded
from otel_effects._classify.operations.arguments import is_digest
from otel_effects._common.validation import ON_A_THREAD, sync_function
from otel_effects._model.evidence import Call

ContentKind = Literal["text", "arguments", "results", "resource_ids"]
KINDS: tuple[ContentKind, ...] = get_args(ContentKind)
# Given the kind of content and one value. It returns what to write, or None to leave the value out.
Redact = Callable[[str, str], "str | None"]

MAX_CHARACTERS = 16_000
_MAX_DEPTH = 12
_MAX_ITEMS = 200


class ContentPolicy:
    def __init__(self, allowed: bool | Iterable[str] = False, redact: Redact | None = None) -> None:
        if isinstance(allowed, bool):
            allowed = KINDS if allowed else ()
        if not isinstance(allowed, Iterable):
            raise TypeError(f"content must be True, False or a list of {', '.join(KINDS)}, not {allowed!r}")
        listed = [allowed] if isinstance(allowed, str) else list(allowed)
        for kind in listed:
            if kind not in KINDS:
                raise ValueError(f"content may hold {', '.join(KINDS)}, and not {kind!r}")
        self.kinds = tuple(kind for kind in KINDS if kind in listed)
        self._redact: Redact | None = sync_function("redact", redact, ON_A_THREAD)

    def text(self, kind: ContentKind, value: str | None) -> str | None:
        """The value as it may be written: redacted and truncated, or None if its kind is not allowed."""
        if value is None or kind not in self.kinds:
            return None
        if self._redact is not None:
            # Redact before truncating: the hook would not recognise half of a secret.
            value = self._redact(kind, value)
            if not isinstance(value, str | None):
                raise TypeError(f"redact must return text or None, not {type(value).__name__}")
        return value and value[:MAX_CHARACTERS]

    def arguments(self, call: Call) -> Any:
        return self._data(arguments_of(call), 0) if "arguments" in self.kinds else None

    def looked_up(self, call: Call) -> str | None:
        """A read's arguments, unless the hook would change one, or cannot be shown each of them whole."""
        if call.looked_up is None or not {"arguments", "results"} <= set(self.kinds):
            return None
        is_untouched = self._redact is None or ((given := loaded(call.looked_up)) and self._data(given, 0) == given)
        return call.looked_up if is_untouched or call.looked_up in ("", "{}") else None

    def digests(self, call: Call) -> Any:
        return call.arguments if "arguments" in self.kinds and _has_only_digests(call) else None

    def _data(self, value: Any, depth: int) -> Any:
        if value is None or depth > _MAX_DEPTH:
            return None
        if isinstance(value, bool):
            return value
        if isinstance(value, Mapping):
            return {str(key): self._data(item, depth + 1) for key, item in list(value.items())[:_MAX_ITEMS]}
        if isinstance(value, list | tuple):
            return [self._data(item, depth + 1) for item in value[:_MAX_ITEMS]]
        # A card number can come as a number, so the hook sees those too.
        written = self.text("arguments", str(value))
        is_number = isinstance(value, int | float) and written not in ("nan", "inf", "-inf")
        return value if is_number and written == str(value) else written


NO_CONTENT = ContentPolicy()


def arguments_of(call: Call) -> Mapping[str, Any] | None:
    """The call's arguments, or None if nothing is known but the digests that `@effect` records."""
    return call.given if _has_only_digests(call) else call.arguments


def _has_only_digests(call: Call) -> bool:
    return call.why == "tagged" and bool(call.arguments) and _is_digest(call.arguments)


def _is_digest(value: Any, depth: int = 0) -> bool:
    if isinstance(value, Mapping) and depth < 2:
        return all(_is_digest(item, depth + 1) for item in value.values())
    return isinstance(value, str) and is_digest(value)
