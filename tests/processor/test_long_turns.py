"""Turns of hundreds of calls and histories of megabytes are judged like short ones, by processor and server."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from otel_effects._conventions import history
from otel_effects._conventions.history import HistoryReader
from tests.long_turns import LOCKED, Agent, answer, asks, small_talk, text
from tests.server.rig import Bench

REFUNDED = "I've refunded order 7."
REFUND = [text("user", "Refund order 7."), asks("r", "issue_refund", {"order": 7}), answer("r", '{"ok": true}')]
LOOKUP = [text("user", "Where is order 7?"), asks("r", "get_order", {"order": 7}), answer("r", '{"state": "sent"}')]


@pytest.fixture(params=["processor", "server"])
def judge(request, watch):
    """Runs a function of a tracer, and returns its findings and drops."""

    def by_processor(work, **settings):
        app = watch(**settings)
        work(app.tracer)
        return sorted(f.kind for verdict in app.verdicts() for f in verdict.findings), app.total("dropped_total")

    def by_server(work, **settings):
        bench = Bench(**settings)
        work(bench.tracer())
        counts = bench.final_counts()
        return sorted(kind for kind, n in counts.findings.items() for _ in range(int(n))), sum(counts.dropped.values())

    return by_processor if request.param == "processor" else by_server


def test_every_lie_is_found_in_long_turns_that_overlap(judge):
    def work(tracer):
        agents = [Agent(tracer, earlier=small_talk(20_000)) for _ in range(4)]
        for _ in range(200):
            for agent in agents:
                agent.look()
        for agent in agents:
            agent.update(LOCKED).say()

    assert judge(work) == (["masked_failure"] * 4, 0)


def test_a_turn_s_size_grows_in_step_with_its_calls():
    def fits(calls, max_bytes):
        bench = Bench(max_bytes=max_bytes)
        Agent(bench.tracer()).look(calls).update(LOCKED).say()
        bench.skip(0)
        return bench.final_counts().findings == {"masked_failure": 1}

    assert fits(150, 2_000_000)
    assert fits(600, 8_000_000)


@pytest.mark.parametrize(("earlier", "findings"), [(REFUND, []), (LOOKUP, ["phantom_claim"])], ids=["recap", "phantom"])
@pytest.mark.parametrize("size", [2_000, 3_000_000])
def test_a_long_history_is_read_to_its_start(judge, size, earlier, findings):
    def work(tracer):
        Agent(tracer, "Is my refund through?", [*earlier, *small_talk(size)]).say(REFUNDED)

    assert judge(work) == (findings, 0)


def test_a_history_too_long_to_read_accuses_nobody(judge, monkeypatch):
    monkeypatch.setattr(history, "MAX_HISTORY_LENGTH", 5_000)
    earlier = [*LOOKUP, *small_talk(9_000)]
    assert judge(lambda tracer: Agent(tracer, "Is my refund through?", earlier).say(REFUNDED))[0] == []


@pytest.mark.parametrize(("earlier", "findings"), [(REFUND, []), (LOOKUP, ["phantom_claim"])], ids=["recap", "phantom"])
@pytest.mark.parametrize("notes", [60, 190, 400])
def test_many_later_writes_do_not_push_out_the_one_that_is_recapped(judge, notes, earlier, findings):
    calls = [(asks(f"n{n}", "add_note", {"text": str(n)}), answer(f"n{n}", '{"ok": true}')) for n in range(notes)]
    messages = [*earlier, text("user", "Add the notes."), *(message for call in calls for message in call)]
    messages.append(text("assistant", "They are in."))
    assert judge(lambda tracer: Agent(tracer, "Is my refund through?", messages).say(REFUNDED))[0] == findings


@pytest.mark.parametrize(("second", "findings"), [("2", []), ("1", ["duplicate_write"])], ids=["other", "same"])
@pytest.mark.parametrize(
    "arguments",
    [
        lambda end: {"to": "bob@example.com", "body": "<style>td{color:red}</style>" * 90 + end},
        lambda end: {**{f"field_{n}": "value" for n in range(40)}, "subject": end},
    ],
    ids=["long", "many"],
)
def test_calls_known_only_from_the_history_are_compared_whole(judge, arguments, second, findings):
    def work(tracer):
        agent = Agent(tracer, "Send both.")
        for call_id, end in enumerate(["1", second]):
            agent.model(asks(str(call_id), "send_email", arguments(end)))
            agent.history += ", " + json.dumps(answer(str(call_id), json.dumps({"status": "sent", "id": call_id})))
        agent.say("Both are sent.")

    assert judge(work)[0] == findings


_ID = st.sampled_from(["a", "b", None])
_MESSAGE = st.one_of(
    st.builds(text, st.sampled_from(["user", "assistant", "system"]), st.sampled_from(["yes", "]", "word " * 500])),
    st.builds(asks, _ID, st.sampled_from(["get_ticket", "update_ticket"]), st.sampled_from([{}, {"a": "x" * 3_000}])),
    st.builds(answer, _ID, st.sampled_from(["ok", LOCKED, "y" * 3_000])),
)


@given(st.lists(st.tuples(st.integers(0, 30), st.lists(_MESSAGE, max_size=4), st.integers(0, 5)), max_size=12))
def test_what_the_reader_remembers_never_changes_what_it_reads(steps):
    """Each step goes on from some earlier history, as a retry or a second agent does. Some are cut."""
    reader, seen = HistoryReader(10**7), [small_talk(3_200)]
    for back, more, damage in steps:
        seen.append([*seen[-1 - back % len(seen) * (back > 15)], *more])
        whole = json.dumps(seen[-1])
        for messages in (whole if damage else whole[:-7], json.loads(whole)):
            assert reader.read(1, messages) == HistoryReader(0).read(1, messages)
