import { createHash } from "node:crypto";
import { describeSpan, MINUTE, maskTokens } from "../../base/index.ts";
import { MAX_PROMPT_MINUTES } from "../../config/permissions.ts";
import type { PromptDetails } from "../../link/session-messages.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Behavior, PermissionRequest } from "../../protocol/permission.ts";
import { limitPreview, MAX_INPUT_LENGTH, restoreHidden, revealExceptEmoji } from "../../protocol/permission.ts";
import { accountOf, asSession, mayReach, type Person } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import type { SessionRef } from "../events/index.ts";
import type { MessageParts } from "../outbox/layer.ts";
import { can } from "../sessions/session.ts";
import { Deliveries } from "./deliveries.ts";
import { Grants } from "./grants.ts";
import { type Assessment, decide, type Request } from "./policy.ts";
import { type MessageUses, PromptMessages } from "./prompt-messages.ts";
import { type Card, type Prompt, type PromptBody, PromptTable } from "./prompt-table.ts";
import { ANSWER_AT_TERMINAL, describeCall, describeOpening } from "./prompt-text.ts";
import { isDialog, type PromptView, promptTitle, viewOf } from "./prompt-view.ts";
import { type Recipient, sessionRecipient } from "./recipients.ts";

const MAX_REASON_BYTES = 500;
const SESSION = { name: "session", waitsMs: MAX_PROMPT_MINUTES * MINUTE };

export type PromptUses = MessageUses & Pick<MessageParts, "db" | "settings" | "audit" | "access" | "now">;

/** What a session's driver reports when Claude Code asks for permission. */
export interface Asked {
  /** The same if it is reported again. The driver gets it back with the answer. */
  key: string;
  request: PermissionRequest;
  details?: PromptDetails;
  /** The tool's whole input as JSON, where the driver knows it. A preview may be cut or masked. */
  input?: string;
  /** Why Claude Code asks, and whether it wants a person to answer each time. */
  grounds?: { reasons: string[]; asksEachTime: boolean; leavesSandbox?: boolean };
  card?: Card;
  /** Who gets the answer, by its name in `recipients`, and how long the prompt stays open. Default: the session, for 12 hours. */
  recipient?: { name: string; waitsMs: number };
  /** The ids of the events that the turn is about. Default: those that the session holds. */
  events?: readonly string[];
}

/** Opens prompts, keeps each in step with the policy, and closes them. */
export class Prompts {
  readonly table: PromptTable;
  readonly messages: PromptMessages;
  readonly deliveries: Deliveries;
  readonly grants: Grants;
  /** Whatever waits for answers, by the name that its prompts give. */
  readonly recipients = new Map<string, Recipient>();

  constructor(private readonly uses: PromptUses) {
    this.recipients.set(SESSION.name, sessionRecipient(uses.registry, uses.now));
    this.table = new PromptTable(uses.db);
    this.messages = new PromptMessages(uses);
    this.deliveries = new Deliveries(uses, this);
    this.grants = new Grants(uses);
  }

  presenceOf(prompt: Prompt): ReturnType<Recipient["presence"]> {
    return this.recipients.get(prompt.recipient)?.presence(prompt) ?? "gone";
  }

  /** Whether anybody could answer a prompt from this session. */
  canAsk(session: SessionRef): boolean {
    return this.uses.settings.config.permissions.relay && this.approverChats(session).length > 0;
  }

  /** The direct chats of the approvers who may reach this session. */
  approverChats({ id, name }: SessionRef): string[] {
    const approvers = this.uses.access.approvers().filter(({ sessions }) => mayReach(sessions, name));
    return this.messages.chatsOf(approvers, id);
  }

