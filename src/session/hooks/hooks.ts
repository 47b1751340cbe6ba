import * as z from "zod";
import type { Tool } from "../../channel/tool.ts";
import { DIALOG_TOOLS } from "../../link/dialogs.ts";
import { AFTER_COMPACTION } from "../../link/instructions.ts";
import type { ToolResult, TurnReport } from "../../link/session-messages.ts";
import type { PermissionRequest } from "../../protocol/permission.ts";
import type { HubClient } from "../hub-client.ts";
import { type Call, mainArgument } from "./calls.ts";
import { Dialogs } from "./dialogs.ts";
import { readPrompt, runningAgents, Turn } from "./turn.ts";

const text = z.string().default("");
const hookInput = z.object({
  event: z.string(),
  prompt: text,
  tool_name: text,
  tool_input: text,
  is_interrupt: text,
  last_assistant_message: text,
  error: text,
  source: text,
  agent_id: text,
  background_tasks: text,
});
type HookInput = z.output<typeof hookInput>;

const HALT_REASON = "Stopped by an approver, with /stop.";
const HALT = {
  continue: false,
  stopReason: HALT_REASON,
  hookSpecificOutput: {
    hookEventName: "PreToolUse",
    permissionDecision: "deny",
    permissionDecisionReason: HALT_REASON,
  },
};

/** Follows Claude Code through the plugin's hooks. With nothing to do, a hook is answered here, without the hub. */
export class Hooks {
  readonly dialogs: Dialogs;
  #turn?: Turn;
  #halted = false;
  /** Events that Claude has had its one reminder about. */
  #reminded: string[] = [];

