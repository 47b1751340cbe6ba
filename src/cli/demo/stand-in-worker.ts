import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import * as z from "zod";

/** The program that the demo's hub starts in place of `claude -p`. It follows a script, and calls no model. */

const DISCLAIMER = "This is the demo's scripted stand-in, not Claude.";

const fromHub = z.discriminatedUnion("type", [
  z.object({ type: z.literal("user"), uuid: z.string(), message: z.object({ content: z.string() }) }),
  z.object({ type: z.literal("control_request"), request_id: z.string() }),
  z.object({
    type: z.literal("control_response"),
    response: z.object({ request_id: z.string(), response: z.unknown().optional() }),
  }),
]);

const waiting = new Map<string, (answer: unknown) => void>();

function write(message: object): void {
  process.stdout.write(`${JSON.stringify(message)}\n`);
}

/** Resolves once the hub has answered. */
function ask(id: string, request: object): Promise<unknown> {
  write({ type: "control_request", request_id: id, request });
  return new Promise((resolve) => waiting.set(id, resolve));
}

async function fixFailure(eventId: string): Promise<void> {
  const callTool = (name: string, input: object): Promise<unknown> =>
    ask(name, { subtype: "mcp_message", message: { id: 1, method: "tools/call", params: { name, arguments: input } } });
  writeFileSync("total.cjs", readFileSync("total.cjs", "utf8").replace("sum + price", "sum + price * quantity"));

  // The hub learns of the check as it does from Claude Code: from a hook before it, and from its result.
  const [id, input] = ["check", { command: "node test.cjs" }];
  write({ type: "assistant", message: { content: [{ type: "tool_use", id, name: "Bash", input }] } });
  const hook = { tool_use_id: id, tool_name: "Bash", tool_input: input, cwd: process.cwd() };
  await ask(id, { subtype: "hook_callback", input: hook });
  const { status } = spawnSync(process.execPath, ["test.cjs"]);
  const result = { type: "tool_result", tool_use_id: id, content: `Exit code ${status}`, is_error: status !== 0 };
  write({ type: "user", message: { content: [result] } });

  const title = "Count each item's quantity in the total";
  const said = JSON.stringify(await callTool("publish", { title, body: DISCLAIMER }));
  const done = { outcome: "done", summary: "The total left out quantities." };
  const report = said.includes("waits for approval") ? done : { outcome: "needs-human", summary: said };
  await callTool("ack", { event_ids: [eventId], ...report });
}

async function takeTurn(uuid: string, content: string): Promise<void> {
  write({ type: "user", uuid, isReplay: true });
  const [, failureId] = /^<channel [^>]*event_id="(\w+)" via="ci"/.exec(content) ?? [];
  if (failureId) await fixFailure(failureId);
  write({ type: "result", result: DISCLAIMER, user_message_uuids: [uuid] });
}

for await (const line of createInterface({ input: process.stdin })) {
  const message = fromHub.parse(JSON.parse(line));
  if (message.type === "user") void takeTurn(message.uuid, message.message.content);
  else if (message.type === "control_response") waiting.get(message.response.request_id)?.(message.response.response);
  else {
    // One answer serves for both things that the hub asks of a new process: its version and its settings.
    const response = { claude_code_version: "99.0.0", sources: [] };
    write({ type: "control_response", response: { request_id: message.request_id, response } });
  }
}
