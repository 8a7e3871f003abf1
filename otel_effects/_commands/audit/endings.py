"""Guess which field says how runs ended, and which of its values means a normal end."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from otel_effects._commands.audit.normalising import FieldNames, Row, as_text, folded, value_of, words
from otel_effects._common.errors import InputError

MAX_GROUPS = 100

# Field names, the most reliable first: `status` and `result` often mean something else.
_SPELLED_NAMES = (
    *("end", "ending", "end_reason", "stop_reason", "finish_reason", "finish_reasons", "termination"),
    *("outcome", "conclusion", "status", "stop", "state", "result"),
    *("ended", "finish", "exit", "reason", "exit_code", "return_code", "status_code", "success", "succeeded", "passed"),
)
_NAMES = tuple(map(folded, _SPELLED_NAMES))
# Folded names such as `stopped_by`, `exit_kind` and `how_it_ended`. They rank with `termination`.
_ENDED = "(?:end(?:ed|ing)?|stop(?:ped)?|finish(?:ed)?|terminat(?:ed|ion)|exit|halt(?:ed)?|done)"
_HOW_IT_ENDED = re.compile(rf"(?:how|why)(?:it)?{_ENDED}|{_ENDED}(?:reason|cause|kind|type|by|how|state|status)")
_LAST_WORDS = ("end", "ending", "outcome", "status", "state", "reason")
# A `state` may be Ohio, so these rank below any field whose values look like endings.
_VAGUE = ("state", "result", "reason")
_SUCCESS_VALUES = (
    *("completed", "complete", "success", "succeeded", "successful", "ok", "done", "finished", "normal", "passed"),
    *("pass", "stop", "endturn", "submitted", "resolved", "finalanswer", "0", "200", "true"),
)
_FAILURE_VALUES = (
    *("error", "errored", "failed", "failure", "fail", "crashed", "timeout", "timedout", "cancelled", "canceled"),
    *("aborted", "killed", "budget", "length", "maxtokens", "maxsteps", "maxturns", "truncated", "abandoned"),
)
# Any field may hold these, so they are no sign of an ending.
_BARE_VALUES = {"0", "200", "true"}
_LIMITS = ("limit", "ceiling", "cap", "max", "exceeded", "exhausted", "cut")
_TIMESTAMP = re.compile(r"\d+[-/.:]\d+|\d+ \w+ \d{4}")
_MAX_CODE = 999
# With more values than this, a `result` is free text.
_MAX_KINDS = 25


def names_an_ending(name: str) -> bool:
    """Whether a field name suggests how a run ended. `success` and `stop` do not count, as they are often values."""
    return _rank(name) is not None and folded(name) not in _SUCCESS_VALUES


def describes_ending(name: str, groups: Iterable[str]) -> bool:
    """Whether a field is about the ending in any way, such as `exit_code`, `is_success` or `hit_budget`."""
    endings = {*_SUCCESS_VALUES, *_FAILURE_VALUES, *map(folded, groups)}
    return names_an_ending(name) or not endings.isdisjoint([*words(name), folded(name)])


def baseline_group(runs: Mapping[str, int]) -> str:
    """The group that others are compared with: one with a name such as `completed`, or else the largest."""
    return max(runs, key=lambda group: (folded(group) in _SUCCESS_VALUES, not _is_failure(group), runs[group]))


def ending_fields(table: str, fields: FieldNames, sample: Sequence[Row]) -> list[str]:
    """The fields that could say how runs ended, the likeliest first."""
    ranked = []
    for field in fields:
        texts = Counter(as_text(cell) for row in sample if (cell := row.get(field)) is not None)
        if len(texts) > MAX_GROUPS:
            continue
        texts = Counter({text: runs for text, runs in texts.items() if value_of(text) is not None})
        rank, has_endings = _rank(field), _look_like_endings(texts)
        kinds = len(set(map(folded, texts)))
        if has_endings or (rank is not None and 0 < kinds <= _MAX_KINDS and not any(map(_is_measure, texts))):
            is_vague = _last_part(field) in _VAGUE and not has_endings
            ranked.append((kinds < 2, is_vague, len(_NAMES) + 1 if rank is None else rank, field.count("."), field))
    if not ranked:
        raise InputError(
            f"{table}: no field says how runs ended, as end, status or stop_reason would; "
            f"choose one with --by from {fields.listed()}"
        )
    return [field for *_, field in sorted(ranked)]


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
    """Whether a field's values are mostly endings, such as `done` or `token_ceiling`, with at least two kinds."""
    successes = {text for text in texts if folded(text) in _SUCCESS_VALUES and folded(text) not in _BARE_VALUES}
    endings = successes | {text for text in texts if _is_failure(text)}
    is_plain = bool(successes) or sum(folded(text) in _FAILURE_VALUES for text in endings) > 1
    is_most = 2 * sum(texts[text] for text in endings) > texts.total() or 2 * len(endings) > len(texts)
    return is_plain and is_most and len(set(map(folded, endings))) > 1


def _is_measure(text: str) -> bool:
    """Whether a value is a timestamp or a large number, and so cannot be a kind of ending."""
    return bool(_TIMESTAMP.match(text)) or (text.isdecimal() and float(text) > _MAX_CODE)
