"""Each framework under each of its instrumentations, set up as docs/start/frameworks.md says, with its uploads off."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import agents
import pydantic_ai
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langsmith import tracing_context
from openai import AsyncOpenAI
from openinference.instrumentation import TraceConfig
from openinference.instrumentation import langchain as openinference_langchain
from openinference.instrumentation import openai_agents as openinference_agents
from opentelemetry.instrumentation.genai import langchain as official_langchain
from opentelemetry.instrumentation.genai import openai as official_openai
from opentelemetry.instrumentation.genai import openai_agents as official_agents
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
QUESTION = "Please set ticket T-1 to priority P1."

# Runs one turn, given the model's client, the tools and whether to stream.
Ask = Callable[[AsyncOpenAI, Sequence[Callable], bool], Awaitable[None]]


async def ask_pydantic_ai(client: AsyncOpenAI, tools: Sequence[Callable], streamed: bool) -> None:
    model = OpenAIChatModel("scripted", provider=OpenAIProvider(openai_client=client))
    agent = pydantic_ai.Agent(model, name="support", tools=tools)
    if not streamed:
        await agent.run(QUESTION)
        return
    async with agent.run_stream(QUESTION) as stream:
        await stream.get_output()


async def ask_openai_agents(client: AsyncOpenAI, tools: Sequence[Callable], streamed: bool) -> None:
    model = agents.OpenAIChatCompletionsModel("scripted", client)
    agent = agents.Agent("support", model=model, tools=[agents.function_tool(tool) for tool in tools])
    if not streamed:
        await agents.Runner.run(agent, QUESTION)
        return
    async for _ in agents.Runner.run_streamed(agent, QUESTION).stream_events():
        pass


async def ask_langgraph(client: AsyncOpenAI, tools: Sequence[Callable], streamed: bool, **options: object) -> None:
    model = ChatOpenAI(model="scripted", api_key="none", root_async_client=client, async_client=client.chat.completions)
    agent = create_agent(model, tools, name="support", **options)
    with tracing_context(enabled=False):
        if not streamed:
            await agent.ainvoke({"messages": [("user", QUESTION)]})
            return
        async for _ in agent.astream({"messages": [("user", QUESTION)]}, stream_mode="messages"):
            pass


@contextmanager
def native(provider, content: bool, monkeypatch) -> Iterator[None]:
    pydantic_ai.Agent.instrument_all(InstrumentationSettings(tracer_provider=provider, include_content=content))
    try:
        yield
    finally:
        pydantic_ai.Agent.instrument_all(False)


@contextmanager
def instrumented(instrumentors: Sequence[type], provider, content: bool, monkeypatch) -> Iterator[None]:
    """The official packages read the variable, and OpenInference its `config`."""
    monkeypatch.setenv(CAPTURE, "SPAN_ONLY" if content else "NO_CONTENT")
    config = TraceConfig(hide_inputs=not content, hide_outputs=not content)
    agents.set_trace_processors([])  # the default one uploads to OpenAI
    with ExitStack() as undo:
        undo.callback(agents.set_trace_processors, [])
        for instrumentor in instrumentors:
            instrumentor().instrument(tracer_provider=provider, config=config)
            undo.callback(instrumentor().uninstrument)
        yield


STACKS: dict[str, tuple[Callable, Ask]] = {
    "pydantic_ai": (native, ask_pydantic_ai),
    "openai_agents-openinference": (
        partial(instrumented, [openinference_agents.OpenAIAgentsInstrumentor]),
        ask_openai_agents,
    ),
    "openai_agents-official": (
        partial(instrumented, [official_agents.OpenAIAgentsInstrumentor, official_openai.OpenAIInstrumentor]),
        ask_openai_agents,
    ),
    "langgraph-openinference": (partial(instrumented, [openinference_langchain.LangChainInstrumentor]), ask_langgraph),
    "langgraph-official": (partial(instrumented, [official_langchain.LangChainInstrumentor]), ask_langgraph),
}
