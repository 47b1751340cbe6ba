import { once } from "node:events";
import { request } from "node:http";
import { settings, spending } from "./state.mjs";
import { recorded, write } from "./wire.mjs";

const COST_OF_A_CALL = 0.006;
const ERRORS = { 404: "model_not_found", 429: "rate_limit", 500: "server_error", 529: "server_error" };

/** Resolves with a `block` of content or a `failure`, and any news of a subscription's `limit`. */
export async function callModel(messages, turnStart, signal) {
  const { model, signedOut } = settings();
  if (signedOut) return { failure: { transcript: "signed-out" } };
  const body = JSON.stringify({ stream: true, tools: [{ name: "Bash" }], messages, turnStart });
  // Loading `fetch` would cost more than all the rest of this process.
  const [response] = await once(request(`${model}/v1/messages`, { method: "POST", signal }).end(body), "response");
  const text = Buffer.concat(await response.toArray()).toString();
  const [status, limit] = [response.statusCode, limitIn(response.headers)];
  if (limit?.status === "rejected") return { limit, failure: { transcript: "limit-reached" } };
  if (status !== 200)
    return { failure: { transcript: "overloaded", status, error: ERRORS[status] ?? "invalid_request" } };
  const events = [...text.matchAll(/^data: (.*)/gm)].map(([, json]) => JSON.parse(json));
  const { content_block: block } = events.find(({ type }) => type === "content_block_start");
  const { delta } = events.find(({ type }) => type === "content_block_delta");
  spending.usd += COST_OF_A_CALL;
  return { limit, block: { ...block, text: delta.text, input: delta.partial_json && JSON.parse(delta.partial_json) } };
}

function limitIn(headers) {
  const [status, reset, used] = ["status", "reset", "5h-utilization"].map(
    (name) => headers[`anthropic-ratelimit-unified-${name}`],
  );
  return status && { status, resetsAt: Number(reset), utilization: status === "rejected" ? undefined : Number(used) };
}

export function reportLimit(limit) {
  const [frame] = recorded(limit.status === "allowed_warning" ? "limit-near" : "limit-reached", "rate_limit_event");
  write(frame, { rate_limit_info: { ...frame.rate_limit_info, ...limit } });
}

/** Writes the failure as Claude's message, and returns the turn's end. */
export function reportFailure({ transcript, status, error }, values) {
  const [frame] = recorded(transcript, "assistant");
  const text = frame.message.content[0].text.replace("529", status);
  const message = { ...frame.message, content: [{ type: "text", text }] };
  const withStatus = status && { api_error_status: status };
  write(frame, { message, error: error ?? frame.error, ...withStatus, ...values });
  return { transcript, result: text, ...withStatus };
}
