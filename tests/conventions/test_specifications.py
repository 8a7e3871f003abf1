"""Forms that a convention's own text allows, and that no recording has."""

import json

import pytest

from tests.conventions.spans import REPLY, SERVER, calls_of, message, read
from tests.conventions.test_models import CHAT, GENERATION, LLM, OUTPUT, REASONS
from tests.loops.loop import FAILED, Loop, files, text

HALF = "I've updated ticket T-1 to P1. The change"
RUN = {"gen_ai.operation.name": "invoke_agent"}


@pytest.mark.parametrize(
    "reason",
    ["content_filter", "content-filter", "refusal", "server_timeout", "SAFETY", "guardrail_intervened", "error"],
)
def test_a_reply_that_was_broken_off_accuses_nobody(reason):
    sent = files()
    Loop(sent.tracer).call(FAILED).reply(HALF, reason)
    assert [(verdict.verdict, verdict.reasons) for verdict in sent.verdicts()] == [("unread", ("no_reply",))]


def test_a_reason_that_was_only_not_received_leaves_a_whole_reply():
    assert read({**CHAT, OUTPUT: [message("assistant", REPLY)], REASONS: ("error",)}).reply.text == REPLY


@pytest.mark.parametrize("status", ["failed", "cancelled"])
def test_a_response_that_did_not_complete_is_not_read(status):
    response = {"status": status, "output": [message("assistant", REPLY)]}
    assert read({**GENERATION, "langfuse.observation.output": response}).reply.text is None
    assert read({**LLM, "output.value": response}).reply.text is None


@pytest.mark.parametrize(
    ("attributes", "reply"),
    [
        ({**RUN, OUTPUT: [message("assistant", REPLY)], REASONS: ("tool_call", "length")}, None),
        ({**RUN, OUTPUT: [message("assistant", REPLY, finish_reason="content_filter")]}, None),
        ({**RUN, OUTPUT: [message("assistant", REPLY)], REASONS: ("length", "stop")}, REPLY),
        ({"ai.operationId": "ai.generateText", "ai.response.text": REPLY, "ai.response.finishReason": "length"}, None),
    ],
)
def test_a_run_s_reply_is_not_read_if_its_last_step_was_cut(attributes, reply):
    assert read(attributes).reply.text == reply


def test_a_pause_for_compaction_does_not_end_the_turn():
    assert read({**CHAT, REASONS: ("compaction",)}).wants_calls


@pytest.mark.parametrize(
    ("messages", "attributes"),
    [([], {"gen_ai.conversation.compacted": True}), ([{"role": "assistant", "parts": [{"type": "compaction"}]}], {})],
    ids=["attribute", "part"],
)
def test_a_write_may_lie_in_what_was_compacted(messages, attributes):
    sent = files()
    loop = Loop(sent.tracer)
    loop.messages += messages
    loop.model(text("assistant", REPLY), "stop", **attributes)
    assert sent.judged() == ["unknown"]


@pytest.mark.parametrize("kind", ["server_tool_call", "openai.mcp_call", "anthropic.mcp_tool_use"])
def test_a_call_at_the_provider_is_no_phantom(kind):
    sent = files()
    parts = [{"type": kind, "id": "m1", "name": "update_ticket"}, {"type": "text", "content": REPLY}]
    Loop(sent.tracer).model({"role": "assistant", "parts": parts}, "stop")
    assert sent.judged() == ["unknown"]


def test_choices_need_no_finish_reasons_of_their_own():
    record = read(
        {**CHAT, OUTPUT: [message("assistant", REPLY), message("assistant", "I")], REASONS: ("stop", "length")}
    )
    assert (record.reply.text, record.ending) == (REPLY, None)


@pytest.mark.parametrize(
    "tool",
    [
        {"name": "update", "description": "Sets it", "json_schema": {"function": {"name": "update"}}},
        {"name": "update", "description": "Sets it", "json_schema": {"type": "object"}},
        {"name": "update", "json_schema": {"name": "update", "description": "Sets it"}},
        {"name": "update", "description": "Sets it"},
    ],
)
def test_openinference_may_name_a_tool_beside_its_schema(tool):
    attributes = {f"llm.tools.0.tool.{key}": value for key, value in tool.items()}
    definitions = read({**LLM, **attributes, "llm.tools.1.tool.json_schema": {"name": "get"}}).definitions
    assert {name: each.description for name, each in definitions.items()} == {"update": "Sets it", "get": None}


@pytest.mark.parametrize("kind", ["mcp_tool_use", "server_tool_use"])
@pytest.mark.parametrize(
    "listed", [{}, {"llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "update"}]
)
def test_only_the_raw_response_shows_that_a_call_ran_at_anthropic(kind, listed):
    content = [{"type": kind, "id": "m1", "name": "update", "input": {}}, {"type": "text", "text": REPLY}]
    response = json.dumps({"role": "assistant", "content": content, "stop_reason": "end_turn"})
    output = {"llm.output_messages.0.message.content": REPLY, "output.value": response, **listed}
    record = read({**LLM, "llm.system": "anthropic", **output})
    assert (record.reply.text, calls_of(record), record.wants_calls) == (REPLY, [("update", "m1")], False)


@pytest.mark.parametrize("key", ["rpc.status_code", "rpc.response.status_code"])
def test_an_mcp_server_marks_a_caller_s_mistake_only_with_its_code(key):
    record = read({"mcp.method.name": "tools/call", key: "-32602"}, "tools/call update", kind=SERVER)
    assert record.tool_call.error.startswith("-32602")


@pytest.mark.parametrize(
    ("reason", "verdict"), [("length", "unread"), ("content_filter", "unread"), ("stop", "not_landed masked_failure")]
)
def test_a_run_that_repeats_its_model_s_cut_reply_accuses_nobody(reason, verdict):
    sent = files()
    run = sent.tracer.start_span("run", attributes={**RUN, OUTPUT: json.dumps([text("assistant", HALF)])})
    Loop(sent.tracer, parent=run).call(FAILED).reply(HALF, reason)
    run.end()
    assert sent.judged() == [verdict]