  constructor(
    private readonly hub: HubClient,
    private readonly relayIsOn: boolean,
  ) {
    this.dialogs = new Dialogs(hub, () => this.#turn);
  }

  get tool(): Tool<HookInput> {
    return {
      description: "For the plugin's hooks only.",
      input: hookInput,
      run: async (input, { fromModel, signal }) => {
        if (fromModel) throw new Error("This tool is for the plugin's hooks, not for the model.");
        if (this.hub.info.hooks !== "working") this.hub.update({ hooks: "working" });
        const output = await this.#handle(input, signal).catch((error: unknown) => console.error(error));
        // Escaped, so that the neutralising of channel tags leaves a plan or an answer as it was.
        return JSON.stringify(output ?? {}).replaceAll("<", "\\u003c");
      },
    };
  }

  /** Only a registered channel is sent these. */
  onPermissionRequest(request: PermissionRequest): void {
    this.#engage();
    const { hooks } = this.hub.info;
    if (!(hooks === "working" && DIALOG_TOOLS.includes(request.toolName)))
      this.dialogs.relay(request, hooks !== "none");
  }

  onPush(ids: (string | undefined)[]): void {
    for (const id of ids) if (id) this.#turn?.pushed.add(id);
    if (this.#turn && ids.some((id) => !id)) this.#turn.isMixed = true;
  }

  onToolResult({ seen = [], settled = [] }: ToolResult): void {
    if (seen.length + settled.length > 0) this.#engage();
    for (const id of seen) this.#turn?.seen.add(id);
  }

  /** Returns whether there was a turn to stop. */
  halt(): boolean {
    this.#halted = this.hub.info.engaged && this.#turn !== undefined;
    return this.#halted;
  }

  async #handle(input: HookInput, signal: AbortSignal): Promise<object | undefined> {
    const call: Call = { tool: input.tool_name, input: input.tool_input, byAgent: input.agent_id !== "" };
    switch (input.event) {
      case "UserPromptSubmit":
        return this.#begin(input.prompt);
      case "PreToolUse":
        return this.#beforeTool(call);
      case "PermissionRequest": {
        const decision = this.hub.info.engaged && this.relayIsOn ? await this.dialogs.attend(call, signal) : undefined;
        return decision && { hookSpecificOutput: { hookEventName: "PermissionRequest", decision } };
      }
      case "PostToolUse":
      case "PostToolUseFailure":
        this.dialogs.toolEnded(call);
        if (this.#turn && !call.byAgent) this.#turn.probablyJoined = [...this.#turn.pushed];
        return input.is_interrupt === "true" && !this.#turn?.awaitsAgents ? this.#end("interrupted") : undefined;
      case "Stop":
        return this.#stop(input);
      case "SubagentStop":
        if (this.#turn?.agents.has(input.agent_id)) this.#turn.agents.set(input.agent_id, false);
        return undefined;
      case "StopFailure":
        return this.#end("failed", input.error);
      case "Notification":
        // Claude Code is idle, and no Stop came: the user pressed Escape.
        return this.#turn && !this.#turn.awaitsAgents ? this.#end("interrupted") : undefined;
      case "SessionStart":
        if (input.source === "clear") return this.#end("cleared", "", false);
        return this.hub.info.engaged
          ? { hookSpecificOutput: { hookEventName: "SessionStart", additionalContext: AFTER_COMPACTION } }
          : undefined;
      default:
        return undefined;
    }
  }

  async #begin(prompt: string): Promise<undefined> {
    if (this.#turn?.isResumedBy(prompt)) return;
    const { ids, hasMore } = readPrompt(prompt);
    const events = ids.filter((id) => this.hub.wasPushed(id));
    const earlier = this.#turn;
    // With a turn still open, this either joins it or follows an interrupt. There is no telling which.
    this.#turn = new Turn(events, hasMore || earlier !== undefined || events.length < ids.length);
    if (earlier?.agents.size) this.#turn.inherit(earlier);
    if (!earlier || events.length === 0) this.#halted = false;
    this.hub.update({ busy: true, tool: undefined, toolInput: undefined });
    if (events.length === 0) return;
    this.#engage();
    await this.hub.tell("receipt", { ids: events });
  }

  async #beforeTool(call: Call): Promise<object | undefined> {
    if (this.#halted) {
      if (this.#turn) await this.#end("stopped");
      return HALT;
    }
    this.dialogs.calls.add(call);
    if (this.#turn?.fromTerminal === false) this.hub.update({ tool: call.tool, toolInput: mainArgument(call.input) });
    if (this.#turn) return undefined;
    this.#turn = new Turn([], true);
    this.hub.update({ busy: true });
    return undefined;
  }

  async #stop({ last_assistant_message: words, background_tasks: tasks }: HookInput): Promise<object | undefined> {
    // With no turn left, the one that /stop ended has been reported.
    if (this.#halted) return this.#turn && this.#end("stopped", words);
    const agents = runningAgents(tasks);
    // Other tasks, such as teammates, may ask for permission too, though no answer waits for them.
    if (agents.length === 0) return this.#end("finished", words, tasks !== "[]");
    // Claude goes on when they report back. Until then their dialogs stay open, and nothing is settled.
    for (const id of agents) this.#turn?.agents.set(id, true);
    return undefined;
  }

  async #end(outcome: TurnReport["outcome"], words = "", agentsMayRun = true): Promise<object | undefined> {
    const turn = this.#turn ?? new Turn([], true);
    this.dialogs.closeAll("Closed: its turn ended.", agentsMayRun);
    const report = { ...turn.report, outcome, words, reminded: this.#reminded };
    const result = this.hub.info.engaged ? await this.hub.tell("turnEnded", report) : undefined;
    this.hub.forget(result?.settled);
    if (result?.reminder) {
      this.#reminded = [...this.#reminded, ...result.reminder.ids].slice(-1000);
      this.#turn = turn;
      return { decision: "block", reason: result.reminder.text };
    }
    if (outcome === "cleared") this.#reminded = [];
    this.#turn = undefined;
    this.hub.update({ busy: false, tool: undefined, toolInput: undefined });
    return undefined;
  }

  /**
   * Until then, hooks only watch. A launch flag is not enough, as an organisation may have turned channels off: it
   * takes proof that the channel is registered, or Claude's own call to `inbox`.
   */
  #engage(): void {
    if (!this.hub.info.engaged) this.hub.update({ engaged: true });
  }
}
