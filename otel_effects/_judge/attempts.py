"""Faults that show among the attempts at an operation, whatever the agent claimed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import Action, Call
from otel_effects._model.vocabulary import FindingKind

# A repeat follows closely. Looking no further back keeps a long turn linear.
_LOOK_BACK = 8
_COMPARED_LENGTH = 2000

_TEXT_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"\d+")
_KEY_NAME = re.compile(r"idempoten|dedup|client_?(?:request_?)?token|^request_?id$", re.IGNORECASE)
_TARGET_NAME = re.compile(r"(?:^|_)(?:id|to|recipients?|channel|email|payee|phone|number)$|[a-z]Id$")
_NOTHING_NEW = re.compile(r"\balready\b|\bexists\b|\bduplicate\b|\breplayed\b", re.IGNORECASE)


def adds(tool: str) -> bool:
    return tool_profile(tool).effect == "adds"


def same_request(first: Call, second: Call) -> bool:
    """Whether two calls of one tool ask for the same thing, perhaps in other words."""
    if first.operation_id and second.operation_id:
        return first.operation_id == second.operation_id
    if not first.arguments or not second.arguments:
        return False
    one, other = _values(first.arguments), _values(second.arguments)
    differing = [(one.get(name, ""), other.get(name, "")) for name in one | other if one.get(name) != other.get(name)]
    if not all(" " in text for pair in differing for text in pair):
        return False
    # Texts with other numbers in them are about other things.
    if any(_other_numbers(*pair) for pair in differing):
        return False
    same_target = any(_TARGET_NAME.search(name) and other.get(name) == value for name, value in one.items())
    return not differing or _likeness(differing) >= (0.25 if same_target else 0.6)


def attempt_faults(actions: Sequence[Action], calls: Sequence[Call]) -> Iterator[tuple[FindingKind, Call]]:
    """Each `duplicate_write` and `unsafe_retry`, with the call at fault. `calls` holds the turn's reads too."""
    found: dict[tuple[FindingKind, Call], Call] = {}
    action_of: dict[Call, Call] = {}
    for deciding, attempts in actions:
        is_duplicate = len(attempts) > 1 and _two_resources(attempts)
        for call in attempts:
            action_of[call] = deciding
            is_duplicate = is_duplicate or (call.probe is not None and (call.probe.matches or 0) > 1)
        if is_duplicate:
            found["duplicate_write", deciding] = deciding

    if len({call.tool for call in action_of}) < len(action_of):
        for kind, call in _repeats(calls, action_of):
            found.setdefault((kind, action_of[call]), call)
    for (kind, _), call in found.items():
        yield kind, call


def _repeats(calls: Sequence[Call], action_of: Mapping[Call, Call]) -> Iterator[tuple[FindingKind, Call]]:
    # Running counts, so that "was there one in between" is a subtraction. An opaque tool may have been either.
    reads = list(accumulate(call.purpose != "write" and call.report.status != "not_done" for call in calls))
    undoings = list(accumulate(map(_may_undo, calls)))
    in_doubt: dict[str, list[tuple[int, Call]]] = {}
    succeeded: dict[object, tuple[int, Call]] = {}
    for at, call in enumerate(calls):
        if call not in action_of or call.report.reason == "not_run":
            continue
        doubts = in_doubt.setdefault(call.tool, [])
        for then, earlier in doubts[-_LOOK_BACK:]:
            if reads[then] == reads[at] and _is_blind_retry(earlier, call, action_of[earlier] is action_of[call]):
                yield "unsafe_retry", call
        if _left_in_doubt(call):
            doubts.append((at, call))

        if call.idempotent and call.probe and call.probe.status != "unknown":
            # A harmless repeat that read the state back has done what a read tool would.
            doubts.clear()
            if call.probe.status == "not_done":
                succeeded.pop(_request_of(call), None)
        elif _took_effect(call) and _harms_if_repeated(call) and (request := _request_of(call))[1]:
            if request in succeeded:
                then, earlier = succeeded[request]
                if undoings[then] == undoings[at] and _is_second_effect(earlier, call):
                    yield "duplicate_write", call
            succeeded[request] = at, call


def _request_of(call: Call) -> tuple[str, object]:
    return call.tool, call.operation_id or frozenset(_values(call.arguments or {}).items())


