"""What a model call is to its turn: a step, the closing call, or a side call such as a title or a summary."""

from collections.abc import Sequence
from dataclasses import replace

from otel_effects._model.span import PastCall, RequestedCall, SpanRecord


def current_calls(model: SpanRecord) -> Sequence[PastCall]:
    """The calls that the model's input shows since the user's latest message."""
    return model.history.current_calls if model.history else ()


def in_order(step: SpanRecord) -> tuple[int, int, int]:
    """Sorts the steps of a loop. A stream may end after the next step, and a coarse clock gives equal starts."""
    return step.start, len(current_calls(step)), step.key


def asked_calls(model: SpanRecord) -> list[RequestedCall]:
    """The calls that the model asked the application to make, as far as they can be read."""
    return [call for call in model.reply.requested_calls if not call.hosted] if model.reply else []


def is_closing(model: SpanRecord) -> bool:
    """Whether the model is known to have answered without asking for a call."""
    if model.wants_calls or asked_calls(model):
        return False
    if model.ending is not None:
        return model.ending == "budget"
    return model.reply is not None or model.wants_calls is False


def may_hide_calls(model: SpanRecord) -> bool:
    """Whether the model may have asked for calls that cannot be read."""
    return not (asked_calls(model) or is_closing(model) or model.ending)


def has_tools(model: SpanRecord) -> bool:
    """Whether the model had tools to call, or is answering after calls that it made for this request."""
    if model.definitions is not None:
        return True
    history = model.history
    return bool(history and history.current_calls and not history.ends_with_reply)


def without_side_calls(models: list[SpanRecord]) -> list[SpanRecord]:
    """Leave out the tool-less calls that follow an agent's closing call. `models` are in order of their ends."""
    last = len(models) - 1
    while last >= 0 and not has_tools(models[last]):
        last -= 1
    if last in (-1, len(models) - 1) or not is_closing(models[last]):
        return models
    # Another agent's reply is its own, whether or not it has tools.
    run = _run_above(models[last])
    return [*models[: last + 1], *(model for model in models[last + 1 :] if _run_above(model) is not run)]


def _run_above(record: SpanRecord) -> SpanRecord | None:
    above = record.parent
    while above and above.role != "run":
        above = above.parent
    return above


def merge_nested(models: list[SpanRecord]) -> list[SpanRecord]:
    """Make one record of each model span and the last one inside it. `models` are linked, and come parents first.

    One call is described twice when a framework and a provider's SDK are both traced, or when its content is on logs.
    """
    innermost: dict[SpanRecord, SpanRecord] = {}
    merged: dict[SpanRecord, SpanRecord] = {}
    for model in reversed(models):
        inner = innermost.get(model)
        merged[model] = _merged(model, merged.pop(inner)) if inner else model
        outer = model.parent
        while outer and outer.role in ("plain", "client_call") and not (outer.effect or outer.tagged_turn):
            outer = outer.parent
        if outer and outer.role == "model":
            other = innermost.get(outer, model)
            innermost[outer] = max(model, other, key=lambda one: (one.end, one.key))
    return list(merged.values())


def _merged(outer: SpanRecord, inner: SpanRecord) -> SpanRecord:
    has_history = outer.history and not (outer.history.is_cut or outer.truncated)
    has_reply = outer.reply and len(outer.reply.requested_calls) >= len(
        inner.reply.requested_calls if inner.reply else ()
    )
    source = outer if has_history or not inner.history else inner
    history = source.history
    if history and any(one.history and one.history.is_partial for one in (outer, inner)):
        history = history._replace(is_partial=True)
    return replace(
        outer,
        history=history,
        truncated=source.truncated,
        reply=outer.reply if has_reply or not inner.reply else inner.reply,
        wants_calls=inner.wants_calls if outer.wants_calls is None else outer.wants_calls,
        is_reply_cut=outer.is_reply_cut or inner.is_reply_cut,
        definitions=inner.definitions if outer.definitions is None else outer.definitions,
        ending=outer.ending or (inner.ending if inner.ending == "budget" else None),
        agent=outer.agent or inner.agent,
        conversation=outer.conversation or inner.conversation,
    )
