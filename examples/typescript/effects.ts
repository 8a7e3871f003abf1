// Tags a turn, its writes and their probes with nothing but the OpenTelemetry API. Copy this file.
import { context, createContextKey, SpanStatusCode, trace } from "@opentelemetry/api";

export type Status = "done" | "not_done" | "unknown";
export type Claim = Status | "none";
export type Report = { status: Status; reason?: string; error?: string };

const tracer = trace.getTracer("support-agent");
const WRITES = createContextKey("writes of this turn");

/** Runs a turn. `run` returns what the agent's reply claims about its writes. */
export function turn(agent: string, run: () => Promise<Claim>): Promise<Claim> {
  const writes = { count: 0 };
  const options = { attributes: { "gen_ai.agent.name": agent } };
  return tracer.startActiveSpan(`turn ${agent}`, options, context.active().setValue(WRITES, writes), async (span) => {
    try {
      const claim = await run();
      span.setAttributes({ "turn_claim.status": claim, "agent_effects.turn.end": "completed" });
      return claim;
    } catch (error) {
      span.setAttribute("agent_effects.turn.end", "error").setStatus({ code: SpanStatusCode.ERROR });
      throw error;
    } finally {
      // The count is how the server tells a call that was never made from a span that was lost.
      span.setAttribute("agent_effects.turn.writes", writes.count).end();
    }
  });
}

/** Runs a write. `landed` reads the system of record, and says whether the state is as intended. */
export function write(tool: string, call: () => Promise<Report>, landed?: () => Promise<boolean>): Promise<Report> {
  const writes = context.active().getValue(WRITES) as { count: number } | undefined;
  if (writes) writes.count += 1;
  return tracer.startActiveSpan(tool, { attributes: { "turn_effect.tool": tool } }, async (span) => {
    // A call that throws may still have committed.
    let report: Report = { status: "unknown", error: "threw" };
    try {
      return (report = await call());
    } finally {
      span.setAttributes({
        "turn_effect.status": report.status,
        "turn_effect.reason": report.reason,
        "turn_effect.error": report.error,
      });
      if (landed) await probe(tool, landed);
      span.end();
    }
  });
}

/** Runs a write that the server is to probe. Its span holds the arguments and the result, which are users' content. */
export function tool(name: string, args: object, call: () => Promise<string>): Promise<string> {
  const writes = context.active().getValue(WRITES) as { count: number } | undefined;
  if (writes) writes.count += 1;
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": name,
    "gen_ai.tool.call.arguments": JSON.stringify(args),
  };
  return tracer.startActiveSpan(`execute_tool ${name}`, { attributes }, async (span) => {
    try {
      const result = await call();
      span.setAttribute("gen_ai.tool.call.result", result);
      return result;
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR, message: String(error) });
      throw error;
    } finally {
      span.end();
    }
  });
}

function probe(tool: string, landed: () => Promise<boolean>): Promise<void> {
  return tracer.startActiveSpan(`probe ${tool}`, async (span) => {
    // A read that fails says nothing about the write.
    let status: Status = "unknown";
    try {
      status = (await landed()) ? "done" : "not_done";
    } catch {
      span.setStatus({ code: SpanStatusCode.ERROR });
    }
    span.setAttribute("probe.status", status).end();
  });
}
