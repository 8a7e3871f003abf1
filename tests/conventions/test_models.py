"""What is read from a model's span: its reply, its messages, its tools and why it stopped."""

import pytest

from tests.conventions.spans import REPLY, REQUEST, calls_of, message, read, results_of

CHAT = {"gen_ai.operation.name": "chat"}
GENERATION = {"langfuse.observation.type": "GENERATION"}
LLM = {"openinference.span.kind": "LLM"}
REASONS, INPUT, OUTPUT = "gen_ai.response.finish_reasons", "gen_ai.input.messages", "gen_ai.output.messages"

CALL = {"id": "c1", "type": "function", "function": {"name": "update", "arguments": "{}"}}
CALL_ITEM = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "update", "arguments": "{}"}
TOOL_USE = {"type": "tool_use", "id": "c1", "name": "update", "input": {}}
CALL_PART = {"type": "tool_call", "id": "c1", "name": "update"}


@pytest.mark.parametrize(
    ("reasons", "wants_calls"),
    [
        (("tool_calls",), True),
        ('["tool_use"]', True),
        ("['function_call']", True),
        (("stop", "tool_call"), True),
        (("stop",), False),
        ("end_turn", False),
        (("completed",), None),
        (("STOP",), None),
        (7, None),
    ],
)
def test_the_finish_reason_says_whether_calls_were_asked_for(reasons, wants_calls):
    assert read({**CHAT, REASONS: reasons}).wants_calls is wants_calls


def test_a_stop_proves_nothing_from_gemini_or_beside_a_call():
    assert read({**CHAT, "gen_ai.provider.name": "gcp.gemini", REASONS: ("stop",)}).wants_calls is None
    assert read({**CHAT, OUTPUT: [{"role": "assistant", "parts": [CALL_PART], "finish_reason": "stop"}]}).wants_calls


@pytest.mark.parametrize(
    "attributes",
    [
        {**CHAT, OUTPUT: [message("assistant", REPLY, finish_reason="length")]},
        {**CHAT, OUTPUT: [message("assistant", REPLY)], "anthropic.message.stop_reason": "max_tokens"},
        {**LLM, "llm.output_messages.0.message.content": REPLY, "output.value": {"stop_reason": "max_tokens"}},
        {
            **GENERATION,
            "langfuse.observation.output": {"status": "incomplete", "output": [message("assistant", REPLY)]},
        },
    ],
)
def test_a_reply_that_reached_the_token_limit_is_not_read(attributes):
    record = read(attributes)
    assert (record.ending, record.reply.text) == ("budget", None)


def test_the_first_of_several_choices_is_read():
    choices = [message("assistant", REPLY, finish_reason="stop"), message("assistant", "I", finish_reason="length")]
    record = read({**CHAT, OUTPUT: choices, REASONS: ("stop", "length")})
    assert (record.reply.text, record.ending) == (REPLY, None)
    flat = {f"llm.output_messages.{at}.message.content": text for at, text in enumerate((REPLY, "No."))}
    assert read({**LLM, **flat, "output.value": {"choices": []}}).reply.text == REPLY


def test_the_items_of_one_output_are_not_choices():
    first = message("assistant", "One moment.", finish_reason="stop")
    call = {"role": "assistant", "parts": [CALL_PART], "finish_reason": "tool_call"}
    assert calls_of(read({**CHAT, OUTPUT: [first, call]})) == [("update", "c1")]
    items = [first, message("assistant", REPLY, finish_reason="stop")]
    assert read({**CHAT, OUTPUT: items, "gen_ai.response.id": "resp_1"}).reply.text == REPLY


