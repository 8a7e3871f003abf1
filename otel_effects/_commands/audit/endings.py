"""Which field says how runs ended, and which of its values is the ordinary way."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from otel_effects._commands.audit.fields import FieldNames, Row, folded, words
from otel_effects._commands.audit.values import as_text, value_of
from otel_effects._common.errors import InputError
from otel_effects._common.terminal import printable

MAX_GROUPS = 100

# The most telling first: `status` and `result` often say something else.
_NAMES = tuple(
    map(
        folded,
        (
            *("end", "ending", "end_reason", "stop_reason", "finish_reason", "finish_reasons", "termination"),
            *("outcome", "conclusion", "status", "stop", "state", "result"),
            *("ended", "finish", "exit", "reason", "exit_code", "return_code", "status_code"),
            *("success", "succeeded", "passed"),
        ),
    )
)
# Folded names such as `stopped_by`, `exit_kind` and `how_it_ended`. They rank with `termination`.
_ENDED = "(?:end(?:ed|ing)?|stop(?:ped)?|finish(?:ed)?|terminat(?:ed|ion)|exit|halt(?:ed)?|done)"
_HOW_IT_ENDED = re.compile(rf"(?:how|why)(?:it)?{_ENDED}|{_ENDED}(?:reason|cause|kind|type|by|how|state|status)")
_LAST_WORDS = ("end", "ending", "outcome", "status", "state", "reason")
# A `state` may be Ohio. These give way to a field whose values tell of endings.
_VAGUE = ("state", "result", "reason")
_SUCCESS_VALUES = (
    *("completed", "complete", "success", "succeeded", "successful", "ok", "done", "finished", "normal", "passed"),
    *("pass", "stop", "endturn", "submitted", "resolved", "finalanswer", "0", "200", "true"),
)
_FAILURE_VALUES = (
    *("error", "errored", "failed", "failure", "fail", "crashed", "timeout", "timedout", "cancelled", "canceled"),
    *("aborted", "killed", "budget", "length", "maxtokens", "maxsteps", "maxturns", "truncated", "abandoned"),
)
# Any field may hold these, so they are no sign that it tells of endings.
_BARE_VALUES = {"0", "200", "true"}
_LIMITS = ("limit", "ceiling", "cap", "max", "exceeded", "exhausted", "cut")
_TIMESTAMP = re.compile(r"\d+[-/.:]\d+|\d+ \w+ \d{4}")
_MAX_CODE = 999
# With more values than this, a `result` is free text.
_MAX_KINDS = 25


def names_an_ending(name: str) -> bool:
    """Not so `success` or `stop`, which are as often a run's value as a field's name."""
    return _rank(name) is not None and folded(name) not in _SUCCESS_VALUES


def describes_ending(name: str, groups: Iterable[str]) -> bool:
    """As `exit_code`, `is_success` and `hit_budget` do."""
    telling = {*_SUCCESS_VALUES, *_FAILURE_VALUES, *map(folded, groups)}
    return names_an_ending(name) or not telling.isdisjoint([*words(name), folded(name)])


def baseline_group(runs: Mapping[str, int]) -> str:
    """The group that others are held against: one with a name such as `completed`, or else the largest."""
    return max(runs, key=lambda group: (folded(group) in _SUCCESS_VALUES, not _is_failure(group), runs[group]))


def ending_fields(table: str, fields: FieldNames, sample: Sequence[Row]) -> list[str]:
    """The fields that could say how runs ended, the likeliest first."""
    ranked = []
    for field in fields:
        texts = Counter(as_text(cell) for row in sample if (cell := row.get(field)) is not None)
        if len(texts) > MAX_GROUPS:
            continue
        texts = Counter({text: runs for text, runs in texts.items() if value_of(text) is not None})
        rank, is_telling = _rank(field), _look_like_endings(texts)
        kinds = len(set(map(folded, texts)))
        if is_telling or (rank is not None and 0 < kinds <= _MAX_KINDS and not any(map(_is_measure, texts))):
            is_vague = _last_part(field) in _VAGUE and not is_telling
            ranked.append((kinds < 2, is_vague, len(_NAMES) + 1 if rank is None else rank, field.count("."), field))
    if not ranked:
        raise InputError(
            f"{table}: no field says how runs ended, as end, status or stop_reason would; "
            f"choose one with --by from {fields.listed()}"
        )
    return [field for *_, field in sorted(ranked)]


def too_many_groups(by: str) -> InputError:
    return InputError(
        f"'{printable(by, 80)}' has more than {MAX_GROUPS} different values; "
        "give --by a field with a few, such as how runs ended"
    )


def _is_failure(group: str) -> bool:
    return any(word in _FAILURE_VALUES or word in _LIMITS for word in (folded(group), *words(group)))


def _rank(name: str) -> int | None:
    last = _last_part(name)
    if last in _NAMES:
        return _NAMES.index(last)
    if _HOW_IT_ENDED.fullmatch(last):
        return _NAMES.index("termination")
    return len(_NAMES) if any(word in _LAST_WORDS for word in words(name)[-1:]) else None


def _last_part(name: str) -> str:
    return folded(name).rpartition(".")[2]


def _look_like_endings(texts: Counter[str]) -> bool:
    """Whether most runs, or most values, are like `done` and `token_ceiling`. Models named `max` are not enough."""
    ordinary = {text for text in texts if folded(text) in _SUCCESS_VALUES and folded(text) not in _BARE_VALUES}
    telling = ordinary | {text for text in texts if _is_failure(text)}
    is_plain = bool(ordinary) or sum(folded(text) in _FAILURE_VALUES for text in telling) > 1
    is_most = 2 * sum(texts[text] for text in telling) > texts.total() or 2 * len(telling) > len(texts)
    return is_plain and is_most and len(set(map(folded, telling))) > 1


def _is_measure(text: str) -> bool:
    """As in an `end` that is a time."""
    return bool(_TIMESTAMP.match(text)) or (text.isdecimal() and float(text) > _MAX_CODE)
