"""Frameworks' special tool names and messages, which apply whichever instrumentation traced the framework."""

import re
from functools import lru_cache
from typing import Literal

from otel_effects._model.span import CallKind

# Google ADK replays other agents' steps to a model as user messages with this prefix.
REPLAYED_MESSAGE = "For context:"

# What openai-agents calls a trace unless it is told otherwise.
TRACE_NAME = "Agent workflow"

# Where each output tool holds the answer: smolagents' result (a streamed run's only copy), Pydantic AI's arguments.
ANSWER_IN: dict[str, Literal["arguments", "result"]] = {"final_answer": "result", "final_result": "arguments"}

# An application whose framework takes no history, such as CrewAI, pastes the conversation into the request.
_QUOTED_REPLY = re.compile(r"\n(?:[Aa]ssistant|ASSISTANT|AI|Agent): ")
_QUOTED_REQUEST = re.compile(r"^(?:[Uu]ser|USER|Human|Customer): ", re.MULTILINE)
_REACT_ANSWER = re.compile(r"\n(?:Final )?Answer: ?")


def after_quoted_replies(request: str) -> str | None:
    """The user's own latest words, if the request quotes an earlier reply."""
    *before, last = _QUOTED_REPLY.split(request) if "\n" in request else [request]
    return _QUOTED_REQUEST.split(last.partition("\n")[2])[-1].strip() if before else None


def react_answer(text: str) -> str | None:
    """What the user is shown of a reply in the ReAct format of LlamaIndex and CrewAI. None for a step on the way."""
    found = _REACT_ANSWER.search(text)
    return text[found.end() :] if found else None if "\nAction:" in text else text


@lru_cache(1024)
def call_kind(name: str) -> CallKind:
    if name.startswith(("final_answer", "final_result")):
        return "output"
    if name.startswith("transfer_to_"):  # openai-agents, Google ADK and LangGraph
        return "handoff"
    if name.startswith("python_interpreter"):  # smolagents' CodeAgent
        return "code"
    # LangChain gets a structured output by offering the schema's class as a tool.
    return "schema" if name[:1].isupper() else "tool"
