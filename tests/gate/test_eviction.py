"""Under a framework's own turn, a record that a cap has dropped must not make the gate refuse a true reply."""

import pytest

from otel_effects import Envelope, Gate, Probe, effect
from otel_effects._common.steps import run
from otel_effects._control.transcript import Transcript, TranscriptCall
from otel_effects._instrument import turn_state

REPLY = "I've updated ticket T-1."
WANTED = {"priority": "P1"}
TIMEOUT, LOCKED = Envelope("unknown", error="no answer", reason="timeout"), Envelope("not_done", error="it is locked")


def update(result, probe=None):
    effect("update_ticket", probe=probe)(lambda id: result)("T-1")
    return TranscriptCall("update_ticket", {"id": "T-1"}, result)


def confirmed_after_a_timeout():
    return update(TIMEOUT, Probe(lambda: WANTED, WANTED, before=False))


def refused_for(*calls):
    decision = run(Gate()._steps(REPLY, Transcript("Update T-1", list(calls))))
    return [finding.kind for finding in decision.findings]


def too_many_traces():
    for trace_id in range(1, turn_state.MAX_TRACES + 1):
        turn_state.state_of_trace(trace_id)


def too_many_writes():
    for _ in range(turn_state.MAX_CALLS_OF_TRACE):
        effect("log_event")(lambda: {"ok": True})()


@pytest.fixture(autouse=True)
def in_a_trace(rig):
    with rig.tracer.start_as_current_span("request"):
        yield


@pytest.fixture(params=[too_many_traces, too_many_writes])
def drop_records(request):
    return request.param


def test_a_write_that_only_its_probe_confirmed(drop_records):
    call = confirmed_after_a_timeout()
    assert refused_for(call) == []
    drop_records()
    assert refused_for(call) == []


def test_a_write_whose_repeat_was_refused(drop_records):
    first = confirmed_after_a_timeout()
    drop_records()
    assert refused_for(first, update(LOCKED)) == []


def test_a_write_whose_trace_was_evicted_during_the_read_before_it():
    states = [WANTED, None]

    def read():
        too_many_traces()
        return states.pop()

    assert refused_for(update(TIMEOUT, Probe(read, WANTED))) == []


def test_a_later_turn_of_the_trace_is_still_checked(drop_records):
    confirmed_after_a_timeout()
    drop_records()
    read = TranscriptCall("get_ticket", {"id": "T-1"}, WANTED)
    assert refused_for(read) == ["phantom_claim"]
    assert refused_for(read, update(LOCKED)) == ["masked_failure"]


def test_a_trace_that_lost_no_write_is_still_checked():
    assert refused_for() == ["phantom_claim"]
    too_many_traces()
    assert refused_for(TranscriptCall("update_ticket", {"id": "T-1"}, TIMEOUT)) == ["unfounded_claim"]
