"""Folds the attempts at one operation into one action."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from otel_effects._classify.lexicon.words import name_words
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import Action, Call

# A retry follows its failure closely. Looking no further back keeps the fold linear.
_OPEN_FAILURES = 8
_VALUE_LENGTH = 2000

_VALUE_WORD = re.compile(r"[^\W_]+")

_ID_WORDS = frozenset(
    {"id", "ids", "uuid", "guid", "key", "number", "ref", "arn", "sku", "slug", "uri", "url", "input"}
)
_PLACE_WORDS = frozenset({"path", "file", "filename", "filepath"})
_ADDRESSEE_WORDS = frozenset({"to", "recipient", "recipients", "channel", "payee", "destination", "iban"})
_LABEL_WORDS = frozenset({"name", "title", "subject", "email", "username"})
_PARTY_WORDS = frozenset(
    {"user", "employee", "customer", "account", "member", "patient", "service", "host", "repo", "branch", "table"}
    | {"ticket", "issue", "order", "invoice", "deployment", "pod", "instance", "bucket", "device", "symbol", "flag"}
)
# These say how a write is made, so a retry may change them.
_MEANS_WORDS = frozenset(
    {"payment", "card", "idempotency", "request", "token", "force", "retry", "timeout", "reason", "version", "etag"}
    | {"confirm", "revision", "sha"}
)
_FIELD_NAMERS = frozenset({"field", "attribute", "property", "column", "setting"})

_Role = Literal["id", "label", "means", "field_name", "field"]


class _Aim(NamedTuple):
    """What a call set out to do: to which thing, in which fields, with which values."""

    target: tuple[tuple[str, str], ...]
    fields: frozenset[str]
    values: Mapping[str, str]


class _Operation:
    __slots__ = ("aim", "attempts", "succeeded")

    def __init__(self, aim: _Aim | None) -> None:
        self.aim = aim
        self.attempts: list[Call] = []
        self.succeeded = False


class _ToolHistory:
    """The operations of one tool so far, indexed by each way in which a later call can join one."""

    def __init__(self, tool: str) -> None:
        self._adds = tool_profile(tool).effect == "adds"
        self._by_values: dict[object, _Operation] = {}
        self._by_target: dict[object, _Operation] = {}
        self._failures: deque[_Operation] = deque(maxlen=_OPEN_FAILURES)

    def place(self, call: Call) -> _Operation:
        aim = None if call.arguments is None else _aim_of(call.arguments)
        values = None if aim is None else frozenset(aim.values.items())
        targets = self._targets(call, aim)
        operation = self._by_values.get(values) or self._same_target(targets) or self._retried(call, aim)
        if operation is None:
            operation = _Operation(aim)
            if not _succeeded(call):
                self._failures.appendleft(operation)
        operation.aim = aim
        operation.succeeded |= _succeeded(call)
        if values is not None:
            self._by_values[values] = operation
        for target in targets:
            self._by_target[target] = operation
        return operation

    def _targets(self, call: Call, aim: _Aim | None) -> list[object]:
        fields = aim and aim.fields
        targets: list[object] = [(call.report.resource_id, fields)] if call.report.resource_id else []
        if aim and aim.target:
            targets.append((aim.target, fields))
        return targets

    def _same_target(self, targets: list[object]) -> _Operation | None:
        # Two messages to one address are two operations, so for a tool that adds only `_retried` can tell.
        for target in targets:
            if (operation := self._by_target.get(target)) and (not self._adds or operation.aim is None):
                return operation
        return None

    def _retried(self, call: Call, aim: _Aim | None) -> _Operation | None:
        best, best_likeness = None, -1
        for failure in self._failures:
            if failure.succeeded:
                continue
            if aim is None or failure.aim is None:
                before, now = failure.attempts[-1].report.resource_id, call.report.resource_id
                if not (before and now and before != now):
                    return failure
            elif _corrects(failure.aim, aim, self._adds):
                likeness = sum(aim.values.get(key) == value for key, value in failure.aim.values.items())
                if likeness > best_likeness:
                    best, best_likeness = failure, likeness
        return best


def fold(writes: Sequence[Call]) -> list[Action]:
    """Group write calls, given in start order, into actions in the order of their first attempts."""
    if len(writes) == 1:
        return [Action(writes[0], (writes[0],))]
    operations: list[_Operation] = []
    by_id: dict[str, _Operation] = {}
    by_tool: dict[str, list[Call]] = {}
    for call in writes:
        by_tool.setdefault(call.tool, []).append(call)
    histories = {tool: _ToolHistory(tool) for tool, calls in by_tool.items() if len(calls) > 1}
    for call in writes:
        if call.operation_id:
            operation = by_id.setdefault(call.operation_id, _Operation(None))
        elif history := histories.get(call.tool):
            operation = history.place(call)
        else:
            operation = _Operation(None)
        if not operation.attempts:
            operations.append(operation)
        operation.attempts.append(call)
    return [Action(_deciding(operation.attempts), tuple(operation.attempts)) for operation in operations]


def _succeeded(call: Call) -> bool:
    return call.report.status == "done" or (call.probe is not None and call.probe.status == "done")


def _deciding(attempts: list[Call]) -> Call:
    # The last success decides, so a write that a later one replaced is never taken for lost.
    for call in reversed(attempts):
        if _succeeded(call):
            return call
    for call in reversed(attempts):
        if call.report.status == "unknown":
            return call
    return attempts[-1]


def _corrects(failed: _Aim, retry: _Aim, adds: bool) -> bool:
    """Whether `retry` is `failed` again with an argument mended, and not a write to something else."""
    if not adds and failed.fields and retry.fields and failed.fields.isdisjoint(retry.fields):
        same_values = {failed.values.get(key) for key in failed.fields} & {
            retry.values.get(key) for key in retry.fields
        }
        if not same_values:
            return False
    return all(
        key not in retry.values or _same_thing(value, retry.values[key]) for key, value in failed.target if value
    )


def _same_thing(wrong: str, right: str) -> bool:
    """Whether two values of one identifying argument may be two tries at naming one thing."""
    if wrong == right:
        return True
    wrong_words, right_words = (_name_parts(value) for value in (wrong, right))
    if wrong_words <= right_words or right_words <= wrong_words:
        return True
    # A description or a placeholder where an id or an address was wanted.
    return _shape(wrong) != _shape(right) or (_shape(right) == "id" and abs(len(wrong) - len(right)) >= 3)


def _name_parts(value: str) -> set[str]:
    local_parts = " ".join(part.partition("@")[0] for part in value.lower().split())
    return {word.lstrip("0") for word in _VALUE_WORD.findall(local_parts)}


def _shape(value: str) -> str:
    if "@" in value:
        return "address"
    return "id" if " " not in value and any(map(str.isdigit, value)) else "words"


def _aim_of(arguments: Mapping[str, Any]) -> _Aim:
    values = {str(key): text_of(value) for key, value in arguments.items() if value is not None}
    ids, labels, fields = [], [], set()
    for key, text in values.items():
        role = _role_of(key)
        if role == "id":
            ids.append((key, text))
        elif role == "label":
            labels.append((key, text))
        elif role == "field_name":
            fields.add(f"={text}")
        elif role == "field":
            nested = arguments.get(key)
            fields.update(map(str, nested) if isinstance(nested, dict) else (key,))
    if named := {field for field in fields if field.startswith("=")}:
        fields = named
    elif ids:
        fields.update(key for key, _ in labels)
    return _Aim(tuple(sorted(ids or labels)), frozenset(fields), values)


def text_of(value: object) -> str:
    """An argument as text of bounded length, which differs where the arguments do."""
    try:
        text = value if isinstance(value, str) else str(value)
    except (RecursionError, ValueError):
        return f"<{id(value)}>"
    return text if len(text) <= _VALUE_LENGTH else f"{text[:_VALUE_LENGTH]} {hash(text)}"


@lru_cache(maxsize=1024)
def _role_of(key: str) -> _Role:
    words = [word for word in name_words(key) if word.isalpha()] or [""]
    if not _MEANS_WORDS.isdisjoint(words) and words[0] not in ("pull", "merge", "leave"):
        return "means"
    if words[0] in _FIELD_NAMERS and words[-1] != "value":
        return "field_name"
    if words[0] in ("new", "assigned", "assignee", "owner") or words[-1] == "by":
        return "field"
    if words[-1] in _ID_WORDS or words[-1] in _PLACE_WORDS or words[0] in _ADDRESSEE_WORDS:
        return "id"
    if len(words) == 1 and words[0] in _PARTY_WORDS:
        return "id"
    return "label" if words[-1] in _LABEL_WORDS else "field"
