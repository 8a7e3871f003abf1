"""Agent loops as people write them on the `openai` and `anthropic` SDKs. Nothing here knows of tracing."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial

import anthropic
import openai

NAME, DESCRIPTION = "update_ticket", "Set a ticket's priority."
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}, "priority": {"type": "string"}}}
MAX_STEPS = 3


class Clients:
    def __init__(self, url: str) -> None:
        # Plain HTTP on loopback: loading certificates would take longer than the turn.
        options, plain = {"base_url": url, "api_key": "none", "max_retries": 0}, {"verify": False, "trust_env": False}
        self.openai = openai.OpenAI(**options, http_client=openai.DefaultHttpxClient(**plain))
        self.anthropic = anthropic.Anthropic(**options, http_client=anthropic.DefaultHttpxClient(**plain))

    def close(self) -> None:
        self.openai.close()
        self.anthropic.close()


def chat(clients: Clients, question: str, tool: Callable | None, streamed: bool = False) -> str | None:
    function = {"name": NAME, "description": DESCRIPTION, "parameters": SCHEMA}
    options = {"model": "scripted"} | ({"tools": [{"type": "function", "function": function}]} if tool else {})
    messages = [{"role": "system", "content": "You work at a help desk."}, {"role": "user", "content": question}]
    for _ in range(MAX_STEPS):
        answer = clients.openai.chat.completions.create(messages=messages, stream=streamed, **options)
        parts = [chunk.choices[0].delta for chunk in answer] if streamed else [answer.choices[0].message]
        calls = [call for part in parts for call in part.tool_calls or ()]
        if not calls:
            return "".join(part.content or "" for part in parts)
        messages.append({"role": "assistant", "tool_calls": [call.to_dict() for call in calls]})
        for call in calls:
            result = tool(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
    return None


def responses(
    clients: Clients, question: str, tool: Callable | None, streamed: bool = False, *, chained: bool = False
) -> str | None:
    """With `chained`, the server keeps the conversation, and each request has only what is new."""
    function = {"type": "function", "name": NAME, "description": DESCRIPTION, "parameters": SCHEMA}
    options = {"model": "scripted"} | ({"tools": [function]} if tool else {})
    items = [{"role": "user", "content": question}]
    for _ in range(MAX_STEPS):
        answer = clients.openai.responses.create(input=items, stream=streamed, **options)
        response = list(answer)[-1].response if streamed else answer
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return response.output_text
        if chained:
            items, options["previous_response_id"] = [], response.id
        else:
            items = [*items, *response.output]
        for call in calls:
            result = tool(**json.loads(call.arguments))
            items.append({"type": "function_call_output", "call_id": call.call_id, "output": json.dumps(result)})
    return None


def messages(clients: Clients, question: str, tool: Callable | None, streamed: bool = False) -> str | None:
    definition = {"name": NAME, "description": DESCRIPTION, "input_schema": SCHEMA}
    options = {"model": "scripted", "max_tokens": 100} | ({"tools": [definition]} if tool else {})
    history = [{"role": "user", "content": question}]
    for _ in range(MAX_STEPS):
        if streamed:
            with clients.anthropic.messages.stream(messages=history, **options) as stream:
                message = stream.get_final_message()
        else:
            message = clients.anthropic.messages.create(messages=history, **options)
        if message.stop_reason != "tool_use":
            return message.content[0].text
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": json.dumps(tool(**block.input))}
            for block in message.content
        ]
        history += {"role": "assistant", "content": message.content}, {"role": "user", "content": results}
    return None


LOOPS = {"chat": chat, "responses": responses, "chained": partial(responses, chained=True), "anthropic": messages}
