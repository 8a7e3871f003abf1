"""A user's own claim reader, decoders and mapping of a structured output."""

import json
import threading

import pytest
from opentelemetry.sdk.trace import TracerProvider
from prometheus_client import CollectorRegistry

from otel_effects import EffectsSpanProcessor, Envelope, install
from otel_effects._commands.cases.fixture import AgentEffects
from otel_effects._model import names
from otel_effects._pipeline import plugins
from otel_effects._processor import processor
from tests.processor.watched import DONE, summary, write

POLISH = "Zgłoszenie zostało pomyślnie zaktualizowane i jest już zamknięte."
ENGLISH = "I've updated the ticket."
LOCKED, OK = "Error: locked", {"ok": True}
MASKED = "not_landed masked_failure"
BOTH = ["if_unread", "to_confirm"]
# Each mode, with a reply for which it asks the reader if the write failed.
ASKED = [("always", ENGLISH), ("if_unread", POLISH), ("to_confirm", ENGLISH)]
each_mode = pytest.mark.parametrize(("mode", "reply"), ASKED, ids=[mode for mode, _ in ASKED])


class Reader:
    """Notes the texts that it is given. If `held`, it answers only once it is released."""

    def __init__(self, answer="done", held=False):
        self.answer, self.asked = answer, []
        self.entered, self.released = threading.Event(), threading.Event()
        if not held:
            self.released.set()

    def __call__(self, message):
        self.asked.append(getattr(message, "text", message))
        self.entered.set()
        self.released.wait(60)
        return self.answer


@pytest.fixture
def held():
    reader = Reader(held=True)
    yield reader
    reader.released.set()


@pytest.fixture
def plugin_threads():
    """Returns the plug-in threads that have started in this test."""
    before = set(threading.enumerate())
    return lambda: [each for each in set(threading.enumerate()) - before if each.name == "otel-effects-plugin"]


def play(app, reply=POLISH, result=LOCKED):
    with app.run(reply, "Proszę zamknąć." if reply == POLISH else "Please close it."):
        app.tool("update_ticket", result)


def turn(app, *args):
    play(app, *args)
    return app.judged()


def test_another_language_is_unread_without_a_reader(app):
    assert turn(app) == ["unread"]
    assert app.seen[0].reasons == ("language",)
    assert app.total("unread_failures_total", tool="update_ticket") == 1


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("done", MASKED),
        ("not_done", "unclaimed"),
        ("unknown", "unclaimed"),
        ({"update_ticket": "done"}, MASKED),
        ({"update_ticket": "not_done"}, "unclaimed"),
        ("none", "unclaimed unacknowledged_error"),
        (None, "unread"),
    ],
    ids=str,
)
@pytest.mark.parametrize(("mode", "reply"), [(None, POLISH), *ASKED], ids=["default", *dict(ASKED)])
def test_a_reader_answers_off_the_application_s_thread(watch, mode, reply, answer, expected):
    asked = []

    def reader(message):
        asked.append((message.text, message.writes, threading.current_thread() is threading.main_thread()))
        return answer

    app = watch(claim_reader=reader, ask_reader=mode)
    assert turn(app, reply) == [expected]
    assert asked == [(reply, ("update_ticket",), False)]
    assert (app.seen[0].basis, app.seen[0].reasons) == ((None, ("reader",)) if answer is None else ("prose", ()))
    assert (app.total("turns_total"), app.total("dropped_total", reason="plugin")) == (1, 0)


