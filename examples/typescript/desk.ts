// A scripted agent on the help desk of examples/desk. It has no probe code: `otel-effects serve --config` reads back.
// Each line of standard input is a turn, such as ["update_ticket", {"ticket_id": 1, "priority": "P1"}].
import { createInterface } from "node:readline";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { tool, turn } from "./effects.js";

type Arguments = Record<string, unknown>;

const provider = new NodeTracerProvider({
  resource: resourceFromAttributes({ "service.name": "typescript-desk" }),
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
provider.register();

const ROUTES: Record<string, [string, string]> = {
  create_ticket: ["POST", "/tickets"],
  update_ticket: ["PATCH", "/tickets/{ticket_id}"],
  delete_ticket: ["DELETE", "/tickets/{ticket_id}"],
  close_ticket: ["POST", "/tickets/{ticket_id}/close"],
  assign_ticket: ["PUT", "/tickets/{ticket_id}/assignee"],
  add_tag: ["POST", "/tickets/{ticket_id}/tags"],
  add_comment: ["POST", "/tickets/{ticket_id}/comments"],
  issue_refund: ["POST", "/refunds"],
};

async function request(name: string, args: Arguments): Promise<string> {
  const [method, path] = ROUTES[name];
  const response = await fetch(process.env.DESK_URL + path.replace("{ticket_id}", String(args.ticket_id)), {
    method,
    headers: { Authorization: `Bearer ${process.env.DESK_TOKEN}`, "Content-Type": "application/json" },
    body: JSON.stringify(args),
  });
  const body = await response.text();
  if (!response.ok) throw new Error(`HTTP ${response.status}: ${body}`);
  const location = response.headers.get("location");
  return location ? JSON.stringify({ location }) : body;
}

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

async function takeTurns(): Promise<void> {
  for (let line = await lines.next(); !line.done; line = await lines.next()) {
    const [name, args] = JSON.parse(line.value) as [string, Arguments];
    // Like a model, it takes any answer that shows no error for success.
    await turn("support", () => tool(name, args, () => request(name, args)).then(() => "done", () => "not_done"));
  }
}

await Promise.all(Array.from({ length: 8 }, takeTurns));
await provider.shutdown();