@pytest.mark.parametrize(
    "response",
    [
        {"choices": [{"message": {"role": "assistant", "tool_calls": [CALL]}}, {"message": {"role": "assistant"}}]},
        {"role": "assistant", "content": [TOOL_USE], "stop_reason": "tool_use"},
        {"status": "completed", "output": [{"type": "reasoning"}, CALL_ITEM]},
        [{"type": "reasoning"}, CALL_ITEM],
        CALL_ITEM,
        {"candidates": [{"content": {"role": "model", "parts": [{"functionCall": {"id": "c1", "name": "update"}}]}}]},
        {"output": {"message": {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c1", "name": "update"}}]}}},
        {"generations": [[{"text": "", "message": {"kwargs": {"type": "ai", "content": "", "tool_calls": [CALL]}}}]]},
        {"replies": [{"role": "assistant", "content": [{"tool_call": {"tool_name": "update", "id": "c1"}}]}]},
    ],
)
def test_a_call_is_found_in_each_providers_response(response):
    assert calls_of(read({**GENERATION, "langfuse.observation.output": response})) == [("update", "c1")]


@pytest.mark.parametrize(
    "tools",
    [
        [{"type": "function", "function": {"name": "update"}}],
        [{"name": "update", "input_schema": {}}],
        [{"functionDeclarations": [{"name": "update"}]}],
        [{"toolSpec": {"name": "update"}}],
        [{"type": "Toolset", "data": {"tools": [{"type": "Tool", "data": {"name": "update"}}]}}],
    ],
)
def test_a_tool_is_found_in_each_providers_request(tools):
    record = read({**GENERATION, "langfuse.observation.input": {"input": REQUEST, "tools": tools}})
    assert (list(record.definitions), record.history.user_message) == (["update"], REQUEST)


@pytest.mark.parametrize(
    "attributes",
    [
        {**CHAT, "gen_ai.request.previous_response.id": "resp_1"},
        {**CHAT, "gen_ai.conversation.id": "conv_1", "openai.api.type": "responses"},
        {**LLM, "llm.invocation_parameters": {"previous_response_id": "resp_1"}},
        {**GENERATION, "langfuse.observation.metadata.previous_response_id": "resp_1"},
        {"mlflow.spanType": '"CHAT_MODEL"', "mlflow.spanInputs": {"input": REQUEST, "conversation": "conv_1"}},
    ],
)
def test_messages_that_the_provider_holds_make_the_history_partial(attributes):
    assert read(attributes).history.is_partial


def test_the_older_flat_form_is_read():
    record = read(
        {
            "llm.request.type": "chat",
            "llm.request.functions.0.name": "update",
            "gen_ai.prompt.0.role": "user",
            "gen_ai.prompt.0.content": REQUEST,
            "gen_ai.prompt.1.role": "assistant",
            "gen_ai.prompt.1.tool_calls.0.id": "c1",
            "gen_ai.prompt.1.tool_calls.0.name": "update",
            "gen_ai.prompt.2.role": "user",
            "gen_ai.prompt.2.content": [
                {"type": "tool_result", "tool_use_id": "c1", "content": "no", "is_error": True}
            ],
            "gen_ai.completion.0.role": "assistant",
            "gen_ai.completion.0.content": REPLY,
            "gen_ai.completion.0.finish_reason": "stop",
        }
    )
    assert (record.reply.text, record.wants_calls, list(record.definitions)) == (REPLY, False, ["update"])
    assert (record.history.user_message, results_of(record)) == (REQUEST, [("update", "no", True)])
    assert read({"llm.request.type": "embedding", "gen_ai.prompt.0.content": REQUEST}).role == "plain"


@pytest.mark.parametrize(("rest", "text"), [(f"Answer: {REPLY}", REPLY), ("Action: update", None)])
def test_a_react_agents_thoughts_are_not_its_reply(rest, text):
    content = f"Thought: I have sent the email.\n{rest}"
    assert read({**LLM, "llm.output_messages.0.message.content": content}).reply.text == text


def test_a_conversation_pasted_into_the_request_counts_as_an_earlier_turn():
    pasted = f"User: {REQUEST}\nAssistant: {REPLY}\nWhat did you change?"
    assert read({**CHAT, INPUT: [message("user", pasted)]}).history.earlier_turns == 1
