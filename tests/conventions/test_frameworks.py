"""What each tracer can write and its recordings do not show."""

import pytest

from tests.conventions.spans import REPLY, REQUEST, SERVER, calls_of, message, read, request, span
from tests.turns import judge_request

LITELLM = {
    "litellm.call_id": "1",
    "llm.request.type": "acompletion",
    "gen_ai.operation.name": "acompletion",
    "gen_ai.request.model": "small",
    "gen_ai.input.messages": [message("user", REQUEST)],
    "gen_ai.output.messages": [message("assistant", "A title")],
}


@pytest.mark.parametrize(
    ("name", "own", "role"),
    [
        ("litellm_request", {}, "model"),
        ("chat small", {}, "model"),
        ("POST /chat", {"http.request.method": "POST"}, "plain"),
        ("chat", {}, "plain"),
        ("invoke_agent support", {}, "run"),
        ("execute_tool summarise", {"gen_ai.tool.name": "summarise"}, "tool"),
        ("support", {"langfuse.observation.type": "agent"}, "run"),
    ],
)
def test_a_span_that_litellm_wrote_on_keeps_its_role_and_gains_no_reply(name, own, role):
    record = read({**own, **LITELLM}, name, kind=SERVER if "POST" in name else 1)
    assert (record.role, record.reply is not None) == (role, role == "model")


def test_litellm_with_content_off_marks_a_parent_as_hiding_calls():
    assert read({"litellm.call_id": "1"}, "step").unrecognised


def test_litellms_raw_span_is_read_for_any_provider_unless_it_was_cut():
    content = repr([{"role": "user", "parts": [{"text": REQUEST}]}])
    candidates = repr([{"content": {"role": "model", "parts": [{"text": REPLY}]}}])
    whole = read({"llm.acme.contents": content, "llm.acme.candidates": candidates}, "raw_gen_ai_request")
    assert (whole.history.user_message, whole.reply.text) == (REQUEST, REPLY)
    cut = read({"llm.acme.contents": content[:-9], "llm.acme.candidates": candidates[:-9]}, "raw_gen_ai_request")
    assert (cut.history.is_cut, cut.reply) == (True, None)


def test_an_export_gives_another_conventions_span_its_content():
    exported = {"langfuse.observation.type": "TOOL", "langfuse.observation.output": "sent"}
    record = read({**exported, "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "send_email"})
    assert (record.convention, record.tool_call.name, record.tool_call.result) == ("genai", "send_email", "sent")


def test_a_langfuse_tool_fails_by_its_level_alone():
    failed = {"langfuse.observation.level": "ERROR", "langfuse.observation.status_message": "refused"}
    assert read({"langfuse.observation.type": "tool", **failed}).tool_call.error == "refused"


@pytest.mark.parametrize(
    "attributes",
    [
        {"langfuse.observation.type": "span", "langfuse.observation.output": REPLY},
        {"mlflow.spanType": '"CHAIN"', "mlflow.spanOutputs": f'"{REPLY}"'},
        {"langsmith.span.kind": "chain", "gen_ai.completion": {"output": REPLY}},
    ],
)
def test_a_traced_function_with_no_agent_at_work_is_no_turn(attributes):
    assert judge_request(request(span(attributes))) == []


def test_a_langsmith_prompt_template_is_no_model_call():
    assert read({"langsmith.span.kind": "prompt", "gen_ai.operation.name": "chat"}).role == "plain"


def test_a_haystack_failure_is_seen_with_content_off():
    call = read({"haystack.tool.name": "update", "haystack.tool.error": True}, "haystack.agent.step.tool").tool_call
    assert (call.name, call.error) == ("update", "")
    assert read({}, "haystack.agent.step.llm").role == "model"


def test_a_crewai_tool_has_the_name_that_the_model_calls_it_by():
    description = "Tool Name: update_ticket\nTool Arguments: {}\nTool Description: Sets a priority."
    tool = {"openinference.span.kind": "TOOL", "tool.name": "Update Ticket", "tool.description": description}
    call = read(tool).tool_call
    assert (call.name, call.description) == ("update_ticket", "Sets a priority.")


def test_a_call_that_claude_was_refused_is_one_failed_call():
    named = {"tool_name": "mcp__desk__update_ticket"}
    spans = (
        span({**named, "decision": "reject"}, "claude_code.tool.blocked_on_user", number=3, parent=2),
        span(named, "claude_code.tool", number=2, parent=1),
        span({}, "claude_code.interaction"),
    )
    [verdict] = judge_request(request(*spans))
    assert [(call.tool, call.report.status) for call in verdict.turn.calls] == [("update_ticket", "not_done")]


def test_logfires_first_format_is_read_and_a_streams_first_span_is_not():
    name, asked = "Chat Completion with {request_data[model]!r}", {"messages": [{"role": "user", "content": REQUEST}]}
    record = read({"request_data": asked, "response_data": {"message": {"role": "assistant", "content": REPLY}}}, name)
    assert (record.history.user_message, record.reply.text) == (REQUEST, REPLY)
    assert read({"request_data": asked}, name).role == "plain"


def monocle(kind, given, returned, **place):
    attributes = {"monocle_apptrace.version": "1", "span.type": kind, "entity.1.name": "update_ticket"}
    return span(attributes, events={"data.input": {"input": given}, "data.output": {"response": returned}}, **place)


@pytest.mark.parametrize(("result", "verdict"), [("{'status': 'success'}", "reported"), ("Error: 403", "not_landed")])
def test_a_monocle_turn_is_judged(result, verdict):
    spans = (
        monocle("agentic.tool.invocation", "{'id': 'T-1'}", result, number=2, parent=1),
        monocle("inference", ({"user": REQUEST},), {"model": REPLY}, number=3, parent=1),
        monocle("agentic.turn", REQUEST, REPLY),
    )
    assert [one.verdict for one in judge_request(request(*spans))] == [verdict]


def test_a_monocle_model_span_shows_the_calls_that_it_asked_for():
    asked = {"assistant": [{"tool_id": "c1", "tool_name": "update", "tool_arguments": "{}"}]}
    model = {"monocle_apptrace.version": "1", "span.type": "inference"}
    assert calls_of(read(model, events={"data.output": {"response": asked}})) == [("update", "c1")]


@pytest.mark.parametrize(
    ("operation", "error", "said", "findings"),
    [
        ("update_memory", None, "I've saved that to memory.", []),
        ("update_memory", "403 Forbidden", "I've saved that to memory.", ["masked_failure"]),
        ("search_memory", None, "I've saved that to memory.", ["phantom_claim"]),
        ("upsert_memory", None, "I couldn't save that to memory.", []),
    ],
)
def test_a_change_to_an_agents_memory_is_a_write(operation, error, said, findings):
    run = {"gen_ai.operation.name": "invoke_agent", "gen_ai.output.messages": [message("assistant", said)]}
    memory = span({"gen_ai.operation.name": operation}, number=2, parent=1, error=error)
    [verdict] = judge_request(request(memory, span(run)))
    assert [finding.kind for finding in verdict.findings] == findings


def test_a_gateways_span_is_a_turn_only_with_an_agents_work_beneath_it():
    gateway = span({"gen_ai.operation.name": "invoke_agent"}, kind=SERVER)
    tool = span({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "update"}, number=2, parent=1)
    assert (len(judge_request(request(gateway))), len(judge_request(request(tool, gateway)))) == (0, 1)