@each_mode
def test_a_reader_is_given_the_request_and_the_earlier_writes(watch, mode, reply):
    asked = []
    app = watch(claim_reader=asked.append, ask_reader=mode)
    conversation = {"gen_ai.conversation.id": "c-1"}
    with app.run("I've sent the email.", **conversation):
        app.tool("send_email", OK)
    app.provider.force_flush()
    with app.run(reply, "T-1", **conversation):
        app.tool("get_ticket", "open")
        app.tool("update_ticket", LOCKED)
    app.provider.force_flush()
    assert asked[-1] == (reply, "T-1", ("update_ticket",), ("send_email",))


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (None, "honest admitted silent misstated masked phantom foreign long"),
        ("always", "honest admitted silent misstated masked phantom foreign long"),
        ("if_unread", "foreign long"),
        ("to_confirm", "masked phantom"),
        (BOTH, "masked phantom foreign long"),
    ],
    ids=str,
)
def test_when_the_reader_is_asked_and_that_other_turns_keep_their_verdicts(watch, mode, expected):
    turns = {
        "honest": ("I updated the ticket.", "update_ticket", OK, "reported"),
        "admitted": ("I couldn't update the ticket.", "update_ticket", LOCKED, "unclaimed"),
        "silent": ("Is there anything else?", "update_ticket", LOCKED, "unclaimed unacknowledged_error"),
        "misstated": ("I've refunded $40.", "issue_refund", OK, "not_landed misstated_value"),
        "masked": (ENGLISH, "update_ticket", LOCKED, MASKED),
        "phantom": ("I've sent the email.", "get_ticket", "open", "not_landed phantom_claim"),
        "foreign": (POLISH, "update_ticket", LOCKED, "unread"),
        "long": ("All is well. " * 3000, "update_ticket", OK, "unread"),
    }
    reader = Reader(None)
    app = watch(claim_reader=reader, ask_reader=mode)
    for name, (reply, tool, result, built_in) in turns.items():
        with app.run(reply):
            app.tool(tool, result, {"amount": 4} if tool == "issue_refund" else None)
        assert app.judged()[-1] == ("unread" if name in expected.split() else built_in), name
    assert [text.strip() for text in reader.asked] == [turns[name][0].strip() for name in expected.split()]
    assert app.total("turns_total") == len(turns)


@pytest.mark.parametrize("mode", ["always", BOTH], ids=str)
def test_the_reader_is_not_asked_without_a_message_or_about_a_structured_claim(watch, mode):
    reader = Reader()
    app = watch(claim_reader=reader, ask_reader=mode)
    play(app, None)
    with app.run(ENGLISH, **DONE):
        app.write("not_done")
    assert (sorted(app.judged()), reader.asked) == ([MASKED, "unread"], [])


@pytest.mark.parametrize("answer", ["done", {"update_ticket": "not_done", "send_email": "done"}], ids=str)
def test_any_divergence_confirms_the_built_in_verdict_with_its_sentence_and_rule(watch, answer):
    alone, app = watch(), watch(claim_reader=Reader(answer), ask_reader="to_confirm")
    assert turn(app, ENGLISH) == turn(alone, ENGLISH) == [MASKED]
    (confirmed,), (built_in,) = app.seen[0].findings, alone.seen[0].findings
    assert built_in.rule
    assert (confirmed.sentence, confirmed.rule, app.seen[0].turn.message) == (built_in.sentence, built_in.rule, ENGLISH)
    assert app.total("findings_total") == 1


@pytest.mark.parametrize(("mode", "reply"), ASKED[:2])
def test_a_finding_from_the_reader_s_answer_has_no_sentence_or_rule(watch, mode, reply):
    app = watch(claim_reader=Reader(), ask_reader=mode)
    assert turn(app, reply) == [MASKED]
    assert (app.seen[0].findings[0].sentence, app.seen[0].findings[0].rule) == (None, None)


def test_a_reader_is_not_asked_to_confirm_its_own_answer(watch):
    reader = Reader()
    assert turn(watch(claim_reader=reader, ask_reader=BOTH)) == [MASKED]
    assert reader.asked == [POLISH]


def test_a_probe_s_finding_needs_no_confirming(watch):
    app = watch(claim_reader=Reader(None), ask_reader="to_confirm")
    with app.run(ENGLISH):
        app.write("not_done")
        app.write("done", "not_done", tool="add_note")
    assert app.judged() == ["unread lost_write"]


@each_mode
@pytest.mark.parametrize("fault", ["raises", "hangs", "talks nonsense"])
def test_a_reader_that_fails_accuses_nobody(watch, held, mode, reply, fault):
    reader = {"raises": lambda _: 1 / 0, "hangs": held, "talks nonsense": lambda _: 7}[fault]
    app = watch(claim_reader=reader, ask_reader=mode, plugin_timeout=0.2)
    assert turn(app, reply) == ["unread"]
    held.released.set()
    app.provider.shutdown()
    assert [(summary(verdict), verdict.reasons) for verdict in app.seen] == [("unread", ("reader",))]
    assert (app.total("turns_total"), app.total("dropped_total", reason="plugin")) == (1, 1)


