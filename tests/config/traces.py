"""Writes a trace file with one turn for each call."""

import json

from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor


def write_traces(folder, calls):
    """Each call is a tool, its arguments, its result, and any requests that it made, such as "GET http://h/a"."""
    provider = TracerProvider(shutdown_on_exit=False)
    tracer = provider.get_tracer("test")
    with (folder / "traces.json").open("w") as out:
        provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=out)))
        for tool, arguments, result, *requests in calls:
            call = {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": tool,
                "gen_ai.tool.call.arguments": json.dumps(arguments),
                "gen_ai.tool.call.result": json.dumps(result),
            }
            with tracer.start_as_current_span("turn", attributes={"turn_claim.status": "done"}):
                with tracer.start_as_current_span(tool, attributes=call):
                    for method, url in map(str.split, requests):
                        tracer.start_span(method, attributes={"http.request.method": method, "url.full": url}).end()
    return out.name
