"""A hand-written agent loop that makes only model spans, and an entry point to send them to."""

import itertools
import json

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from otel_effects._common.settings import Settings
from otel_effects._join import FlushMode, JoinPolicy
from otel_effects._otlp.from_proto import spans_from_proto
from otel_effects._pipeline.engine import Engine
from tests.processor.watched import summary

OK, FAILED = '{"ok": true}', "Error: 503 Service Unavailable"
CLAIM = "I've updated ticket T-1 to P1."
TOOLS = json.dumps([{"name": "get_ticket"}, {"name": "update_ticket"}, {"name": "send_email"}])
_ids = itertools.count()


def text(role, content):
    return {"role": role, "parts": [{"type": "text", "content": content}]}


class Loop:
    """With `chained` the provider holds the messages, so each input has only what is new."""

    def __init__(self, tracer, request="Set T-1 to P1.", *, tools=TOOLS, call_id=..., chained=False, parent=None):
        self.tracer, self.tools, self.call_id, self.chained, self.parent = tracer, tools, call_id, chained, parent
        self.messages = [text("user", request)]

    def model(self, output, reason, **more):
        attributes = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(self.messages), **more}
        if self.tools:
            attributes["gen_ai.tool.definitions"] = self.tools
        if output:
            attributes |= {"gen_ai.output.messages": json.dumps([output]), "gen_ai.response.finish_reasons": [reason]}
            self.messages = [] if self.chained else [*self.messages, output]
        span = self.start(attributes)
        if not output:
            span.set_status(trace.StatusCode.ERROR, "RateLimitError")
        span.end()

    def start(self, attributes):
        return self.tracer.start_span(
            "span", self.parent and trace.set_span_in_context(self.parent), attributes=attributes
        )

    def ask(self, *calls):
        """Each call is a tool's name and its arguments."""
        ids = [f"call_{next(_ids)}" if self.call_id is ... else self.call_id for _ in calls]
        parts = [
            {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}
            for call_id, (name, arguments) in zip(ids, calls, strict=True)
        ]
        self.model({"role": "assistant", "parts": parts}, "tool_calls")
        return ids

    def answer(self, call_id, result):
        self.messages.append(
            {"role": "tool", "parts": [{"type": "tool_call_response", "id": call_id, "response": result}]}
        )

    def call(self, result=OK, tool="update_ticket", ticket="T-1", span=None):
        """One step. `span` is the attributes of a span that the tool makes."""
        [call_id] = self.ask((tool, {"id": ticket}))
        if span:
            self.start(span).end()
        self.answer(call_id, result)
        return self

    def fail(self):
        self.model(None, None)
        return self

    def reply(self, message=CLAIM, reason="stop"):
        self.model(text("assistant", message), reason)
        return self

    def user(self, message):
        self.messages.append(text("user", message))
        return self


class Sent:
    """Collects spans, and gives them to an engine as the server or `check` would."""

    def __init__(self, policy, **settings):
        self.exporter = InMemorySpanExporter()
        self.provider = TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.tracer = self.provider.get_tracer("test")
        self.seen, self.drops, self.now = [], [], 0.0
        chosen = Settings(**settings)
        self.engine = Engine(chosen, lambda reason, *_: self.drops.append(reason), policy(chosen))
        self.order = lambda spans: spans

    def send(self):
        spans = spans_from_proto(encode_spans(self.exporter.get_finished_spans()).SerializeToString())
        self.exporter.clear()
        for span in self.order(sorted(spans, key=lambda span: span.end)):
            self.engine.add(span, self.now)

    def wait(self, seconds):
        self.send()
        for _ in range(int(seconds)):
            self.now += 1
            self.seen += self.engine.verdicts(self.now)
        return [summary(verdict) for verdict in self.seen if verdict.turn.is_turn]

    def verdicts(self):
        self.send()
        self.seen += self.engine.verdicts(self.now, FlushMode.FINAL)
        assert "internal_error" not in self.drops
        return [verdict for verdict in self.seen if verdict.turn.is_turn]

    def judged(self):
        return [summary(verdict) for verdict in self.verdicts()]


def server(*, sharded=False, **settings):
    return Sent(
        lambda chosen: JoinPolicy.for_server(chosen, parent_wait=60, probe_wait=60, sharded=sharded), **settings
    )


def files(**settings):
    return Sent(JoinPolicy.for_files, **settings)


def remote_parent():
    return trace.NonRecordingSpan(trace.SpanContext(next(_ids) + 1, 7, True, trace.TraceFlags(1)))