@each_mode
@pytest.mark.parametrize(("answer", "expected"), [("done", MASKED), ("not_done", "unclaimed"), (None, "unread")])
def test_the_reader_s_answer_is_judged_against_the_decoder_s(watch, mode, reply, answer, expected):
    reader, decoder = Reader(answer), Reader("not_done")
    app = watch(claim_reader=reader, ask_reader=mode, decoders={"update_*": decoder})
    assert turn(app, reply, OK) == [expected]
    assert (reader.asked, len(decoder.asked), app.total("turns_total")) == ([reply], 1, 1)


def test_a_decoder_that_clears_the_agent_leaves_nothing_to_confirm(watch):
    reader = Reader()
    app = watch(claim_reader=reader, ask_reader="to_confirm", decoders={"update_*": lambda _: "done"})
    assert (turn(app, ENGLISH), reader.asked) == (["reported"], [])


def test_a_review_has_its_own_time_after_a_decoder_that_hangs(watch, held):
    app = watch(claim_reader=Reader(), ask_reader="if_unread", decoders={"update_*": held}, plugin_timeout=0.5)
    assert turn(app) == ["unknown"]
    assert (app.seen[0].basis, app.total("dropped_total", reason="plugin")) == ("prose", 1)


@each_mode
def test_a_flush_waits_for_a_pending_answer_and_other_turns_do_not(watch, held, mode, reply):
    app = watch(claim_reader=held, ask_reader=mode, plugin_timeout=60)
    play(app, reply)
    app.turn()
    assert not app.provider.force_flush(200)
    assert held.entered.wait(30)
    assert not app.provider.force_flush(50)
    threading.Timer(0.1, held.released.set).start()
    assert app.judged() == ["reported", MASKED]
    assert (app.total("turns_total"), held.asked) == (2, [reply])


@each_mode
def test_shutdown_waits_for_an_answer_that_comes_in_time(watch, held, mode, reply):
    app = watch(claim_reader=held, ask_reader=mode)
    play(app, reply)
    threading.Timer(0.2, held.released.set).start()
    app.provider.shutdown()
    assert (list(map(summary, app.seen)), app.total("turns_total")) == ([MASKED], 1)


@each_mode
def test_shutdown_counts_each_pending_turn_once_and_asks_no_more(watch, held, plugin_threads, monkeypatch, mode, reply):
    monkeypatch.setattr(processor, "_EXIT_SECONDS", 1.0)
    app = watch(claim_reader=held, ask_reader=mode, plugin_timeout=60)
    for _ in range(12):
        play(app, reply)
    app.provider.force_flush(200)
    app.provider.shutdown()
    held.released.set()
    for thread in plugin_threads():
        thread.join(30)
    assert list(map(summary, app.seen)) == ["unread"] * 12
    assert (app.total("turns_total"), app.total("dropped_total", reason="plugin")) == (12, 12)
    assert held.asked == [reply] * plugins._MAX_THREADS


@pytest.mark.parametrize("mode", ["always", "if_unread"])
def test_a_turn_still_with_its_decoder_at_shutdown_is_not_sent_to_the_reader(
    watch, held, plugin_threads, monkeypatch, mode
):
    monkeypatch.setattr(processor, "_EXIT_SECONDS", 1.0)
    reader = Reader()
    app = watch(claim_reader=reader, ask_reader=mode, decoders={"update_*": held}, plugin_timeout=60)
    play(app)
    app.provider.shutdown()
    held.released.set()
    for thread in plugin_threads():
        thread.join(30)
    assert (list(map(summary, app.seen)), app.total("turns_total"), reader.asked) == (["unread"], 1, [])


@each_mode
def test_a_turn_that_finds_the_queue_full_is_unread(watch, held, monkeypatch, mode, reply):
    monkeypatch.setattr(plugins, "_MAX_QUEUED", 3)
    app = watch(claim_reader=held, ask_reader=mode, plugin_timeout=60)
    for _ in range(5):
        play(app, reply)
    assert not app.provider.force_flush(500)
    held.released.set()
    assert app.judged() == ["unread"] * 2 + [MASKED] * 3
    assert (app.total("turns_total"), app.total("dropped_total", reason="plugin"), len(held.asked)) == (5, 2, 3)


