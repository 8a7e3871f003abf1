"""Links the buffered model calls into loops."""

from collections.abc import Hashable, Iterator
from itertools import islice, pairwise

from otel_effects._classify.tools import tool_profile
from otel_effects._join.assemble.model_calls import (
    asked_calls,
    current_calls,
    in_order,
    is_closing,
    may_hide_calls,
    merge_nested,
)
from otel_effects._join.buffer.loop_index import places_of
from otel_effects._join.buffer.state import END_OF_TIME, JoinState
from otel_effects._model.span import UNNAMED_TOOL, RequestedCall, SpanRecord

_MAX_CANDIDATES = 32
# In nanoseconds. With no id to link them, two steps that are further apart are taken for two requests.
_MAX_GAP = 120 * 10**9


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
                topics: list[Hashable] = [("call", place) for place in places_of(record)]
                index.add(record, [*topics, *(("called", record.service, name) for name in record.tool_names)])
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
        topics: list[Hashable] = [("given", step.service, _link(call)) for call in reversed(asked_calls(step))]
        if not topics:
            topics = [_input_topic(step), ("under way", step.service, _request_of(step))]
        for topic in (*topics, ("unlinked", step.key >> 64)):
            for key in self._index.between(topic, step.start, END_OF_TIME)[:_MAX_CANDIDATES]:
                if self._preceding(later := self._index.steps[key]) is step:
                    return later
        return None

    def may_be_followed(self, step: SpanRecord) -> bool:
        """Whether a later step that still waits was given a result with the id of one of this step's calls."""
        topics = [("given", step.service, _link(call)) for call in asked_calls(step)]
        later = (key for topic in topics for key in self._index.between(topic, step.start + 1, END_OF_TIME))
        return any(key in self._index.waiting for key in later)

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

    def follows_unanswered_write(self, first: SpanRecord) -> bool:
        """Whether a step just before this loop asked for a write, and no input shows its result.

        The application may have rewritten the messages, as a summary or with the result as the user's words.
        """
        topics = [("model", place) for place in places_of(first)] + [_opening_topic(first)]
        return any(
            first.start - step.end < _MAX_GAP
            and any(tool_profile(call.name).purpose == "write" for call in asked_calls(step))
            and self.following(step) is None
            for topic in topics
            for step in self._before(topic, first)
        )

    def _preceding(self, step: SpanRecord) -> SpanRecord | None:
        history = step.history
        if history is None or history.is_cut:
            return self._earlier_in_trace(step)
        # A try that failed had the same input. So has the span that some instrumentations make as a stream opens.
        tries = (one for one in self._before(_input_topic(step), step) if not (asked_calls(one) or _has_answered(one)))
        earlier_try = next((one for one in tries if step.start - one.end < _MAX_GAP), None)
        asker = self._asker(step) if history.current_calls else self._interrupted(step)
        if asker is None and _lacks_a_link(step):
            asker = self._earlier_in_trace(step)
        return max(filter(None, (earlier_try, asker)), key=in_order, default=None)

    def _asker(self, step: SpanRecord) -> SpanRecord | None:
        """The step that asked for the latest of the calls that this one was given, or else for an older one."""
        calls = current_calls(step)
        for count in reversed(range(len(calls))):
            call = calls[count].call
            # Among many loops that use one id, the step with just this input so far may not be one of the latest.
            exact = self._before(("asked", _input_topic(step, count), _link(call)), step) if _has_request(step) else ()
            found = list(exact) or list(self._before(("asked", step.service, _link(call)), step))
            if not found and call.name != UNNAMED_TOOL:
                # Where a reply was not recorded, its input is still the start of this one's.
                found = [one for one in self._before(_input_topic(step, count), step) if may_hide_calls(one)]
            if found:
                return max(found, key=lambda one: _closeness(one, step))
        return None

    def _interrupted(self, step: SpanRecord) -> SpanRecord | None:
        """The step whose results this one was given with a user's message after them, such as a reminder."""
        for call in _given(step):
            for one in self._before(("asked", step.service, _link(call)), step):
                # In another request, the message is the user's answer to a loop that had stopped.
                is_together = one.key >> 64 == step.key >> 64 or not (one.parent_key or step.parent_key)
                if is_together and step.start - one.end < _MAX_GAP and _opening_topic(one) == _opening_topic(step):
                    return one
        return None

    def _earlier_in_trace(self, step: SpanRecord) -> SpanRecord | None:
        earlier = next((one for one in self._before(("model", step.key >> 64), step) if one.scope == step.scope), None)
        return earlier if earlier and not is_closing(earlier) else None

    def _before(self, topic: Hashable, step: SpanRecord) -> Iterator[SpanRecord]:
        for key in islice(self._index.before(topic, step.start + 1), _MAX_CANDIDATES):
            earlier = self._index.steps[key]
            if in_order(earlier) < in_order(step) and not self._ancestry.above(self._buffer.records[key]).has_turn:
                yield earlier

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
        self._index.add(step, _topics_of(step))
        self._index.steps[step.key] = step
        return step


def _topics_of(step: SpanRecord) -> Iterator[Hashable]:
    service = step.service
    yield from (("model", place) for place in places_of(step))
    yield _input_topic(step)
    for call in _given(step):
        yield from (("given", service, _link(call)), ("under way", service, _request_of(step)))
    for call in asked_calls(step):
        yield "asked", _input_topic(step), _link(call)
        yield from (("asked", service, _link(call)), ("wanted", service, call.name), _opening_topic(step))
    if _lacks_a_link(step):
        yield "unlinked", step.key >> 64


def _given(step: SpanRecord) -> list[RequestedCall]:
    """The last call whose result the step was given, if the model has not answered since."""
    history = step.history
    if history is None:
        return []
    calls = history.current_calls or (history.earlier_calls if history.interrupts_calls else ())
    return [past.call for past in calls[-1:]]


def _lacks_a_link(step: SpanRecord) -> bool:
    """Whether only its trace may tie it to the step before. A result's id may be of another kind than its call's."""
    return step.history is None or step.history.is_cut or any(call.name == UNNAMED_TOOL for call in _given(step))


def _link(call: RequestedCall) -> str:
    """What ties the call in one step's reply to its result in a later step's input."""
    return call.call_id or call.name


def _has_request(step: SpanRecord) -> bool:
    return bool(step.history and step.history.user_message)


def _request_of(step: SpanRecord) -> Hashable:
    return step.history and (step.history.user_message, step.history.earlier_turns)


def _opening_topic(step: SpanRecord) -> Hashable:
    return "opening", step.service, (step.history and step.history.opening) or step.key


def _input_topic(step: SpanRecord, count: int | None = None) -> Hashable:
    """Stands for the step's input, or for that input as it was after `count` calls."""
    calls = current_calls(step)
    count = len(calls) if count is None else count
    return "input", step.service, step.scope, _request_of(step), count, count and _link(calls[count - 1].call)


def _has_answered(step: SpanRecord) -> bool:
    return is_closing(step) and (step.reply is not None or step.history is None)


def _closeness(earlier: SpanRecord, step: SpanRecord) -> tuple[object, ...]:
    """Ranks the steps that asked for a call with the same id. Most providers' ids are unique, but not all."""
    return (
        earlier.scope == step.scope,
        earlier.key >> 64 == step.key >> 64,
        _has_request(step) and _request_of(earlier) == _request_of(step),
        bool(step.task) and earlier.task == step.task,
        earlier.end <= step.start,
        earlier.start,
    )
