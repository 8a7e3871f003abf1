"""The exports of trace stores give the verdict that OTLP does, and any other file is named."""

import copy
import io
import json

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from otel_effects._common.files import refuse
from otel_effects._trace_files.exported import ExportError, time_of
from otel_effects._trace_files.reading import json_requests
from tests.check.exports import ERROR, EXPORTS, MODEL, RUN, START, TOOL, TRACE, observation, tags
from tests.check.samples import as_lines, request


def spans_in(document):
    return [span for spans in json_requests(iter([("input", document)]), refuse, lambda *_: True) for span in spans]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("form", EXPORTS)
def test_each_export_gives_its_turn(shell, form, indent):
    [record] = shell.check(json.dumps(EXPORTS[form], indent=indent), "--json").records
    assert (record["trace_id"], record["span_id"], int(record["start_time_unix_nano"])) == (TRACE, RUN, START * 10**9)
    [finding] = record["findings"]
    assert (finding["kind"], finding["tool"]) == ("masked_failure", "update_ticket")
    assert ERROR in json.dumps(finding["evidence"])


@pytest.mark.parametrize("form", ["Jaeger's API", "Langfuse's download", "Phoenix's dataframe", "Tempo's second API"])
def test_audit_reads_an_export_as_it_does_otlp(shell, form):
    def audit(form):
        return shell.run("audit", shell.file(json.dumps(EXPORTS[form])))

    assert audit(form) == audit("Tempo's first API")
    assert audit(form).status != 2


@pytest.mark.parametrize("field", [{"trace": EXPORTS["Tempo's first API"]}, {"resource_metrics": []}, {"batches": []}])
def test_audit_does_not_take_a_table_of_runs_for_traces(shell, field):
    ran = shell.run("audit", shell.file([{"id": at, "end": "completed", **field} for at in range(7)]))
    assert "7 runs" in ran.out


def test_what_the_real_console_exporter_prints(shell):
    printed, provider = io.StringIO(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=printed)))
    tracer = provider.get_tracer("app")
    with tracer.start_as_current_span("turn", attributes={"turn_claim.status": "done"}):
        tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "update_ticket"}
        with pytest.raises(PermissionError), tracer.start_as_current_span("tool", attributes=tool):
            raise PermissionError(ERROR)
    assert f"PermissionError: {ERROR}" in shell.check(printed.getvalue()).out
    among_prints = printed.getvalue().replace("\n}\n", "\n}\nthe agent says hello\n")
    assert shell.check(among_prints, "--skip-bad", "--json").records[0]["verdict"] == "not_landed"


def test_jaegers_tags_logs_and_references_become_a_spans_own_fields():
    trace = copy.deepcopy(EXPORTS["Jaeger's trace alone"])
    raw = trace["spans"][1]
    raw["tags"] += tags({"otel.library.name": "old", "span.kind": "client", "list": '["a","b"]', "text": '["a", 1]'})
    raw["logs"] = [{"timestamp": 1, "fields": tags({"event": "exception", "exception.type": "KeyError"})}]
    raw["references"].insert(0, {"refType": "FOLLOWS_FROM", "traceID": TRACE, "spanID": MODEL})
    run, span, model = spans_in(trace)
    assert (span.scope, span.is_client, span.service, span.failure()) == ("old", True, "desk", ERROR)
    assert (span.parent_key, span.links(), span.end - span.start) == (run.key, [model.key], 10**9)
    assert span.events() == [("exception", {"exception.type": "KeyError"})]
    assert (span.attributes["list"], span.attributes["text"]) == (["a", "b"], '["a", 1]')


def test_a_langfuse_trace_from_before_opentelemetry_has_any_ids_and_is_its_own_root(shell):
    _, *observations = copy.deepcopy(EXPORTS["a list of traces from Langfuse's SDK"][0]["observations"])
    for at, each in enumerate(observations):
        each |= {"id": f"time-14-13-2{at}_chatcmpl", "traceId": "order 7", "parentObservationId": None}
    trace = {"id": "order 7", "name": "support", "sessionId": "s-1", "observations": observations}
    [record] = shell.check([trace], "--json").records
    assert (record["verdict"], record["conversation_id"]) == ("not_landed", "s-1")


@pytest.mark.parametrize(
    ("original", "scope", "output", "restored"),
    [
        ({"openinference.span.kind": "TOOL"}, "", {"ok": True}, {"input.value": "in", "output.value": '{"ok":true}'}),
        ({"openinference.span.kind": "TOOL", "output.value": "own"}, "", "other", {"output.value": "own"}),
        ({"openinference.span.kind": "LLM"}, "", '"hi"', {"langfuse.observation.output": "hi"}),
        ({"ai.operationId": "ai.toolCall"}, "ai", "x", {"ai.toolCall.args": "in", "ai.toolCall.result": "x"}),
        (
            {"ai.operationId": "ai.generateText.doGenerate"},
            "ai",
            {"role": "assistant", "content": "hi", "tool_calls": "[]"},
            {"ai.response.text": "hi", "ai.response.toolCalls": "[]"},
        ),
        ({"gen_ai.operation.name": "invoke_agent"}, "pydantic-ai", "hi", {"final_result": "hi"}),
        ({"gen_ai.operation.name": "execute_tool"}, "gcp.vertex.agent", "x", {"gcp.vertex.agent.tool_response": "x"}),
        ({"traceloop.span.kind": "tool"}, "", "x", {"traceloop.entity.output": "x"}),
    ],
)
def test_content_that_langfuse_moved_gets_its_name_back(original, scope, output, restored):
    metadata = {"attributes": original, "scope": {"name": scope}}
    [span] = spans_in(observation("b1", None, "x", 0, 1, input="in", output=output, metadata=metadata))
    assert restored.items() <= span.attributes.items()


