"""A whole service with a hand-written loop and global providers: `python -m ... MODEL_URL METRICS_ADDRESS`.

For each line of input it runs the loop of that name, and prints the reply. At the end of its input it prints what its
filtered log exporter was given.
"""

import sys

from opentelemetry import logs, trace
from opentelemetry.instrumentation.genai.anthropic import AnthropicInstrumentor
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace import TracerProvider

import otel_effects
from tests.frameworks.plain_loops import LOOPS, Clients


def update_ticket(id: str, priority: str) -> dict:
    return {"ok": False, "error": "the ticket is locked"}


def main(model_url: str, metrics_address: str) -> None:
    exporter, logger_provider = InMemoryLogRecordExporter(), LoggerProvider()
    logger_provider.add_log_record_processor(SimpleLogRecordProcessor(otel_effects.ContentFilter(exporter)))
    logs.set_logger_provider(logger_provider)
    trace.set_tracer_provider(TracerProvider())
    OpenAIInstrumentor().instrument()
    AnthropicInstrumentor().instrument()

    otel_effects.install(metrics_address=metrics_address)

    clients = Clients(model_url)
    for line in sys.stdin:
        print(LOOPS[line.strip()](clients, "Please set ticket T-1 to priority P1.", update_ticket), flush=True)
    for record in exporter.get_finished_logs():
        print(record.to_json(indent=None))


if __name__ == "__main__":
    main(*sys.argv[1:])
