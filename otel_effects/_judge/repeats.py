"""Finds `duplicate_write` and `unsafe_retry`, which show among a turn's calls whatever the agent claimed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from otel_effects._classify.operations.arguments import idempotency_key_of, values_of
from otel_effects._classify.operations.sameness import same_arguments, same_request, same_target
from otel_effects._classify.results.reports import is_success
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import Action, Call
from otel_effects._model.vocabulary import FindingKind

# A repeat follows closely. Looking no further back keeps a long turn linear.
_LOOK_BACK = 8
_SEARCHED_LENGTH = 2000
_NOTHING_NEW = re.compile(r"\balready\b|\bexists\b|\bduplicate\b|\breplayed\b", re.IGNORECASE)


def attempt_faults(actions: Sequence[Action], calls: Sequence[Call]) -> list[tuple[FindingKind, Call]]:
    """Return (kind, call) for each duplicate write or unsafe retry, once per kind and action. `calls` has reads too."""
    found: dict[tuple[FindingKind, Call], Call] = {}
    action_of: dict[Call, Call] = {}
    for action in actions:
        deciding, attempts = action.call, action.attempts
        action_of.update(dict.fromkeys(attempts, deciding))
        if _made_two_resources(attempts):
            found["duplicate_write", deciding] = deciding
    if len(action_of) > 1 and len({call.act for call in action_of}) < len(action_of):
        for kind, call in _repeats(calls, action_of):
            found.setdefault((kind, action_of[call]), call)
    return [(kind, call) for (kind, _), call in found.items()]


def _made_two_resources(attempts: Sequence[Call]) -> bool:
    """Whether a probe counted several matching resources, or attempts at one operation returned different ids."""
    resources: dict[str, str] = {}
    for call in attempts:
        if call.probe is not None and (call.probe.matches or 0) > 1:
            return True
        if len(attempts) > 1 and (resource := call.report.resource_id) and _took_effect(call):
            # Attempts that were folded on a guess may be two operations, so only an id or a key makes them one.
            operation = call.operation_id or idempotency_key_of(call.arguments)
            if operation and resources.setdefault(operation, resource) != resource:
                return True
    return False


def _repeats(calls: Sequence[Call], action_of: Mapping[Call, Call]) -> Iterator[tuple[FindingKind, Call]]:
    """Yield (kind, call) for each write that duplicates or unsafely retries an earlier call of the same tool."""
    # Running counts, so that two equal counts mean "none in between". An opaque tool may have read or undone.
    reads = list(accumulate(call.purpose != "write" and call.report.status != "not_done" for call in calls))
    undoings = list(accumulate(map(_may_undo, calls)))
    in_doubt: dict[str, list[tuple[int, Call]]] = {}
    succeeded: dict[object, tuple[int, Call]] = {}
    for at, call in enumerate(calls):
        if call not in action_of or call.report.reason == "not_run":
            continue
        unresolved = in_doubt.setdefault(call.act, [])
        for then, earlier in unresolved[-_LOOK_BACK:]:
            if reads[then] == reads[at] and _is_blind_retry(earlier, call, action_of[earlier] is action_of[call]):
                yield "unsafe_retry", call
        if _left_in_doubt(call):
            unresolved.append((at, call))

        if call.idempotent and call.probe and call.probe.status != "unknown":
            # A harmless repeat that read the state back has done what a read tool would.
            unresolved.clear()
            if call.probe.status == "not_done":
                succeeded.pop(_request_key(call), None)
        elif _took_effect(call) and _harms_if_repeated(call) and (request := _request_key(call)):
            then, earlier = succeeded.get(request, (at, call))
            if earlier is not call and undoings[then] == undoings[at] and _is_second_effect(earlier, call):
                yield "duplicate_write", call
            succeeded[request] = at, call


def _request_key(call: Call) -> object:
    """A key that is equal for calls with exactly the same request. None without arguments or an operation id."""
    asked = call.operation_id or frozenset(values_of((call.whole or call).arguments).items())
    return (call.act, asked) if asked else None


def _is_second_effect(first: Call, second: Call) -> bool:
    # A late probe of the first call may have seen the second one's work.
    if not is_success(first.report) and not _was_read_back(first, second):
        return False
    if first.report.resource_id and second.report.resource_id:
        return first.report.resource_id != second.report.resource_id
    counted_one = second.probe is not None and second.probe.matches == 1
    # A probe that confirms a repeat may be looking at the first call's work.
    replayed = not is_success(second.report) or (
        second.result != first.result and _NOTHING_NEW.search((second.result or "")[:_SEARCHED_LENGTH])
    )
    return not (counted_one or replayed or idempotency_key_of(second.arguments))


def _is_blind_retry(first: Call, retry: Call, is_one_action: bool) -> bool:
    # Calls that overlap were asked for together, before either had an answer.
    if retry.start < first.end or _was_read_back(first, retry) or not _harms_if_repeated(retry):
        return False
    # A step's own arguments leave out much that may differ, such as the host.
    if first.whole and retry.whole and not same_arguments(first.whole, retry.whole):
        return False
    key = idempotency_key_of(first.arguments)
    if key and key == idempotency_key_of(retry.arguments):
        return False
    if first.report.error is None and first.report.reason == "empty_response":
        # Many tools never return anything, so the next message to the same address is most likely a new one.
        return same_request(first, retry) and (bool(retry.operation_id) or same_arguments(first, retry))
    if same_request(first, retry):
        return True
    if not first.arguments or not retry.arguments:
        return is_one_action and retry.idempotent is False
    # Reworded past recognition, or seen only as digests: a shared target is what makes it the same request.
    return is_one_action and same_target(first, retry)


def _left_in_doubt(call: Call) -> bool:
    """Whether the tool itself could not tell if it wrote. Pending, uncaptured and undecoded results do not count."""
    return call.report.status == "unknown" and call.report.reason not in ("not_captured", "unrecognised", "pending")


def _took_effect(call: Call) -> bool:
    seen = call.probe.status if call.probe else None
    return seen == "done" or (is_success(call.report) and seen != "not_done")


def _was_read_back(call: Call, retry: Call) -> bool:
    """Whether a probe of `call` had a definite answer before `retry` began."""
    probe = call.probe
    if probe is None or probe.status == "unknown":
        return False
    return probe.start + (probe.seconds or 0) * 1e9 <= retry.start or not retry.start


def _harms_if_repeated(call: Call) -> bool:
    if call.idempotent is not None:
        return not call.idempotent
    profile = tool_profile(call.act)
    if profile.effect == "adds":
        return call.critical or (profile.sure_effect == "adds" and not profile.adds_harmlessly)
    # A user who names the operation, or calls it critical, has said that it matters how often it runs.
    return bool(call.critical or call.operation_id) and profile.effect is None


def _may_undo(call: Call) -> bool:
    if (call.purpose == "read" and not call.step) or call.report.status == "not_done":
        return False
    return call.purpose == "opaque" or tool_profile(call.act).undoes
