"""Links the buffered model calls into loops."""

from collections.abc import Hashable, Iterator

from otel_effects._join.assemble.model_calls import asked_calls, current_calls, is_closing, merge_nested
from otel_effects._join.buffer.state import END_OF_TIME, JoinState
from otel_effects._model.span import RequestedCall, SpanRecord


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
        """The step that was given the results of this one's calls, or that tried again after it failed."""
        if is_closing(step):
            return None
        calls = asked_calls(step) or [past.call for past in current_calls(step)[-1:]]
        for call in reversed(calls):
            for key in self._index.between(("given", step.service, _link(call)), step.start + 1, END_OF_TIME):
                if (later := self._index.steps[key]) and self._preceding(later) is step:
                    return later
        return None

    def up_to(self, last: SpanRecord) -> list[SpanRecord]:
        """The steps of the loop that ends with `last`, in order."""
        steps = [last]
        while (earlier := self._preceding(steps[-1])) is not None:
            steps.append(earlier)
        return steps[::-1]

    def _preceding(self, step: SpanRecord) -> SpanRecord | None:
        history = step.history
        if history is None or history.is_cut:
            # Without the messages, only a shared trace links two steps.
            earlier = next(self._before(("model", step.key >> 64), step), None)
            return earlier if earlier and not is_closing(earlier) else None
        if not history.current_calls:
            return None
        # A span may have been lost, so an older call's step will do. A failed try at this step comes first.
        given = ("given", step.service, _link(history.current_calls[-1].call))
        failed = [one for one in self._before(given, step) if _is_failed_try(one, step)]
        for depth in reversed(range(len(history.current_calls))):
            asked = ("asked", step.service, _link(history.current_calls[depth].call))
            candidates = [
                one for one in self._before(asked, step) if len(current_calls(one)) <= depth or history.is_partial
            ]
            if candidates:
                best = max(candidates, key=lambda one: _closeness(one, step))
                return next((one for one in failed if one.start > best.start), best)
        return failed[0] if failed else None

    def _before(self, topic: Hashable, step: SpanRecord) -> Iterator[SpanRecord]:
        for key in self._index.before(topic, step.start):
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
        topics: list[Hashable] = [("model", step.key >> 64)]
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


def _request_of(step: SpanRecord) -> object:
    return step.history and (step.history.user_message, step.history.earlier_turns)


def _is_failed_try(earlier: SpanRecord, step: SpanRecord) -> bool:
    has_same_input = _request_of(earlier) == _request_of(step) and current_calls(earlier) == current_calls(step)
    return has_same_input and not (asked_calls(earlier) or is_closing(earlier))


def _closeness(earlier: SpanRecord, step: SpanRecord) -> tuple[object, ...]:
    """Ranks the steps that asked for a call with the same id. Most providers' ids are unique, but not all."""
    return (
        earlier.key >> 64 == step.key >> 64,
        _request_of(earlier) == _request_of(step),
        len(current_calls(earlier)),
        earlier.end <= step.start,
        earlier.start,
    )
