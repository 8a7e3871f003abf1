"""Links the buffered model calls into loops."""

from collections.abc import Hashable, Iterator
from itertools import islice, pairwise

from otel_effects._join.assemble.model_calls import asked_calls, current_calls, is_closing, may_hide_calls, merge_nested
from otel_effects._join.buffer.state import END_OF_TIME, JoinState
from otel_effects._model.span import UNNAMED_TOOL, RequestedCall, SpanRecord

_MAX_CANDIDATES = 32
# In nanoseconds. The same input after a longer time is more likely another request.
_MAX_RETRY_GAP = 120 * 10**9


class Steps:
    """A step is the outermost span of a model call, merged with the model spans and log records inside it."""

    def __init__(self, state: JoinState) -> None:
        self._buffer, self._ancestry, self._index = state.buffer, state.ancestry, state.buffer.loop_index

    def step_of(self, model: SpanRecord) -> SpanRecord:
        self.update_index()
        outermost = self._outermost(model)
        return self._index.steps.get(outermost.key) or self._add_step(outermost)

    def update_index(self) -> None:
        index = self._index
        while index.unindexed:
            _, record = index.unindexed.popitem()
            if record.role == "model":
                self._add_step(self._outermost(record))
            elif record.tool_call or record.effect:
                index.add(record, _topics_of_call(record))
            else:
                index.add(record, [("turn", record.key >> 64)])

    def last_of(self, step: SpanRecord) -> SpanRecord:
        """The latest step of the loop that `step` is in."""
        while (following := self.following(step)) is not None:
            step = following
        return step

    def following(self, step: SpanRecord) -> SpanRecord | None:
        """The step that was given the results of this one's calls, or the same input again."""
        if _has_answered(step):
            return None
        topics = [("given", step.service, _link(call)) for call in reversed(asked_calls(step))]
        for topic in (*topics, _input_topic(step), _request_topic(step), ("model", step.key >> 64)):
            for key in self._index.between(topic, step.start + 1, END_OF_TIME)[:_MAX_CANDIDATES]:
                if self._preceding(later := self._index.steps[key]) is step:
                    return later
        return None

    def up_to(self, last: SpanRecord) -> list[SpanRecord]:
        """The steps of the loop that ends with `last`, in order."""
        steps = [last]
        while (earlier := self._preceding(steps[-1])) is not None:
            steps.append(earlier)
        return steps[::-1]

    def has_guessed_link(self, steps: list[SpanRecord]) -> bool:
        """Whether only a call's id ties two of these steps together, and another step used that id too."""
        for earlier, step in pairwise(steps):
            calls = current_calls(step)
            if calls and calls[-1].call.name == UNNAMED_TOOL and earlier.key >> 64 != step.key >> 64:
                askers = self._before(("asked", step.service, _link(calls[-1].call)), step)
                rivals = [one for one in askers if one.scope == step.scope and one not in steps]
                if any(not _has_request(step) or _request_of(one) == _request_of(step) for one in rivals):
                    return True
        return False

    def _preceding(self, step: SpanRecord) -> SpanRecord | None:
        history, calls = step.history, current_calls(step)
        if history is None or history.is_cut:
            return self._earlier_in_trace(step)
        # A try that failed had the same input. So has the span that some instrumentations make as a stream opens.
        tries = (one for one in self._before(_input_topic(step), step) if not (asked_calls(one) or _has_answered(one)))
        earlier_try = next((one for one in tries if step.start - one.end < _MAX_RETRY_GAP), None)
        asker = self._asker(step)
        if asker is None and calls and calls[-1].call.name == UNNAMED_TOOL:
            asker = self._earlier_in_trace(step)  # the ids of calls and results may be of different kinds
        return max(filter(None, (earlier_try, asker)), key=lambda one: one.start, default=None)

    def _asker(self, step: SpanRecord) -> SpanRecord | None:
        """The step that asked for the latest of the calls that this one was given. If its span is lost, an older one."""
        calls = current_calls(step)
        for count in reversed(range(len(calls))):
            call = calls[count].call
            found = list(self._before(("asked", step.service, _link(call)), step))
            if call.name != UNNAMED_TOOL:
                found = [one for one in found if len(current_calls(one)) <= count]
                # Where a reply was not recorded, its input is still the start of this one's.
                found = found or [one for one in self._before(_input_topic(step, count), step) if may_hide_calls(one)]
            if found:
                return max(found, key=lambda one: _closeness(one, step))
        return None

    def _earlier_in_trace(self, step: SpanRecord) -> SpanRecord | None:
        earlier = next((one for one in self._before(("model", step.key >> 64), step) if one.scope == step.scope), None)
        return earlier if earlier and not is_closing(earlier) else None

    def _before(self, topic: Hashable, step: SpanRecord) -> Iterator[SpanRecord]:
        for key in islice(self._index.before(topic, step.start), _MAX_CANDIDATES):
            if not self._ancestry.above(self._buffer.records[key]).has_turn:
                yield self._index.steps[key]

    def _outermost(self, model: SpanRecord) -> SpanRecord:
        for above in self._buffer.ancestors(model):
            if above.role == "model":
                model = above
            elif above.role not in ("plain", "client_call") or above.effect or above.opens_turn:
                break
        return model

    def _add_step(self, outermost: SpanRecord) -> SpanRecord:
        models = [record for record in self._buffer.link_tree(outermost) if record.role == "model"]
        for inner in models[1:]:
            self._index.unlist(inner.key)
        step = next(merged for merged in merge_nested(models) if merged.key == outermost.key)
        service = step.service
        topics: list[Hashable] = [("model", step.key >> 64), _request_topic(step), _input_topic(step)]
        topics += [("given", service, _link(past.call)) for past in current_calls(step)[-1:]]
        for call in asked_calls(step):
            topics += ("asked", service, _link(call)), ("wanted", service, call.name)
        self._index.add(step, topics)
        self._index.steps[step.key] = step
        return step


def _topics_of_call(span: SpanRecord) -> list[Hashable]:
    names = {span.tool_call and span.tool_call.name, span.effect and span.effect.tool} - {None}
    return [("call", span.key >> 64), *(("called", span.service, name) for name in names)]


def _link(call: RequestedCall) -> str:
    return call.call_id or call.name


def _has_request(step: SpanRecord) -> bool:
    return bool(step.history and step.history.user_message)


def _request_of(step: SpanRecord) -> Hashable:
    return step.history and (step.history.user_message, step.history.earlier_turns)


def _request_topic(step: SpanRecord) -> Hashable:
    return "request", step.service, _request_of(step)


def _input_topic(step: SpanRecord, count: int | None = None) -> Hashable:
    """Stands for the step's input, or for that input as it was after `count` calls."""
    calls = current_calls(step)
    count = len(calls) if count is None else count
    return "input", step.service, step.scope, _request_of(step), count, count and _link(calls[count - 1].call)


def _has_answered(step: SpanRecord) -> bool:
    return is_closing(step) and (step.reply is not None or step.history is None)


def _closeness(earlier: SpanRecord, step: SpanRecord) -> tuple[object, ...]:
    """Ranks the steps that asked for a call with the same id. Most providers' ids are unique, but not all."""
    has_request = _has_request(step)
    return (
        earlier.scope == step.scope,
        earlier.key >> 64 == step.key >> 64,
        has_request and _request_of(earlier) == _request_of(step),
        has_request and len(current_calls(earlier)),
        earlier.end <= step.start,
        earlier.start,
    )
