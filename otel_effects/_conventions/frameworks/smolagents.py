"""smolagents writes the calls in its history as text, in messages with roles of its own."""

from __future__ import annotations

from otel_effects._classify.results import parse_loosely
from otel_effects._conventions.messages import Answer, Message, parse_message


def restore_calls(messages: list[Message]) -> list[Message]:
    asked: list[str | None] = []
    for message in messages:
        heading, _, body = (message.text or "").partition("\n")
        if message.role == "tool-call":
            message.requests = parse_message({"role": "assistant", "tool_calls": parse_loosely(body)}).requests
            asked = [request.call_id for request in message.requests]
        elif message.role == "tool-response":
            message.answers = [Answer(call_id, body, failed=heading != "Observation:") for call_id in asked]
    return messages
