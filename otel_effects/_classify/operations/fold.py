"""Groups a turn's writes into actions: the attempts at one operation make one action."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from otel_effects._classify.operations.arguments import Intent, intent_of
from otel_effects._classify.operations.sameness import corrects, same_request
from otel_effects._classify.tools import tool_profile
from otel_effects._model.evidence import Action, Call

# A retry follows its failure closely. Looking no further back keeps the fold linear.
_MAX_OPEN_FAILURES = 8


def fold_own_writes(calls: Iterable[Call]) -> list[Action]:
    """Group the agent's own writes among a turn's calls into actions."""
    return fold([call for call in calls if call.purpose == "write" and not call.harness])


def fold(writes: Sequence[Call]) -> list[Action]:
    """Group write calls, given in start order, into actions in the order of their first attempts."""
    if len(writes) < 2:
        return [Action(writes[0], (writes[0],))] if writes else []
    by_id: dict[str, _Operation] = {}
    by_tool = {tool: _ToolOperations(tool) for tool, calls in Counter(call.act for call in writes).items() if calls > 1}
    operations: list[_Operation] = []
    for call in writes:
        if call.operation_id:
            operation = by_id.setdefault(call.operation_id, _Operation())
        else:
            operation = by_tool[call.act].place(call) if call.act in by_tool else _Operation()
        if not operation.attempts:
            operations.append(operation)
        operation.attempts.append(call)
    return [Action(_deciding_attempt(operation.attempts), tuple(operation.attempts)) for operation in operations]


def would_fold(earlier: Call, later: Call) -> bool:
    """Whether `later` would count as another attempt at `earlier`, going by the result of `earlier`, not its probe."""
    if earlier.operation_id and later.operation_id:
        return earlier.operation_id == later.operation_id
    return len(fold([Call(later.tool, "write", earlier.report, arguments=earlier.arguments), later])) == 1


def retried_call(call: Call, recent: Sequence[Call]) -> Call | None:
    """The call in `recent` that `call` retries: a call in doubt that it repeats, or a failed call that it corrects."""
    same_tool = [other for other in recent if other.tool == call.tool]
    others = [other for other in same_tool if other is not call]
    for other in others:
        in_doubt = other.report.status == "unknown" and other.report.error is not None
        if in_doubt and not _succeeded(other) and same_request(other, call):
            return other
    return _corrected_call(call, same_tool) if any(map(_failed, others)) else None


def _corrected_call(call: Call, writes: Sequence[Call]) -> Call | None:
    """The first attempt of the action that `call` ends, if every attempt before `call` failed."""
    for action in fold(writes):
        *earlier, last = action.attempts
        if last is call and earlier and all(map(_failed, earlier)):
            return earlier[0]
    return None


@dataclass(slots=True)
class _Operation:
    attempts: list[Call] = field(default_factory=list)
    # The intent of the latest attempt. None if the arguments were not captured.
    intent: Intent | None = None
    succeeded: bool = False


class _ToolOperations:
    """One tool's operations so far, indexed by values, target and failure so that a later call can find its own."""

    def __init__(self, tool: str) -> None:
        profile = tool_profile(tool)
        self._adds, self._only_sets = profile.effect == "adds", profile.sure_effect == "sets"
        self._by_values: dict[object, _Operation] = {}
        self._by_target: dict[object, _Operation] = {}
        self._failures: deque[_Operation] = deque(maxlen=_MAX_OPEN_FAILURES)

    def place(self, call: Call) -> _Operation:
        """The operation that the call is an attempt at, which may be a new one."""
        intent = None if call.arguments is None else intent_of(call.arguments)
        values = None if intent is None else frozenset(intent.values.items())
        targets = _targets(call, intent)
        operation = self._by_values.get(values) or self._replaced_by(call, targets) or self._retried_by(call, intent)
        if operation is None:
            operation = _Operation()
            if not _succeeded(call):
                self._failures.appendleft(operation)
        operation.intent = intent
        operation.succeeded |= _succeeded(call)
        if values is not None:
            self._by_values[values] = operation
        self._by_target.update(dict.fromkeys(targets, operation))
        return operation

    def _replaced_by(self, call: Call, targets: list[object]) -> _Operation | None:
        """The earlier operation that this call overwrites: the same fields of the same target, with other values."""
        for operation in filter(None, map(self._by_target.get, targets)):
            # Two payments to one account are two operations. Where the name does not say whether the tool adds, an
            # earlier success must not hide this call's failure.
            hides_failure = not self._only_sets and operation.succeeded and not _succeeded(call)
            if operation.intent is None or not (self._adds or hides_failure):
                return operation
        return None

    def _retried_by(self, call: Call, intent: Intent | None) -> _Operation | None:
        """The failed operation that this call most closely repeats."""
        best, most_shared = None, -1
        for failure in self._failures:
            if failure.succeeded or (self._adds and _was_lost_unnoticed(failure.attempts[-1], call)):
                continue
            if intent is None or failure.intent is None:
                before, now = failure.attempts[-1].report.resource_id, call.report.resource_id
                if not (before and now and before != now):
                    return failure
            elif corrects(failure.intent, intent, adds=self._adds):
                shared = len(intent.values.items() & failure.intent.values.items())
                if shared > most_shared:
                    best, most_shared = failure, shared
        return best


def _targets(call: Call, intent: Intent | None) -> list[object]:
    """The keys under which a write to the same fields of the same thing would be found."""
    named = (call.report.resource_id, intent and intent.target)
    return [(target, intent and intent.fields) for target in named if target]


def _was_lost_unnoticed(earlier: Call, later: Call) -> bool:
    """Whether a probe found `earlier` lost, and `later` asks for something else: no error gave it a mistake to mend."""
    is_lost = earlier.probe is not None and earlier.probe.status == "not_done"
    return is_lost and earlier.report.error is None and not _failed(earlier) and not same_request(earlier, later)


def _failed(call: Call) -> bool:
    return call.report.status == "not_done"


def _succeeded(call: Call) -> bool:
    return call.report.status == "done" or (call.probe is not None and call.probe.status == "done")


def _deciding_attempt(attempts: list[Call]) -> Call:
    """The attempt that decides an action: the last success, else the last in doubt, else the last of all."""
    # Taking the last success means that a write which a later one replaced is never judged lost.
    succeeded = [call for call in attempts if _succeeded(call)]
    return (succeeded or [call for call in attempts if call.report.status == "unknown"] or attempts)[-1]
