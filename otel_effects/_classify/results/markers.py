"""Recognises the markers, such as `[REDACTED]`, that scrubbers and instrumentations leave in place of content."""

from otel_effects._classify.patterns import any_of, lazy

_MAX_MARKER = 200
_HIDDEN = any_of(
    "redacted scrubbed filtered masked hidden omitted sanitized sanitised censored truncated suppressed withheld "
    "not~captured not~recorded not~specified not~serializable"
)
_WHAT = any_of("content value data output result text pii secret sensitive")
_MARKER = lazy(
    rf"[\[<(_*]{{1,4}} ?(?:{_WHAT}[ _-])?{_HIDDEN}(?:[ :_-][^\[\]<>]{{0,160}})?[\]>)_*]{{1,4}}",
    r"redacted|scrubbed|\*{3,}|█{3,}",
)


def is_redacted(text: str) -> bool:
    """Whether the whole text is a marker that stands for content that was left out."""
    if len(text) > _MAX_MARKER:
        return False
    text = text.strip().strip("\"'")
    return text[:1] in "[<(_*█rRsS" and _MARKER().fullmatch(text.lower()) is not None
