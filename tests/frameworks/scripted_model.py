"""A model server on loopback that follows a script, so that each framework uses its real client.

It speaks Chat Completions, Responses and Anthropic's Messages, streamed or not.
"""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler

# A reply, or a tool's name and arguments, or a list of those to be called at once.
Step = str | tuple[str, dict] | list[tuple[str, dict]]
# A call's id, tool and arguments.
Calls = list[tuple[str, str, dict]]
# The whole body, and the events that stream it.
Answer = tuple[dict, list[dict]]


class ScriptedModel:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._ids = itertools.count(1)

    def answer(self, request: BaseHTTPRequestHandler) -> tuple[int, object, dict[str, str]]:
        asked = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
        if not self.steps:
            return 400, {"error": {"message": "the script has ended"}}, {}
        step = self.steps.pop(0)
        text, wanted = (step, []) if isinstance(step, str) else (None, step if isinstance(step, list) else [step])
        calls = [(f"call-{next(self._ids)}", name, arguments) for name, arguments in wanted]
        head = {"id": f"reply-{next(self._ids)}", "model": asked["model"]}
        api = _APIS[request.path.partition("?")[0].rpartition("/")[2]]
        body, events = api(head, text, calls)
        if not asked.get("stream"):
            return 200, body, {"Content-Type": "application/json"}
        if api is _chat_completion:
            stream = "".join(f"data: {data}\n\n" for data in (*map(json.dumps, events), "[DONE]"))
        else:
            stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return 200, stream.encode(), {"Content-Type": "text/event-stream"}


def _chat_completion(head: dict, text: str | None, calls: Calls) -> Answer:
    head, finish = {**head, "created": 1}, "tool_calls" if calls else "stop"
    message: dict = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
            for index, (id, name, given) in enumerate(calls)
        ]
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    whole = {"index": 0, "message": message, "finish_reason": finish}
    parts = {"index": 0, "delta": message}, {"index": 0, "delta": {}, "finish_reason": finish}
    events = [{**head, "object": "chat.completion.chunk", "choices": [part]} for part in parts]
    return {**head, "object": "chat.completion", "choices": [whole], "usage": usage}, events


def _response(head: dict, text: str | None, calls: Calls) -> Answer:
    items = [
        {"type": "function_call", "id": f"item-{id}", "call_id": id, "name": name, "arguments": json.dumps(given)}
        for id, name, given in calls
    ]
    if text is not None:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        items.append({"type": "message", "id": f"item-{head['id']}", "role": "assistant", "content": content})
    output = [{**item, "status": "completed"} for item in items]
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    started = {**head, "object": "response", "created_at": 1, "status": "in_progress", "output": []}
    body = {**started, "status": "completed", "output": output, "usage": usage}
    events = [
        {"type": "response.created", "response": started},
        *({"type": "response.output_item.done", "output_index": at, "item": item} for at, item in enumerate(output)),
        {"type": "response.completed", "response": body},
    ]
    return body, [{**event, "sequence_number": number} for number, event in enumerate(events)]


def _anthropic_message(head: dict, text: str | None, calls: Calls) -> Answer:
    blocks = [{"type": "tool_use", "id": id, "name": name, "input": given} for id, name, given in calls]
    blocks = blocks or [{"type": "text", "text": text}]
    usage, stop = {"input_tokens": 1, "output_tokens": 1}, {"stop_reason": "tool_use" if calls else "end_turn"}
    started = {**head, "type": "message", "role": "assistant", "content": [], "stop_reason": None, "usage": usage}
    events = [
        {"type": "message_start", "message": started},
        *({**event, "index": index} for index, block in enumerate(blocks) for event in _block_events(block)),
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]
    return {**started, "content": blocks, **stop}, events


def _block_events(block: dict) -> Iterator[dict]:
    if block["type"] == "text":
        empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield {"type": "content_block_start", "content_block": block | empty}
    yield {"type": "content_block_delta", "delta": delta}
    yield {"type": "content_block_stop"}


_APIS = {"completions": _chat_completion, "responses": _response, "messages": _anthropic_message}
