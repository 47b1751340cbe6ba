import { randomUUID } from "node:crypto";
import { tmpdir } from "node:os";
import { dirname, join, sep } from "node:path";
import type { ProposedCall, Screening } from "../../agents/claude/agent.ts";
import type { Ask } from "../../agents/claude/events.ts";
import { SERVER_NAME } from "../../agents/claude/launch.ts";
import { compact, conflict, raise, realPath } from "../../base/index.ts";
import { claudeConfigDir } from "../../config/home.ts";
import { copyAttachments } from "../../confinement/own-folders.ts";
import { SHELLS, screen } from "../../confinement/screen.ts";
import { askDialog, DIALOG_TOOLS, newRequestId } from "../../link/dialogs.ts";
import type { AnsweredPrompt } from "../../link/session-messages.ts";
import { excerpt } from "../../protocol/event.ts";
import { type Decision, MAX_INPUT_LENGTH, revealHidden } from "../../protocol/permission.ts";
import type { Asked } from "../approvals/prompts.ts";
import { demandOf } from "../approvals/rules.ts";
import type { WorkParts } from "../faults/layer.ts";
import { tellChats } from "../outbox/event-notices.ts";
import type { Session } from "../sessions/session.ts";
import { mayOpen } from "../tools/tool.ts";
import type { HostedProcess } from "./driver.ts";
import { TEMP_NAME } from "./launch.ts";

type Uses = Pick<WorkParts, "db" | "home" | "settings" | "lifecycle" | "outbox" | "history" | "prompts" | "runs">;

type Question = Omit<Ask, "isByRule"> & { leavesSandbox?: boolean };

const TOO_LONG = `This call has over ${MAX_INPUT_LENGTH} characters, which no approver can be shown. Do it in smaller steps.`;

/** Takes a hosted session's permission requests to the approvers, and brings their answers back. */
export class HostedPermissions {
  readonly #waiting = new Map<string, (answer?: AnsweredPrompt) => void>();
  #hasToldWhyNot = false;

  /** By the call's id, what screening made of the calls that Claude Code may yet ask about. */
  readonly #screened = new Map<string | undefined, { isFree: boolean; leavesSandbox: boolean }>();
  /** By the call's id, the key of its prompt. */
  readonly #prompted = new Map<string | undefined, string>();
  readonly #session: Session;

  constructor(
    private readonly uses: Uses,
    private readonly hosted: HostedProcess,
  ) {
    this.#session = hosted.session;
  }

  get isWaiting(): boolean {
    return this.#waiting.size > 0;
  }

  async decide(ask: Ask, cancelled: AbortSignal): Promise<Decision> {
    const { isFree, leavesSandbox = this.hosted.confinement && SHELLS.includes(ask.tool) } =
      this.#screened.get(ask.id) ?? {};
    // Plan mode would ask about our own tools, and Claude Code asks about some commands though they run confined.
    if (ask.tool.startsWith(`mcp__${SERVER_NAME}__`) || (isFree && !ask.isByRule))
      return { behavior: "allow", updatedInput: ask.input };
    return this.askApprovers({ ...ask, leavesSandbox }, cancelled);
  }

  async askApprovers(ask: Question, cancelled: AbortSignal): Promise<Decision> {
    const { tool, input } = ask;
    const decision = await this.#putToApprovers(ask, cancelled);
    const isDialog = DIALOG_TOOLS.includes(tool);
    const call = isDialog ? `${tool}:` : `${excerpt(tool, 80)} (${this.uses.runs.steps.describe(input)}):`;
    // A plan that was sent back and then approved is no refusal.
    const others = this.#session.refusals.filter((each) => !each.startsWith(call));
    this.#session.refusals =
      decision.behavior === "deny" && !cancelled.aborted
        ? [...others, `${call} ${excerpt(decision.message, 200)}`].slice(-5)
        : others;
    return decision;
  }