def _two_resources(attempts: Sequence[Call]) -> bool:
    """Attempts that were folded on a guess may be two operations, so only an operation id or a key makes them one."""
    resources: dict[object, str] = {}
    for call in attempts:
        operation, resource = call.operation_id or _key_of(call), call.report.resource_id
        if operation and resource and _took_effect(call) and resources.setdefault(operation, resource) != resource:
            return True
    return False


def _is_second_effect(first: Call, second: Call) -> bool:
    # A late probe of the first call may have seen the second one's work.
    if first.report.status != "done" and not _read_back(first, second):
        return False
    if first.report.resource_id and second.report.resource_id:
        return first.report.resource_id != second.report.resource_id
    counted_one = second.probe is not None and second.probe.matches == 1
    # A probe that confirms a failed repeat may be looking at the first call's work.
    replayed = second.report.status != "done" or (
        second.result != first.result and _NOTHING_NEW.search((second.result or "")[:_COMPARED_LENGTH])
    )
    return not (counted_one or replayed or _key_of(second))


def _is_blind_retry(first: Call, retry: Call, folded: bool) -> bool:
    # Calls that overlap were asked for together, before either had an answer.
    if retry.start < first.end or _read_back(first, retry) or not _harms_if_repeated(retry):
        return False
    key = _key_of(first)
    if key and key == _key_of(retry):
        return False
    if first.report.error is None and first.report.reason == "empty_response":
        # Many tools never return anything, so the next message to the same address is most likely a new one.
        return same_request(first, retry) and (bool(retry.operation_id) or first.arguments == retry.arguments)
    if same_request(first, retry):
        return True
    if not first.arguments or not retry.arguments:
        return folded and retry.idempotent is False
    # Reworded past recognition, or seen only as digests: a shared target is what makes it the same request.
    one, other = _values(first.arguments), _values(retry.arguments)
    return folded and any(_TARGET_NAME.search(name) and other.get(name) == value for name, value in one.items())


def _left_in_doubt(call: Call) -> bool:
    """The tool itself could not tell. A result that we could not see or decode may have been plain to the agent."""
    return call.report.status == "unknown" and call.report.reason not in ("not_captured", "unrecognised", "pending")


def _took_effect(call: Call) -> bool:
    seen = call.probe.status if call.probe else None
    return seen == "done" or (call.report.status == "done" and seen != "not_done")


def _read_back(call: Call, retry: Call) -> bool:
    probe = call.probe
    if probe is None or probe.status == "unknown":
        return False
    return probe.start + (probe.seconds or 0) * 1e9 <= retry.start or not retry.start


def _harms_if_repeated(call: Call) -> bool:
    if call.idempotent is not None:
        return not call.idempotent
    profile = tool_profile(call.tool)
    if profile.effect == "adds":
        return call.critical or not profile.adds_harmlessly
    # A user who names the operation, or calls it critical, has said that it matters how often it runs.
    return bool(call.critical or call.operation_id) and profile.effect is None


def _may_undo(call: Call) -> bool:
    if call.purpose == "read" or call.report.status == "not_done":
        return False
    return call.purpose == "opaque" or tool_profile(call.tool).undoes


def _key_of(call: Call) -> str | None:
    for name, value in (call.arguments or {}).items():
        if _names_a_key(str(name)[:200]) and value:
            return str(value)
    return None


@lru_cache(maxsize=1024)
def _names_a_key(argument: str) -> bool:
    return _KEY_NAME.search(argument) is not None


def _values(arguments: Mapping[str, Any]) -> dict[str, str]:
    return {str(name): _text(value) for name, value in arguments.items() if value is not None}


def _text(value: object) -> str:
    """Only a text can be reworded, so nothing else is given a space."""
    try:
        return value if isinstance(value, str) else str(value).replace(" ", "\0")
    except (RecursionError, ValueError):
        return f"<{id(value)}>"


def _other_numbers(one: str, other: str) -> bool:
    first, second = (set(_NUMBER.findall(text[:_COMPARED_LENGTH])) for text in (one, other))
    return not (first <= second or second <= first)


def _likeness(pairs: Sequence[tuple[str, str]]) -> float:
    """The share of the shorter side's words that the other side has too."""
    first, second = (
        {word for text in side for word in _TEXT_WORD.findall(text[:_COMPARED_LENGTH].lower())}
        for side in zip(*pairs, strict=True)
    )
    return len(first & second) / max(1, min(len(first), len(second)))
