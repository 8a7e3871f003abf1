"""Frameworks' special tool names and messages.

These apply whichever convention carried them, since one framework can be traced by several instrumentations.
"""

from typing import Literal

from otel_effects._model.span import CallKind

# Google ADK replays other agents' steps to a model as user messages with this prefix.
REPLAYED_MESSAGE = "For context:"

# smolagents' output tool returns the answer, which a streamed run has nowhere else. Pydantic AI's is given it.
ANSWER_IN: dict[str, Literal["arguments", "result"]] = {"final_answer": "result", "final_result": "arguments"}


def call_kind(name: str) -> CallKind:
    if name.startswith(("final_answer", "final_result")):
        return "output"
    if name.startswith("transfer_to_"):  # openai-agents, Google ADK and LangGraph
        return "handoff"
    if name.startswith("python_interpreter"):  # smolagents' CodeAgent
        return "code"
    # LangChain gets a structured output by offering the schema's class as a tool.
    return "schema" if name[:1].isupper() else "tool"
