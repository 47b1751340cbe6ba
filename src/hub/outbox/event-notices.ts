import { groupBy } from "../../base/index.ts";
import type { Tx } from "../db/index.ts";
import { type EventRow, nameEvents } from "../events/index.ts";
import type { MessageParts } from "./layer.ts";

type Uses = Pick<MessageParts, "outbox" | "lifecycle">;

/** Sends each chat one notice about its events among these. `say` is given their names. */
export function tellChats(tx: Tx, uses: Uses, events: readonly EventRow[], say: (what: string) => string): void {
  for (const [chat, ofChat] of groupBy(events, (event) => event.chat))
    if (chat) uses.outbox.notify(tx, chat, say(nameEvents(uses.lifecycle.events, ofChat)));
}

/** Sends each chat one notice that stands as the answer to its events among these. */
export function answerWithNotice(tx: Tx, { outbox }: Uses, events: readonly EventRow[], text: string): void {
  for (const [chat, ofChat] of groupBy(events, (event) => event.chat))
    if (chat) outbox.notify(tx, chat, text, { answers: ofChat.map(({ id }) => id) });
}

/** Keeps the outbox and the events in step, so that no sender is left without a word. */
export function linkEventsToOutbox(uses: Uses): void {
  const { outbox, lifecycle } = uses;
  lifecycle.onMove.add((tx, moves, { type, reason }) => {
    if (type !== "park") return;
    const parked = moves.map(({ event }) => event);
    tellChats(tx, uses, parked, (what) => `Parked ${what}. ${reason} \`switchboard events retry\` delivers it again.`);
  });

  // A reply settles its events when it is stored. If it then cannot be sent, nobody has had an answer.
  outbox.onFailure.add((tx, { id, kind, error }) => {
    if (kind !== "reply") return;
    const unanswered = lifecycle.events
      .findAll(outbox.eventsAnsweredBy(id))
      .filter((event) => event.state === "done" && outbox.answering(event.id).every(({ state }) => state === "failed"));
    lifecycle.apply(tx, unanswered, { type: "reopen", reason: `Its reply could not be sent: ${error}` });
  });
}
