import { Refusal } from "../../base/errors.ts";
import type { Behavior, Verdict } from "../../protocol/permission.ts";
import type { Access } from "../chat/access.ts";
import type { Core } from "../core.ts";
import type { Roster } from "../delivery/roster.ts";
import type { Prompt } from "../store/prompts.ts";
import { ANSWER_AT_TERMINAL, parseButton } from "./prompt-text.ts";
import type { Prompts } from "./prompts.ts";

export interface Speaker {
  source: string;
  id: string;
  name?: string;
  /** The platform cannot vouch for who wrote this. */
  forgeable?: boolean;
}

/** Decides whether a verdict counts, and passes it on. A refusal is thrown, once it is in the audit log. */
export class Verdicts {
  constructor(
    private readonly core: Core,
    private readonly roster: Roster,
    private readonly prompts: Prompts,
    private readonly access: Access,
  ) {}

  /** Words such as "no worry" are a verdict only if that id was ever asked. */
  knows({ requestId }: Verdict): boolean {
    return this.core.prompts.withCode(requestId).length > 0;
  }

  typed(speaker: Speaker, { requestId, behavior }: Verdict): Promise<string> {
    return this.#give(speaker, requestId, behavior, () => this.core.prompts.withCode(requestId));
  }

  async pressed(speaker: Speaker, data: string): Promise<string> {
    const button = parseButton(data);
    if (!button || (button.choice !== "allow" && button.choice !== "deny")) {
      throw new Refusal("invalid", "This button is not one of ours.");
    }
    const find = (): Prompt[] => this.core.prompts.withCode(button.code).filter(({ id }) => id === button.promptId);
    return this.#give(speaker, button.code, button.choice, find);
  }

  async #give(speaker: Speaker, code: string, behavior: Behavior, find: () => Prompt[]): Promise<string> {
    const who = `${speaker.source}:${speaker.id}`;
    const word = behavior === "allow" ? "Allow" : "Deny";
    const decided = await this.core.db.write(() => {
      const prompt = this.#check(speaker, code, find());
      if (prompt instanceof Refusal) this.core.audit.add("refusal", who, `${word} for ${code}: ${prompt.message}`);
      else this.prompts.close(prompt, `${word} sent by ${speaker.name ?? speaker.id}.`, who);
      return prompt;
    });
    if (decided instanceof Refusal) throw decided;

    const sending = this.roster.get(decided.session)?.link?.call("verdict", { requestId: code, behavior });
    if (!(await sending?.then(() => true).catch(() => false))) {
      throw new Refusal("conflict", `Session ${decided.sessionName} ended before the verdict reached it.`);
    }
    // Not "Allowed": the terminal may have answered first, and Claude Code does not say.
    return `${word} sent`;
  }

  #check({ source, id, forgeable }: Speaker, code: string, matches: Prompt[]): Prompt | Refusal {
    if (forgeable || this.access.roleOf(source, id) !== "approver") {
      return new Refusal(
        "forbidden",
        "Only an approver can answer permission prompts. The owner of this hub can make you one.",
      );
    }
    if (!this.core.settings.config.permissions.relay) {
      return new Refusal("forbidden", "Permission relay is turned off, so answer at the terminal.");
    }
    const [prompt, rival] = matches.filter(({ outcome }) => !outcome);
    if (!prompt)
      return new Refusal("conflict", `Prompt ${code} is closed. ${matches.at(-1)?.outcome ?? "It has expired."}`);
    if (rival)
      return new Refusal("conflict", `Two sessions wait on id ${code}. Use the buttons, or answer at the terminal.`);
    if (prompt.repeated) return new Refusal("conflict", ANSWER_AT_TERMINAL);
    if (!this.roster.get(prompt.session)?.connected) {
      return new Refusal(
        "conflict",
        `Session ${prompt.sessionName} is not connected. Try again, or answer at the terminal.`,
      );
    }
    return prompt;
  }
}
