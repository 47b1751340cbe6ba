import { conflict, forbidden, invalid, Refusal } from "../../base/index.ts";
import { accountOf, asAccount, type Person } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import { fold, looksLikeAnswer, parseButton, parseSaid, type Said, toAnswer } from "./answers.ts";
import { nameVerdict } from "./deliveries.ts";
import type { Vote } from "./policy.ts";
import type { Prompt } from "./prompt-table.ts";
import { ANSWER_AT_TERMINAL, describeCall, describeVotes, howToAnswer } from "./prompt-text.ts";
import { promptTitle } from "./prompt-view.ts";
import type { Prompts, PromptUses } from "./prompts.ts";

export interface Speaker {
  source: string;
  id: string;
  name?: string;
  /** The platform cannot vouch for who wrote this. */
  forgeable?: boolean;
  /** Others read the answer too. */
  isInGroup?: boolean;
}

type Counted = { prompt: Prompt; answer: string; delivery?: Promise<boolean> };

const ONLY_APPROVERS = "Only an approver can answer permission prompts. The owner of this hub can make you one.";

/** Takes what people say to prompts as votes. A refusal is thrown, once it is in the audit log. */
export class Verdicts {
  constructor(
    private readonly uses: Pick<PromptUses, "db" | "settings" | "audit" | "access">,
    private readonly prompts: Prompts,
  ) {}

  /** The answer for the speaker, if the text is a verdict. Words such as "no worry" are one only if that id was ever asked. */
  intercept(speaker: Speaker, text: string): Promise<string> | undefined {
    const said = parseSaid(text);
    return said && this.prompts.table.withCode(said.requestId).length > 0 ? this.give(speaker, said) : undefined;
  }

  /** For an approver whose "yes" is no verdict, and who would otherwise walk away from a session that still waits. */
  explainNearMiss(speaker: Speaker, text: string): string | undefined {
    const open = this.#approver(speaker) ? this.prompts.openFor(speaker) : [];
    if (open.length === 0) return undefined;
    const folded = fold(text);
    const named = open.find(({ request }) => folded.includes(request.requestId));
    const prompt = named ?? (!speaker.isInGroup && looksLikeAnswer(text) ? open.at(-1) : undefined);
    if (!prompt) return undefined;
    return `That went to Claude as a message. Still open: ${promptTitle(prompt)}. ${howToAnswer(this.prompts.view(prompt))}`;
  }

  /** With `promptId`, as from a button, it cannot be taken for another prompt with the same id. */
  async give(speaker: Speaker, said: Said, promptId?: number): Promise<string> {
    const { db, audit } = this.uses;
    const attempt = `${said.behavior === "allow" ? "Allow" : said.behavior ? "Deny" : "Answer"} for ${said.requestId}`;
    if (!this.#approver(speaker)) {
      audit.addStranger(accountOf(speaker), `${attempt}: ${ONLY_APPROVERS}`);
      throw forbidden(ONLY_APPROVERS);
    }
    const counting = db.write((tx) => this.#count(tx, speaker, said, promptId));
    const { prompt, answer, delivery } = await counting.catch(async (error: unknown) => {
      if (error instanceof Refusal && error.kind !== "unavailable")
        await db.write((tx) => audit.add(tx, "refusal", asAccount(speaker), `${attempt}: ${error.message}`));
      throw error;
    });
    if (!delivery || (await delivery)) return answer;
    throw conflict(`Session ${prompt.sessionName} did not confirm the verdict, so it has expired. Try again.`);
  }

  async pressed(speaker: Speaker, data: string): Promise<string> {
    const button = parseButton(data);
    if (!button) throw invalid("This button is not one of ours.");
    return this.give(speaker, button.said, button.promptId);
  }

  #count(tx: Tx, speaker: Speaker, said: Said, promptId?: number): Counted {
    const { table, deliveries, messages } = this.prompts;
    // The role may have gone since it was last checked.
    const approver = this.#approver(speaker);
    if (!approver) throw forbidden(ONLY_APPROVERS);
    const prompt = this.#find(approver, said.requestId, promptId, speaker.isInGroup);
    const vote = this.#toVote(prompt, approver, said, speaker.name);
    table.addVote(tx, prompt.id, vote);

    const { ruling, entitled } = this.prompts.assess(prompt);
    if (ruling) {
      const why = ruling.basis === "votes" ? "" : ` automatically. ${ruling.text ?? ""}`.trimEnd();
      const remembered = vote.always && !why ? ", and remembered for exact repeats" : "";
      const answer = `${nameVerdict(prompt, ruling)}${why}${remembered}`;
      return { prompt, answer, delivery: deliveries.send(tx, prompt, ruling) };
    }
    const votes = describeVotes(this.prompts.view(prompt));
    this.uses.audit.add(tx, "verdict", asAccount(approver), `${promptTitle(prompt)}: ${votes} ${describeCall(prompt)}`);
    const others = entitled.filter((each) => accountOf(each) !== vote.account);
    messages.announce(tx, prompt, votes, others);
    return { prompt, answer: `Your yes is counted. ${votes}` };
  }