def test_phoenix_gives_back_what_it_parsed_and_drops_what_it_added():
    [row, *_] = EXPORTS["Phoenix's API"]["data"]
    [span] = spans_in(row | {"attributes": {"metadata.langgraph_node": "model", "count": 2.0, "gap": float("nan")}})
    assert span.attributes == {"metadata": '{"langgraph_node":"model"}', "count": 2, "openinference.span.kind": "AGENT"}
    [span] = spans_in(row | {"attributes": {"gen_ai": {"operation.name": "chat"}, "openinference.span.kind": "LLM"}})
    assert span.attributes == {"gen_ai.operation.name": "chat"}


def test_a_list_that_may_have_been_cut_does_not_prove_a_call_missing(shell):
    run, _, model = EXPORTS["Langfuse's API, with the content moved"]["observations"]
    run = run | {"output": model["output"]}
    [whole] = shell.check([{"id": TRACE, "observations": [run]}], "--json").records
    [listed] = shell.check([{"data": [run]}], "--json").records
    assert (whole["verdict"], listed["verdict"]) == ("not_landed", "unknown")


@pytest.mark.parametrize(
    "time",
    [
        *(START * unit for unit in (1, 1.0, 10**3, 10**6, 10**9)),
        "2026-09-21T14:13:20Z",
        "2026-09-21 14:13:20.000000000",
        "2026-09-21T16:13:20.0+02:00",
        "2026-09-21T09:13:20-0500",
    ],
)
def test_every_spelling_of_a_time(time):
    assert time_of(time) == START * 10**9


@pytest.mark.parametrize("time", [None, True, -1, 1e99, "21/09/2026", "2026-13-01T00:00:00Z", "9999-01-01T00:00:00Z"])
def test_what_is_no_time(time):
    with pytest.raises(ExportError, match="a time must be"):
        time_of(time)


OTHERS = {
    "Zipkin": [{"traceId": TRACE, "id": RUN, "name": "get", "localEndpoint": {"serviceName": "desk"}}],
    "Datadog": [[{"trace_id": 1, "span_id": 2, "service": "desk", "resource": "GET /"}]],
    "LANGSMITH_OTEL_ENABLED": {"runs": [{"id": "1", "run_type": "chain", "inputs": {}}]},
    "an MLflow trace": {"info": {"trace_id": "tr-1"}, "data": {"spans": [{"name": "agent"}]}},
    "a chat transcript": [{"role": "user", "content": "Hello"}],
    "Go's stdout exporter": {"Name": "get", "SpanContext": {"TraceID": TRACE}},
    "/api/v2/traces/ID": {"traces": [{"traceID": TRACE, "rootServiceName": "desk"}]},
    "/api/public/traces/ID": {"data": [{"id": TRACE, "htmlPath": "/t", "observations": [RUN]}]},
    "a span, in a format that is not known": {"spans": [{"spanId": RUN}]},
    "not where OTLP has them": {"resourceSpans": [{"spans": [{"spanId": RUN, "startTimeUnixNano": "1"}]}]},
    "JSON with no resourceSpans": {"data": [], "items": [{"spanId": RUN}]},
    "record 2: this seems to be from Langfuse, but a time must be": [
        observation(RUN, None, "x", 0, 1),
        observation(TOOL, None, "x", 0, 1, startTime="noon"),
    ],
    "from Jaeger, but a span must have a trace id": {"spans": [{"operationName": "get"}]},
    "seems to be CSV": "name,span_kind,context.span_id\r\nchat,LLM,a1\r\n",
    "a Parquet file": b"PAR1\x15\x04\x15\x00",
    "JavaScript's console exporter": "{\n  resource: {\n    attributes: {}\n  }\n}\n",
    "the Collector's debug exporter": "2026-09-21T14:13:20Z\tinfo\tResourceSpans #0\nResource SchemaURL:\n",
    "a web page": "<!DOCTYPE html>\n<title>Sign in</title>",
}


@pytest.mark.parametrize("named", OTHERS)
def test_any_other_file_is_refused_with_what_it_seems_to_be(shell, named):
    content = OTHERS[named]
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    ran = shell.check(content)
    assert (ran.status, ran.out) == (2, "")
    assert named in ran.err
    assert "holds no spans" not in shell.check(content, "--skip-bad").out


def test_a_title_with_commas_is_not_csv(shell):
    assert shell.check("Traces, prod, Monday\nby Ann, Bo, Cy\n" + as_lines(EXPORTS["Jaeger's API"])).status == 1


def test_spans_with_no_turn_are_counted_and_an_empty_export_has_none(shell):
    ran = shell.check([request(1, {"http.route": "/"}, {"db.system": "sqlite"})])
    assert (ran.status, "holds 2 spans, but no turn" in ran.out) == (3, True)
    ran = shell.check([{"data": [], "total": 0}])
    assert (ran.status, "holds no spans" in ran.out) == (3, True)
