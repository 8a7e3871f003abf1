"""Results whose meaning depends on the tool: "declined" is a failure from `charge_card`, but not from `decline_invite`.

A shape returns one of these classes, and `resolve` turns it into a plain `CallResult` once the result is decoded.
"""

from typing import Final

from otel_effects._classify.lexicon.words import name_words, word_set
from otel_effects._classify.results import errors
from otel_effects._classify.results.declines import is_declined
from otel_effects._classify.results.reports import DONE, NO_MATCH, UNRECOGNISED, declined, failed
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import CallResult

CANCELLED: Final = ("cancelled", "canceled")
# How the words in the name of such a tool start, also in other languages.
_REFUSING: Final = ("rechaz", "recus", "rejeit", "rejet", "ablehn", "rifiut", "weiger", "deneg")
_UNDOING: Final = ("cancel", "annul", "anul", "storn", "desmarc", "abort", "rollback", "revert", "undo", "interrupt")
_UNDOING_WORDS: Final = word_set("stop kill halt terminate roll restore reset discard void")
_STATEMENTS: Final = word_set("sql psql mysql sqlite query statement ddl migration migrations migrate bash shell")
_DEFINING: Final = word_set("create alter drop add rename truncate")
_DEFINED: Final = word_set("table index view schema column database constraint trigger")


class Refusal(CallResult):
    """A failure that rests on a word such as "declined", which is a success for a tool whose job is to decline."""

    __slots__ = ()


class Undoing(CallResult):
    """A failure that rests on "cancelled" or "rolled back", which is a success for a tool whose job is to undo."""

    __slots__ = ()


class ZeroRows(CallResult):
    """A driver's count of no rows, which a statement such as `CREATE TABLE` also gives when it works."""

    __slots__ = ()


ZERO_ROWS: Final = ZeroRows(*NO_MATCH)


def refusal(text: str) -> CallResult:
    return declined(text) if is_declined(text) else Refusal(*errors.declined_in(text) or failed(text))


def cancellation(text: str) -> CallResult:
    """The call was cut off at some point, so the write is in doubt, unless the user kept it from starting."""
    if is_declined(text):
        return declined(text)
    return Undoing(*errors.declined_in(text) or errors.with_reason("cancelled", text))


def rollback(text: str) -> CallResult:
    """The tool gave up the write, and kept none of it."""
    return declined(text) if is_declined(text) else Undoing(*failed(text))


def resolve(report: CallResult, tool: str) -> CallResult:
    profile = tool_profile(tool)
    if isinstance(report, Refusal) and (profile.refuses or any(w.startswith(_REFUSING) for w in name_words(tool))):
        return DONE
    if isinstance(report, Undoing):
        if undoes(tool):
            return DONE
        # "Cancelled" may be how `delete_booking` succeeds, or a tool whose name does not say what it does.
        if report.status == "unknown" and (profile.purpose != "write" or profile.undoes or profile.refuses):
            return UNRECOGNISED
    if isinstance(report, ZeroRows) and _may_define(tool):
        return UNRECOGNISED
    return CallResult(*report)


def undoes(tool: str) -> bool:
    """Whether the tool's name says that it cancels something or rolls it back."""
    return any(word in _UNDOING_WORDS or word.startswith(_UNDOING) for word in name_words(tool))


def _may_define(tool: str) -> bool:
    """Whether the tool may run a statement that changes the schema and not the rows."""
    words = set(name_words(tool))
    is_about_schema = words & _DEFINING and words & _DEFINED and not words & {"row", "rows", "record", "records"}
    return bool(is_about_schema or words & _STATEMENTS)
