import { HOUR } from "../../base/units.ts";
import type { PromptDetails } from "../../link/session-messages.ts";
import type { PermissionRequest } from "../../protocol/permission.ts";
import type { Access } from "../access/access.ts";
import { isAway } from "../away.ts";
import { directChatId, HTTP, parseChatId } from "../chat-id.ts";
import type { Core } from "../core.ts";
import type { Roster } from "../delivery/roster.ts";
import type { Session } from "../delivery/session.ts";
import { mark, post } from "../post.ts";
import type { Prompt } from "../store/prompts.ts";
import { ANSWER_AT_TERMINAL, promptButtons, promptPassages, promptTitle } from "./prompt-text.ts";

const EXPIRY_MS = 12 * HOUR;

/** Opens prompts, shows them to approvers, and closes them. Every method runs inside a write. */
export class Prompts {
  constructor(
    private readonly core: Core,
    private readonly roster: Roster,
    private readonly access: Access,
  ) {}

  open(session: Session, key: string, asked: PermissionRequest, details: PromptDetails = {}): void {
    const { prompts, settings, audit } = this.core;
    if (!settings.config.permissions.relay || prompts.find(key)) return;
    const earlier = prompts.withCode(asked.requestId).filter((prompt) => prompt.session === session.id);
    for (const prompt of earlier) if (!prompt.outcome) this.close(prompt, ANSWER_AT_TERMINAL);

    const request = {
      ...asked,
      description: settings.maskOurs(asked.description),
      preview: settings.maskOurs(asked.preview),
    };
    const prompt = prompts.insert(key, session.id, {
      ...details,
      sessionName: session.name,
      request,
      repeated: earlier.length > 0,
    });
    audit.add(
      "prompt",
      session.name,
      `${request.requestId} ${request.toolName}: ${request.description} ${request.preview}`,
    );
    for (const chat of this.approverChats(session)) this.offer(prompt, chat);
  }

  /** Each approver's direct chat: the thread in which they are talking to this session, if there is one. */
  approverChats(session: Session): string[] {
    const talking = this.core.events.heldBy(session.id, 100).flatMap(({ chat }) => chat ?? []);
    return this.core.people
      .all()
      .map(({ source, id }) => directChatId(source, id))
      .filter((chat) => this.access.isApproverChat(chat))
      .map((chat) => talking.findLast((open) => open.startsWith(`${chat}/`)) ?? chat);
  }

  /** A chat is offered each prompt once. */
  offer(prompt: Prompt, chat: string): void {
    const body = {
      passages: promptPassages(prompt),
      buttons: promptButtons(prompt),
      from: this.roster.get(prompt.session)?.ref,
      silent: prompt.fromTerminal && !isAway(this.core),
    };
    post(this.core, { key: `prompt ${prompt.id} ${chat}`, chat, kind: "prompt", prompt: prompt.id, body });
  }

  /** Every copy that went out shows the outcome, and those that did not are withdrawn. */
  close(prompt: Prompt, outcome: string, verdictBy?: string): void {
    this.core.prompts.close(prompt.id, outcome);
    this.core.audit.add(
      verdictBy ? "verdict" : "closed",
      verdictBy ?? prompt.sessionName,
      `${promptTitle(prompt)}: ${outcome}`,
    );
    for (const copy of this.core.outbox.about(prompt.id)) {
      if (copy.state === "pending") mark(this.core, copy, "cancelled");
      // On a platform, a pending copy may be on its way this moment. Whoever sends the closing checks.
      if (copy.state !== "sent" && parseChatId(copy.chat).source === HTTP) continue;
      const passages = [{ text: `${promptTitle(prompt)}: ${outcome}` }];
      post(this.core, {
        key: `closing ${copy.key}`,
        chat: copy.chat,
        kind: "closing",
        prompt: prompt.id,
        body: { passages },
      });
    }
  }

  closeStale(): void {
    for (const prompt of this.core.prompts.open()) {
      if (!this.roster.get(prompt.session)) this.close(prompt, "Closed: its session ended.");
      else if (this.core.now() - prompt.openedAt >= EXPIRY_MS) this.close(prompt, "Expired after 12 hours.");
    }
  }
}