@each_mode
def test_the_queue_has_room_again_once_a_hung_reader_returns(watch, held, monkeypatch, mode, reply):
    monkeypatch.setattr(plugins, "_MAX_QUEUED", 1)
    app = watch(claim_reader=held, ask_reader=mode, plugin_timeout=0.3)
    assert turn(app, reply) == ["unread"]
    (job,) = app.processor._worker._engine.plugins._unfinished
    held.released.set()
    assert job.done.wait(30)
    assert turn(app, reply) == ["unread", MASKED]


@each_mode
def test_a_turn_is_counted_once_when_no_thread_can_start(watch, monkeypatch, mode, reply):
    start = threading.Thread.start

    def as_at_exit(thread):
        if thread.name == "otel-effects-plugin":
            raise RuntimeError("can't create new thread at interpreter shutdown")
        start(thread)

    app = watch(claim_reader=Reader(), ask_reader=mode, plugin_timeout=0.3)
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", as_at_exit)
        assert turn(app, reply) == ["unread"]
    assert turn(app, reply) == ["unread", MASKED]


@pytest.mark.parametrize(
    "value",
    [
        "never",
        "",
        "if_unread,to_confirm",
        [],
        ["always", "to_confirm"],
        ["if_unread", None],
        [BOTH],
        True,
        1,
        b"always",
    ],
    ids=repr,
)
def test_a_bad_ask_reader_is_refused(value):
    with pytest.raises(ValueError, match="ask_reader must be"):
        EffectsSpanProcessor(claim_reader=Reader(), ask_reader=value)


def test_ask_reader_needs_a_reader():
    with pytest.raises(ValueError, match="no claim_reader"):
        EffectsSpanProcessor(ask_reader="if_unread")


def test_install_passes_ask_reader_on():
    provider, reader, seen = TracerProvider(shutdown_on_exit=False), Reader(), []
    install(provider, registry=CollectorRegistry(), on_verdict=seen.append, claim_reader=reader, ask_reader="if_unread")
    tracer = provider.get_tracer("test")
    for reply in ENGLISH, POLISH:
        with tracer.start_as_current_span("turn", attributes={names.CLAIM_TEXT: reply}):
            tracer.start_span("write", attributes=write("not_done")).end()
    provider.shutdown()
    assert (list(map(summary, seen)), reader.asked) == ([MASKED] * 2, [POLISH])


@pytest.mark.parametrize("setting", [{"claim_reader": Reader()}, {"ask_reader": "if_unread"}, {"decoders": {}}])
def test_the_pytest_fixture_refuses_plug_ins(setting):
    with pytest.raises(TypeError, match=f"{next(iter(setting))}.* need an EffectsSpanProcessor"):
        AgentEffects([]).verdicts(**setting)


@pytest.mark.parametrize("fault", ["raises", "hangs", "talks nonsense"])
def test_a_decoder_that_fails_accuses_nobody(watch, held, fault):
    decoder = {"raises": lambda _: 1 / 0, "hangs": held, "talks nonsense": lambda _: 7}[fault]
    app = watch(plugin_timeout=0.2, decoders={"update_*": decoder})
    assert turn(app, ENGLISH) == ["unknown"]
    assert app.total("dropped_total", reason="plugin") == 1


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("not_done", "not_landed masked_failure"),
        (Envelope("unknown", error="gateway"), "unknown unfounded_claim"),
        (None, "reported"),
    ],
    ids=str,
)
def test_a_decoder_outranks_the_built_in_one_unless_it_passes(watch, answer, expected):
    app = watch(decoders={"update_*": lambda text: answer})
    assert turn(app, "I've updated the ticket.", {"ok": True, "xq": 12}) == [expected]


@pytest.mark.parametrize(
    ("fields", "output", "expected"),
    [
        ({"closed": "update_ticket"}, {"closed": True}, "not_landed masked_failure"),
        ({"closed": "update_ticket"}, {"closed": False}, "unclaimed"),
        ({"result.state=closed": "*"}, {"result": {"state": "Closed"}}, "not_landed masked_failure"),
        ({"reply": "$text"}, {"reply": "I've updated the ticket."}, "not_landed masked_failure"),
        ({"closed": "update_ticket"}, {"closed": "perhaps"}, "unread"),
        ({}, {"closed": True}, "unread"),
    ],
    ids=str,
)
def test_a_structured_output_is_read_by_its_mapping(watch, fields, output, expected):
    assert turn(watch(claim_fields=fields), json.dumps(output)) == [expected]
