"""Tells a failure from a result that only echoes what the call set, as "rejected" does after `status="rejected"`."""

from collections.abc import Mapping
from enum import Enum
from itertools import islice
from typing import Any, Final

from otel_effects._classify.lexicon.words import name_words, word_set
from otel_effects._classify.operations.arguments import kind_of, text_of
from otel_effects._classify.results import parse_loosely
from otel_effects._classify.results.fields import SUCCESS_FLAGS, normalised
from otel_effects._classify.results.foreign_phrases import ENGLISH_KEYS
from otel_effects._classify.results.reports import DONE, MAX_TEXT, NOT_APPLIED, UNRECOGNISED
from otel_effects._model.evidence import CallResult

_STATES: Final = word_set("status state decision outcome conclusion result resolution verdict")
# `expected_status` is a condition of the write, and not what it sets.
_CONDITIONS: Final = word_set("old from current previous prior expected if where filter")
_CANCELLING: Final = word_set("cancel cancelled canceled abort aborted stop interrupt interrupted")
_MAX_FIELDS: Final = 100


def allow_for_echo(report: CallResult, arguments: Mapping[str, Any] | None, returned: object) -> CallResult:
    """Return the report, or what it should be if its failure is only a value that the call was given."""
    if not arguments or (report.error is None and report != NOT_APPLIED):
        return report
    given = _given(arguments)
    if _was_asked_to_cancel(report, given):
        return DONE
    state, _, detail = map(str.strip, (report.error or "").lower().partition(":"))
    asked = _states_set_by(given)
    if not asked or state == "error":
        return report
    fields = _fields_of(returned)
    if any(fields.get(flag) is False for flag in SUCCESS_FLAGS):
        return report
    if report == NOT_APPLIED:
        return DONE if len(fields) == 1 and str(*fields.values()).lower() in asked else report
    if state not in asked:
        return report
    # "Failed: permission denied" may be the job's new state or this call's own failure.
    may_be_own = state.startswith("fail") or report.status == "unknown"
    return UNRECOGNISED if may_be_own and detail and detail not in given.values() else DONE


def _was_asked_to_cancel(report: CallResult, given: dict[str, str]) -> bool:
    """Whether "cancelled" answers an argument such as `action="cancel"` or `cancelled=True`."""
    state = (report.error or "").lower().partition(":")[0]
    asked = (name.lower() if text == "true" else text for name, text in given.items())
    return state in _CANCELLING and not _CANCELLING.isdisjoint(asked)


def _given(arguments: Mapping[str, Any]) -> dict[str, str]:
    """The plain values that the call was given, in lower case. These include the fields of a dict such as `changes`."""
    values = dict(arguments)
    for name, value in arguments.items():
        if isinstance(value, dict) and _CONDITIONS.isdisjoint(name_words(str(name))):
            values = dict(islice(value.items(), _MAX_FIELDS)) | values
        elif isinstance(value, str) and kind_of(name).role == "field_name" and "value" in arguments:
            values[value[:_MAX_FIELDS]] = arguments["value"]
    plain = {str(name): value.value if isinstance(value, Enum) else value for name, value in values.items()}
    return {name: text_of(value).lower() for name, value in plain.items() if isinstance(value, str | int)}


def _states_set_by(given: dict[str, str]) -> set[str]:
    """The states that the arguments set, worded as the decoder words a failure."""
    states = {text for name, text in given.items() if _is_state(name)}
    return states | {f"{normalised(name)} is false" for name, text in given.items() if text == "false"}


def _is_state(name: str) -> bool:
    words = name_words(name)
    return bool(words) and ENGLISH_KEYS.get(words[-1], words[-1]) in _STATES and _CONDITIONS.isdisjoint(words)


def _fields_of(returned: object) -> dict[Any, Any]:
    value = parse_loosely(returned[:MAX_TEXT]) if isinstance(returned, str) else returned
    return value if isinstance(value, dict) else {}