  open(tx: Tx, session: SessionRef, asked: Asked): void {
    const { settings, audit, now } = this.uses;
    const { key, request, details = {}, input: given, grounds, events: named, recipient = SESSION } = asked;
    const hosted = !can(session).hasTerminal;
    if (!(hosted || settings.config.permissions.relay) || this.table.find(key)) return;
    // Only the ids that Claude Code makes must not repeat. Those of dialogs and hosted prompts are ours.
    const isTheirs = (prompt: Prompt): boolean => prompt.session === session.id && !isDialog(prompt);
    const earlier = hosted || isDialog(details) ? [] : this.table.withCode(request.requestId).filter(isTheirs);
    for (const prompt of earlier) if (!prompt.outcome) this.close(tx, prompt, ANSWER_AT_TERMINAL);

    const isUsable = !isDialog(details) && earlier.length === 0 && (given?.length ?? 0) <= MAX_INPUT_LENGTH;
    const input = isUsable ? given : undefined;
    const whole = input ?? limitPreview(request.preview);
    const show = (text: string): string => revealExceptEmoji(maskTokens(settings.maskOurs(restoreHidden(text))));
    const events = this.messages.eventsBehind(session.id, named);
    const askers = this.messages.nameAskers(events).map(show);
    const body: PromptBody = {
      ...details,
      hosted,
      card: asked.card,
      sessionName: session.name,
      request: { ...request, description: show(limitPreview(request.description)), preview: show(whole) },
      digest: input && createHash("sha256").update(`${request.toolName}\n${input}`).digest("hex"),
      // Masked before it is cut, since half a secret would not be recognized.
      reasons: grounds?.reasons.map((reason) => excerpt(show(limitPreview(reason)), MAX_REASON_BYTES)),
      asksEachTime: grounds?.asksEachTime || grounds?.leavesSandbox,
      leavesSandbox: grounds?.leavesSandbox,
      repeated: earlier.length > 0,
      askedBy: askers.length === 0 && details.fromTerminal ? ["someone at the terminal"] : askers,
    };
    const openedAt = now();
    const row = { key, session: session.id, input: settings.maskOurs(whole), recipient: recipient.name, openedAt };
    const prompt = this.table.insert(tx, { ...row, deadline: openedAt + recipient.waitsMs }, body);
    const opening = describeOpening(prompt.request, describeCall(prompt), prompt.askedBy);
    audit.add(tx, "prompt", asSession(session.name), opening);
    const { ruling, entitled } = this.review(tx, prompt);
    if (!ruling && !asked.card) this.messages.tellAskers(tx, prompt, events, entitled);
  }

  /** Claude Code no longer waits for an answer. `took` is set if that is because it was given one of ours. */
  withdraw(tx: Tx, key: string, outcome: string, took?: Behavior): void {
    const prompt = this.table.find(key);
    if (took && prompt?.decision?.behavior === took) this.deliveries.confirm(tx, prompt);
    else if (prompt && !prompt.outcome) this.close(tx, prompt, outcome);
  }

  /** The open prompts that this account may see. */
  openFor(account: Pick<Person, "source" | "id">): Prompt[] {
    return this.table.open().filter((prompt) => this.isFor(prompt, account));
  }

  /** Whether this account may see the prompt and answer it. */
  isFor(prompt: Prompt, account: Pick<Person, "source" | "id">): boolean {
    return this.assess(prompt).entitled.some((each) => accountOf(each) === accountOf(account));
  }

  view(prompt: Prompt): PromptView {
    return viewOf(prompt, this.assess(prompt));
  }

  /** What the policy makes of it now. */
  assess(prompt: Prompt): Assessment {
    const { settings, access, now } = this.uses;
    const { relay, rules } = settings.config.permissions;
    const request: Request = {
      ...prompt,
      toolName: prompt.request.toolName,
      input: prompt.input ?? prompt.request.preview,
      isPreview: !prompt.digest && !isDialog(prompt),
      isQuestion: prompt.question !== undefined,
      hasTerminal: !prompt.hosted,
    };
    const approvers = relay ? access.approvers() : [];
    const votes = this.table.votes(prompt.id);
    return decide(request, { rules, approvers, votes, grants: this.grants.matching(prompt), now: now() });
  }

  /** Sends the policy's ruling if it has one, and otherwise sees that the right people have been asked. */
  review(tx: Tx, prompt: Prompt): Assessment {
    const assessment = this.assess(prompt);
    if (prompt.delivery === "sending") return assessment;
    const ruling = prompt.repeated ? undefined : assessment.ruling;
    if (ruling && this.presenceOf(prompt) === "here") void this.deliveries.send(tx, prompt, ruling);
    else if (this.uses.now() >= prompt.deadline)
      this.close(tx, prompt, `Expired after ${describeSpan(prompt.deadline - prompt.openedAt)}.`);
    else if (!ruling) this.messages.offer(tx, prompt, assessment);
    return assessment;
  }

  /** Closes it with no verdict of ours. */
  close(tx: Tx, prompt: Prompt, outcome: string): void {
    this.uses.audit.add(tx, "closed", asSession(prompt.sessionName), `${promptTitle(prompt)}: ${outcome}`);
    this.finish(tx, prompt, outcome);
  }

  /** Closes it, and shows the outcome in every copy. The caller writes the audit log. */
  finish(tx: Tx, prompt: Prompt, outcome: string): void {
    this.table.close(tx, prompt.id, outcome);
    this.messages.close(tx, this.view({ ...prompt, outcome }));
  }
}