  #find(approver: Person, code: string, promptId?: number, isInGroup = false): Prompt {
    if (!this.uses.settings.config.permissions.relay)
      throw forbidden("Permission relay is turned off, so answer at the terminal.");
    const all = this.prompts.table.withCode(code).filter(({ id }) => promptId === undefined || id === promptId);
    const theirs = all.filter((prompt) => this.prompts.isFor(prompt, approver));
    if (all.length > 0 && theirs.length === 0)
      throw forbidden(`You are not among those who may answer prompt ${code}.`);

    const [prompt, rival] = theirs.filter(({ outcome }) => !outcome);
    // The outcome may hold a denial's reason, which is for approvers.
    if (!prompt && isInGroup) throw conflict(`Prompt ${code} is closed.`);
    if (!prompt) throw conflict(`Prompt ${code} is closed. ${theirs.at(-1)?.outcome ?? "It has expired."}`);
    if (rival) throw conflict(`Two sessions wait on id ${code}. Use the buttons, or answer at the terminal.`);
    if (prompt.repeated) throw conflict(ANSWER_AT_TERMINAL);
    if (prompt.delivery === "sending") throw conflict(`Prompt ${code} is closed to votes: a verdict is on its way.`);
    if (this.prompts.presenceOf(prompt) !== "here")
      throw conflict(`Session ${prompt.sessionName} is not connected. Try again, or answer at the terminal.`);
    return prompt;
  }

  #toVote(prompt: Prompt, approver: Person, said: Said, name?: string): Vote {
    const view = this.prompts.view(prompt);
    const answer = toAnswer(prompt, said);
    if (!answer) throw invalid(`That does not answer ${said.requestId}. ${howToAnswer(view)}`);
    if (answer.always && !view.offersAlways) {
      const why = prompt.asksEachTime
        ? "Claude Code wants this call approved each time."
        : "It needs the real input of a tool call, and no rule that asks for more than one yes.";
      throw invalid(`"always" is not offered for ${said.requestId}. ${why} ${howToAnswer(view)}`);
    }
    const person = approver.person ?? undefined;
    const vote = { ...answer, account: accountOf(approver), person, name: person ?? name ?? approver.id };
    if (answer.behavior === "deny" || view.needed === 1) return vote;
    if (!person) {
      const fix = "The owner of this hub can name its person, with --person.";
      throw forbidden(`This needs ${view.needed} different people, and your account does not count. ${fix}`);
    }
    if (view.votes.includes(person)) throw conflict(`Your yes is already counted. ${describeVotes(view)}`);
    return vote;
  }

  #approver({ source, id, forgeable }: Speaker): Person | undefined {
    const account = forgeable ? undefined : this.uses.access.find(source, id);
    return account?.role === "approver" ? account : undefined;
  }
}
