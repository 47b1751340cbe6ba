import { total } from "../../base/index.ts";
import { isWithin, parseChatId } from "../access/index.ts";
import { OPEN_STATES } from "../events/index.ts";
import type { WorkParts } from "../faults/layer.ts";

type Uses = Pick<WorkParts, "access" | "lifecycle" | "outbox" | "knownKeys" | "ties" | "history" | "runs">;

/** Keeps events, mailboxes and history in step with who has access. */
export function followAccessChanges({ access, lifecycle, outbox, knownKeys, ties, history, runs }: Uses): void {
  const { events, tallies } = lifecycle;

  // When a person or a group is removed, its open messages go too.
  access.onRemoval.add((tx, removed) => {
    const isTheirs = (chat?: string | null): boolean => Boolean(chat && isWithin(chat, removed));
    const open = OPEN_STATES.flatMap((state) => [...tallies.in(state)]).filter(({ address }) => isTheirs(address.chat));
    const queues = open.filter(({ holder }) => !holder);
    const holders = new Set(open.flatMap(({ holder }) => holder || []));
    const held = [...holders].flatMap((holder) => events.heldBy(holder)).filter(({ chat }) => isTheirs(chat));
    const theirs = [...events.oldestIn(queues, total(queues)), ...held];
    lifecycle.apply(tx, theirs, { type: "filter", reason: "Its sender was removed." });
  });

  access.onNameFreed.add((tx, chat) => {
    const { source, place } = parseChatId(chat);
    outbox.forgetChat(tx, chat);
    history.forgetChat(tx, chat);
    ties.forgetChat(tx, chat);
    knownKeys.forget(tx, source, `${place.id} `);
    runs.table.disown(tx, chat);
  });

  // A new bot's message 1 is not the old bot's, and must not pass for a repeat of it.
  access.onNewBot.add((tx, source) => {
    knownKeys.forget(tx, source);
    history.forget(tx, source);
  });

  // A new `--sessions` also holds for what that person has already written and is still queued.
  access.onAllow.add((tx, { source, id, sessions }) => {
    const only = sessions ?? undefined;
    const queues = [...tallies.in("queued")].filter(({ address }) => {
      const from = address.chat && parseChatId(address.chat);
      const mayBeTheirs = from && from.source === source && (from.place.kind === "group" || from.place.id === id);
      return mayBeTheirs && address.only?.join() !== only?.join();
    });
    const theirs = events.oldestIn(queues, total(queues)).filter((event) => events.content(event)?.meta.user_id === id);
    lifecycle.apply(tx, theirs, { type: "requeue", readdress: { only } });
  });
}
