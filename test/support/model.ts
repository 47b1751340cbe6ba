import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/**
 * A stand-in for the Messages API. Each request of the main conversation takes the next step of `script`: text,
 * `{ text }`, `{ tool, input }`, `{ status }`, or a function of the request's messages that gives one of those.
 * An object may add `limit: { utilization, resetsAt }`: how much of a subscription's five hours is used, and when, in
 * seconds, they end. With status 429 the limit is reached.
 */
export async function startModel() {
  const model = { script: [], requests: [] };
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
    if (!body.stream) return response.writeHead(404).end("{}");
    const isMain = body.tools?.some(({ name }) => name === "Bash");
    if (isMain) model.requests.push(JSON.stringify(body.messages));
    const number = model.requests.length;
    const next = (isMain && model.script.shift()) || "ok";
    const step = typeof next === "function" ? await next(model.requests.at(-1), body) : next;
    if (step.limit) response.setHeaders(limitHeaders(step.limit, step.status === 429));
    if (step.status) {
      const error = { type: step.status === 429 ? "rate_limit_error" : "invalid_request_error", message: "scripted" };
      return response
        .writeHead(step.status, { "content-type": "application/json" })
        .end(JSON.stringify({ type: "error", error }));
    }
    const text = typeof step === "string" ? step : step.text;
    const isText = text !== undefined;
    const block = isText
      ? { type: "text", text: "" }
      : { type: "tool_use", id: `toolu_${number}`, name: step.tool, input: {} };
    const delta = isText
      ? { type: "text_delta", text }
      : { type: "input_json_delta", partial_json: JSON.stringify(step.input ?? {}) };
    const usage = { input_tokens: 1000, output_tokens: 100 };
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of [
      {
        type: "message_start",
        message: {
          id: `msg_${Math.random()}`,
          type: "message",
          role: "assistant",
          model: body.model,
          content: [],
          usage,
        },
      },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: isText ? "end_turn" : "tool_use" }, usage },
      { type: "message_stop" },
    ]) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return Object.assign(model, { url: `http://127.0.0.1:${server.address().port}` });
}

function limitHeaders({ utilization = 1, resetsAt }, isReached) {
  const isNear = utilization >= 0.9;
  const values = {
    status: isReached ? "rejected" : isNear ? "allowed_warning" : "allowed",
    reset: resetsAt,
    "representative-claim": "five_hour",
    "5h-utilization": utilization,
    "5h-reset": resetsAt,
    ...(isNear && !isReached && { "5h-surpassed-threshold": 0.9 }),
  };
  return new Map(Object.entries(values).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, `${value}`]));
}