  async #putToApprovers(ask: Question, cancelled: AbortSignal): Promise<Decision> {
    const { tool: toolName, input, description, reasons, asksEachTime, leavesSandbox } = ask;
    const grounds = { reasons, asksEachTime, leavesSandbox };
    if (!this.uses.prompts.canAsk(this.#session)) return this.#refuse(toolName);
    const json = JSON.stringify(input);
    // There is no terminal at which to read the rest.
    if (json.length > MAX_INPUT_LENGTH) return { behavior: "deny", message: TOO_LONG };
    const unanswered: Decision = { behavior: "deny", message: "Nobody answered the permission prompt." };
    const prompt = (asked: Omit<Asked, "key">) => this.#ask(ask.id, { ...asked, grounds }, cancelled);
    if (DIALOG_TOOLS.includes(toolName))
      return (await askDialog(toolName, input, (request, details) => prompt({ request, details }))) ?? unanswered;

    const request = { requestId: newRequestId(), toolName: revealHidden(toolName), description, preview: json };
    const answer = await prompt({ request, input: json });
    if (answer?.behavior === "allow") return { behavior: "allow", updatedInput: input };
    return answer ? { behavior: "deny", message: `Permission was denied. ${answer.text ?? ""}`.trim() } : unanswered;
  }

  /** Throws if Claude Code no longer waits for it. */
  answer(key: string, answer: AnsweredPrompt): void {
    const settle = this.#waiting.get(key) ?? raise(conflict("Claude Code has withdrawn that prompt."));
    settle(answer);
  }

  /** Denies what waits on a prompt that has closed with no answer, as one that expired has. */
  releaseClosed(): void {
    for (const [key, settle] of this.#waiting) if (this.uses.prompts.table.find(key)?.outcome) settle();
  }

  screen(call: ProposedCall): Screening | undefined {
    const { home, history, settings } = this.uses;
    const { conversation, confinement } = this.hosted;
    const bounds = confinement && { ...confinement, hasSandbox: confinement.hasSandbox && call.isSandboxed };
    const attachments = realPath(home.files);
    const output = join(process.env.CLAUDE_CODE_TMPDIR ?? tmpdir(), TEMP_NAME);
    const isOwn = (path: string): boolean =>
      dirname(path) === attachments
        ? mayOpen(history, this.#session, path)
        : path.split(sep).includes(conversation.claudeId);
    const isShell = SHELLS.includes(call.tool);
    const copied =
      confinement && isShell && copyAttachments(String(call.input.command), attachments, isOwn, confinement.own);
    if (copied) return { decision: "deny", reason: `Commands cannot open that folder. Use the copy in ${copied}` };

    // In these modes the owner has chosen not to be asked about commands.
    const isUnasked = ["auto", "bypassPermissions"].includes(call.permissionMode ?? "");
    const transcripts = join(claudeConfigDir(), "projects");
    const sharedFolders = [attachments, ...compact([transcripts, !confinement && output]).map(realPath)];
    const folder = this.#session.workFolder ?? this.#session.project;
    const allowRules = isUnasked ? [call.tool] : call.allowRules;
    const screening = screen(call, { folder, isOwn, bounds, sharedFolders, allowRules });
    // The owner's rules see only prompts, so a call that one forbids, or singles out by its input, has to become a prompt.
    const rules = settings.config.permissions.rules.filter((rule) => rule.deny || rule.input);
    const asRuled = { sessionName: this.#session.name, toolName: call.tool, input: JSON.stringify(call.input) };
    const { deny, quorum, people } = demandOf(rules, { ...asRuled, isPreview: false });
    const isFree = screening?.decision === "allow";
    const isRuled = isFree && (deny || quorum > 1 || people !== undefined);
    const leavesSandbox = isShell && bounds?.hasSandbox === false;
    this.#screened.set(call.id, { isFree: isFree && !isRuled, leavesSandbox });
    return isRuled ? { decision: "ask", reason: "A rule in Switchboard's config matches." } : screening;
  }

  /** Returns who approved it, if anyone did. Our own tools ask without the call's id. */
  callEnded(id: string, tool = ""): string | undefined {
    const call = tool.startsWith(`mcp__${SERVER_NAME}__`) ? undefined : id;
    const { decision } = this.uses.prompts.table.find(this.#prompted.get(call) ?? "") ?? {};
    this.#screened.delete(id);
    this.#prompted.delete(call);
    if (decision?.basis === "remembered") return `${decision.grant.account}, by a remembered approval`;
    return decision?.basis === "votes" && decision.behavior === "allow"
      ? decision.votes.map(({ name }) => name).join(" and ")
      : undefined;
  }

  async #ask(
    call: string | undefined,
    asked: Omit<Asked, "key">,
    cancelled: AbortSignal,
  ): Promise<AnsweredPrompt | undefined> {
    const { db, prompts } = this.uses;
    if (cancelled.aborted) return undefined;
    const key = randomUUID();
    this.#prompted.set(call, key);
    const answered = new Promise<AnsweredPrompt | undefined>((settle) => this.#waiting.set(key, settle));
    cancelled.addEventListener("abort", () => {
      this.#waiting.get(key)?.();
      db.writeLater((tx) => prompts.withdraw(tx, key, "Closed: Claude Code withdrew it."));
    });
    try {
      // Claude would otherwise go on without the call.
      await db.writeWhenPossible((tx) => prompts.open(tx, this.#session.ref, { ...asked, key }), cancelled);
      return await answered;
    } finally {
      this.#waiting.delete(key);
    }
  }

  #refuse(toolName: string): Decision {
    const { db, settings, lifecycle } = this.uses;
    const why = settings.config.permissions.relay
      ? "this hub has no approver for this project. Its owner can add one with --approver, or list the tool in the project's allowedTools"
      : "permissions.relay is off. The hub's owner can turn it on, or list the tool in the project's allowedTools";
    const text = `Claude was refused the use of ${excerpt(toolName, 80)}, because ${why}.`;
    // Once a process is enough. Claude's own answer will say the rest.
    if (!this.#hasToldWhyNot)
      db.writeLater((tx) => tellChats(tx, this.uses, lifecycle.events.heldBy(this.#session.id), () => text));
    this.#hasToldWhyNot = true;
    const message = `Nobody can approve this, because ${why}. Do not try it again; say what you needed.`;
    return { behavior: "deny", message };
  }
}
