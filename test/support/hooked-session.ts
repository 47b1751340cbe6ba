import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { sessionMethods } from "../../src/hub/api/session-methods.ts";
import { newRequestId } from "../../src/link/dialogs.ts";
import { invoke } from "../../src/link/peer.ts";
import { OUR_VERSIONS } from "../../src/link/versions.ts";
import { renderAttributes } from "../../src/protocol/event.ts";
import { Hooks } from "../../src/session/hooks/hooks.ts";

export const { hooks: PLUGIN_HOOKS } = JSON.parse(readFileSync("plugin/hooks/hooks.json", "utf8"));

/** The tool and the arguments with which Claude Code calls a hook, as the plugin's own hooks.json says. */
export function hookCall(event, fields = {}) {
  const [{ tool, input }] = PLUGIN_HOOKS[event][0].hooks;
  const fill = (text) =>
    text.replace(/\$\{(\w+)\}/g, (_match, name) =>
      typeof fields[name] === "string" ? fields[name] : (JSON.stringify(fields[name]) ?? ""),
    );
  return [tool, Object.fromEntries(Object.entries(input).map(([key, value]) => [key, fill(value)]))];
}

/** The session's real hooks, joined to a bench's hub by plain calls in place of a process and a socket. */
export async function hookedSession(bench, name = "app") {
  const [events, notices, verdicts] = [[], [], []];
  const ofSession = {
    push({ events: pushed }) {
      hooks.onPush(pushed.map(({ meta }) => meta.event_id));
      for (const { content, meta } of pushed)
        (meta.notice ? notices : events).push({ meta, tag: `<channel ${renderAttributes(meta)}>${content}</channel>` });
    },
    verdict: (answer) => hooks.dialogs.answered(answer) && verdicts.push(answer.behavior),
    halt: () => hooks.halt(),
  };
  const peer = { closed: new Promise(() => {}), call: async (method, params) => ofSession[method](params) };
  const ofHub = sessionMethods(bench.hub, peer);
  const tell = (method, params) => invoke(ofHub, method, params);
  const session = { id: randomUUID(), name, pid: process.pid, project: `/${name}`, reason: "", repositories: [] };
  Object.assign(session, { listening: true, ready: true, engaged: true, hooks: "expected" });
  const link = {
    info: session,
    tell,
    deliver: tell,
    update: (change) => tell("update", Object.assign(session, change)),
    wasPushed: (id) => events.some(({ meta }) => meta.event_id === id),
    forget() {},
  };
  const hooks = new Hooks(link, true);
  await tell("greet", { versions: OUR_VERSIONS });
  await tell("join", { session, pushed: [] });

  const hook = async (event, fields, signal = new AbortController().signal) => {
    const output = await hooks.tool.run(hooks.tool.input.parse(hookCall(event, fields)[1]), { signal });
    await bench.settle();
    return JSON.parse(output);
  };
  return {
    ...{ events, notices, verdicts, hook },
    stop: (words = "last words") => hook("Stop", { last_assistant_message: words }),
    /** Begins a turn with the latest event, and resolves with its id. */
    async beginTurn() {
      await bench.settle();
      const { tag, meta } = events.at(-1);
      await hook("UserPromptSubmit", { prompt: tag });
      return meta.event_id;
    },
    async tool(tool, input = {}) {
      const result = await tell("tool", { key: randomUUID(), name: tool, input });
      hooks.onToolResult(result);
      return result.text;
    },
    /** Opens a dialog for a command, which is relayed and then calls its hook. Resolves with its id. */
    async ask(command, { preview = JSON.stringify({ command }), signal, ...fields } = {}) {
      const requestId = newRequestId();
      hooks.onPermissionRequest({ requestId, toolName: "Bash", description: "", preview });
      void hook("PermissionRequest", { tool_name: "Bash", tool_input: { command }, ...fields }, signal).catch(() => {});
      await bench.settle();
      await bench.settle();
      return requestId;
    },
  };
}
