"""Judges a recorded turn again, under today's settings and by today's rules."""

from dataclasses import replace

from otel_effects._classify.calls import FROM_SPANS, MAX_LOOK_UP, classify_call
from otel_effects._common.settings import Settings
from otel_effects._model.evidence import Call
from otel_effects._model.span import ToolCallRecord
from otel_effects._model.verdict import Verdict
from otel_effects._pipeline.decide import decide


def judge_again(recorded: Verdict, settings: Settings) -> Verdict:
    """What only the spans could show stays as recorded: tags, probes, spans' errors and the requests beneath a tool."""
    turn = replace(
        recorded.turn,
        calls=[_classified_again(call, settings) for call in recorded.turn.calls],
        earlier=[_classified_again(call, settings) for call in recorded.turn.earlier],
        unread=recorded.reasons[0] if recorded.basis is None and recorded.reasons else None,
        read_backs=None,
    )
    # A structured claim is `prose` if the user's own reader made it.
    return decide(turn, settings, recorded.basis or "structured")


def _classified_again(call: Call, settings: Settings) -> Call:
    if call.why == "tagged":
        return replace(call, critical=call.critical or settings.critical.match(call.tool))
    # The text of a span's error is not told apart from that of a result, so only a call with none is decoded again.
    error = None if call.is_from_result else call.report.error
    record = ToolCallRecord(
        call.tool, call.call_id, call.arguments or call.looked_up, call.result, error, call.description
    )
    new = classify_call(record, settings, probed=call.probe is not None)
    has_cut_input = call.arguments is None and len(call.looked_up or "") >= MAX_LOOK_UP
    if (call.why in FROM_SPANS or has_cut_input) and not settings.declared(call.tool):
        return replace(call, critical=call.critical or new.critical)
    is_decoded = call.is_from_result or (call.purpose == "read") != (new.purpose == "read")
    return replace(
        call,
        purpose=new.purpose,
        why=new.why,
        report=new.report if is_decoded else call.report,
        arguments=new.arguments,
        looked_up=new.looked_up,
        steps=new.steps,
        critical=call.critical or new.critical,
    )
