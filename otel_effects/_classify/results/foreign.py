"""Decodes a sentence in a language other than English. It finds only plain failures, and no evidence of success."""

from typing import Final

from otel_effects._classify.patterns import lazy
from otel_effects._classify.results import errors
from otel_effects._classify.results.foreign_phrases import ALL_CLEAR, APOLOGY, WRITTEN, phrases_of
from otel_effects._classify.results.reports import UNRECOGNISED
from otel_effects._model.evidence import CallResult

# A failure is told at once. Further in, the same words belong to a document that the tool wrote or fetched.
_OPENING: Final = 120
_MAX_MESSAGE: Final = 400
_MAX_LABEL: Final = 30

_FAILURE = lazy(*phrases_of("error", "timeout", "connection", "server_error"))
_ALL_CLEAR = lazy(*ALL_CLEAR)
_WRITTEN = lazy(*WRITTEN)
# An apology, or the thing that failed, as in "Pedido 7: ...".
_LEAD_IN = lazy(rf"(?:{APOLOGY})\W{{0,3}}", r"(?:\w{1,20} )?[\w#-]{0,20}\d ?: ")
_NEW_CLAUSE = lazy(r"[.,;] |[。，；、]")


def from_foreign_prose(text: str, opening: str) -> CallResult | None:
    """`opening` is the start of `text` in lower case, without its quotations."""
    if opening.isascii() and (not opening or opening.startswith("the ") or " the " in opening):
        return None  # most results are English, and the search is slow
    opening = opening.partition("\n")[0].lstrip("*#>[⚠️ ").replace("**", "")
    if not _FAILURE().search(opening, 0, _OPENING + 1):
        return None
    opening = _ALL_CLEAR().sub("_", opening)
    failure = _FAILURE().search(opening)
    # What follows "created" is the content that was written.
    if failure is None or failure.start() > _OPENING or _WRITTEN().search(opening, 0, failure.start()):
        return None
    is_label = failure.start() == 0 and ":" in opening[:_MAX_LABEL].replace("：", ":")
    if len(text) > _MAX_MESSAGE and not is_label:
        return None
    # After another clause it may be advice, and before "a new one was created" it may have been made good.
    after = _NEW_CLAUSE().search(opening, failure.end())
    if _has_own_clause(opening[: failure.start()]) or (after and _WRITTEN().search(opening, after.end())):
        return UNRECOGNISED
    return errors.from_text(text)


def _has_own_clause(before: str) -> bool:
    lead_in = _LEAD_IN().match(before)
    rest = before[lead_in.end() :] if lead_in else before
    return ":" in rest or _NEW_CLAUSE().search(rest) is not None
