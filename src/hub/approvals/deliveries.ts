import { within } from "../../base/index.ts";
import { CONFIRM_VERDICT_MS } from "../../link/session-messages.ts";
import { excerpt } from "../../protocol/event.ts";
import { hubFor } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import type { Ruling } from "./policy.ts";
import type { Decision, Prompt } from "./prompt-table.ts";
import { describeCall } from "./prompt-text.ts";
import { promptTitle } from "./prompt-view.ts";
import type { Prompts, PromptUses } from "./prompts.ts";

/** Takes decisions to their sessions. A prompt closes only when its session confirms; otherwise the decision expires. */
export class Deliveries {
  /** The prompts whose decisions this process is sending. */
  readonly #underWay = new Set<number>();

  constructor(
    private readonly uses: Pick<PromptUses, "db" | "audit" | "registry" | "now">,
    private readonly prompts: Prompts,
  ) {}

  /** Stores the decision and then sends it. Resolves with whether the session confirmed it. */
  send(tx: Tx, prompt: Prompt, ruling: Ruling): Promise<boolean> {
    const attempt = prompt.decision?.basis === ruling.basis ? prompt.decision.attempt + 1 : 1;
    const decision = { ...ruling, at: this.uses.now(), attempt };
    this.prompts.table.setDecision(tx, prompt.id, decision, "sending");
    return new Promise((resolve) => tx.afterCommit(() => resolve(this.#deliver(prompt, decision))));
  }

  /** The session has taken the decision. That can be learnt late, as after a crash of the hub. */
  confirm(tx: Tx, prompt: Prompt): void {
    const { table, grants } = this.prompts;
    const { decision } = prompt;
    if (!decision || prompt.delivery === "confirmed") return;
    const outcome = describeDecision(prompt, decision);
    table.setDecision(tx, prompt.id, decision, "confirmed");
    this.#record(tx, prompt, decision, "verdict", outcome);
    const always = decision.basis === "votes" && decision.votes.find((vote) => vote.always);
    if (always && this.uses.registry.get(prompt.session)) grants.add(tx, prompt, always.account);
    if (!prompt.outcome) this.prompts.finish(tx, prompt, outcome);
  }

  /** Expires the decisions that an earlier hub was sending, or whose result a full disk kept from being stored. */
  expireAbandoned(tx: Tx): void {
    for (const prompt of this.prompts.table.sending()) {
      const age = Math.abs(this.uses.now() - (prompt.decision?.at ?? 0));
      if (!this.#underWay.has(prompt.id) && age >= CONFIRM_VERDICT_MS) this.#expire(tx, prompt);
    }
  }

  async #deliver(sent: Prompt, { behavior, text }: Decision): Promise<boolean> {
    const { table } = this.prompts;
    const { id, request } = sent;
    this.#underWay.add(id);
    const answer = { requestId: request.requestId, behavior, ...(text && { text }) };
    const recipient = this.prompts.recipients.get(sent.recipient);
    const taking = recipient?.take(sent, answer).then(() => true);
    const isTaken = taking !== undefined && (await within(CONFIRM_VERDICT_MS, taking).catch(() => false));
    const storing = this.uses.db.write((tx) => {
      const prompt = table.get(id);
      if (prompt && isTaken) this.confirm(tx, prompt);
      else if (prompt?.delivery === "sending") this.#expire(tx, prompt);
      return table.get(id)?.delivery === "confirmed";
    });
    return storing.catch(() => isTaken).finally(() => this.#underWay.delete(id));
  }

  #expire(tx: Tx, prompt: Prompt): void {
    const { table, messages } = this.prompts;
    const { decision } = prompt;
    if (!decision) return;
    table.setDecision(tx, prompt.id, decision, "unconfirmed");
    const last = decision.basis === "votes" ? decision.votes.at(-1) : undefined;
    const news = `The session did not confirm ${last ? `${last.name}'s` : "an automatic"} ${decision.behavior}.`;
    // An automatic decision is made again until it arrives, so only its first failure is recorded.
    if (last || decision.attempt === 1) this.#record(tx, prompt, decision, "refusal", news);
    if (!last || prompt.outcome) return;
    // Without the vote that decided it, the verdict cannot fire later, when nobody expects it.
    table.removeVote(tx, prompt.id, last);
    messages.announce(tx, prompt, `${news} It has expired, so answer again.`, this.prompts.assess(prompt).entitled);
  }

  #record(tx: Tx, prompt: Prompt, decision: Decision, kind: "verdict" | "refusal", text: string): void {
    const who = decision.basis === "votes" ? decision.votes.map(({ account }) => account).join(", ") : "switchboard";
    this.uses.audit.add(tx, kind, hubFor(who), `${promptTitle(prompt)}: ${text} ${describeCall(prompt)}`);
  }
}

/** A call's verdict is "sent" and not "allowed", because the terminal may have answered first, and Claude Code does not say. */
export function nameVerdict({ question, card }: Prompt, { behavior }: Pick<Ruling, "behavior">): string {
  if (card) return behavior === "allow" ? "Approved" : "Denied";
  if (behavior === "deny") return "Deny sent";
  return question ? "Answer sent" : "Allow sent";
}

function describeDecision(prompt: Prompt, decision: Decision): string {
  const sent = nameVerdict(prompt, decision);
  if (decision.basis === "remembered") {
    const { id, account, grantedAt } = decision.grant;
    return `${sent} automatically, on remembered approval ${id}, which ${account} gave at ${new Date(grantedAt).toJSON()}.`;
  }
  if (decision.basis !== "votes") return `${sent} automatically. ${decision.text}`;
  const names = decision.votes.map(({ name }) => name).join(" and ");
  if (decision.votes.some(({ always }) => always)) return `${sent} by ${names}, and remembered for exact repeats.`;
  return `${sent} by ${names}${decision.text ? `: "${excerpt(decision.text, 200)}".` : "."}`;
}
