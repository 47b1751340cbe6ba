import { total } from "../../base/collections.ts";
import { isMailbox, isWithin, parseChatId } from "../access/chat-id.ts";
import { OPEN_STATES } from "../events/event.ts";
import type { RoutingParts } from "../routing/layer.ts";

type Uses = Pick<RoutingParts, "access" | "lifecycle" | "outbox" | "knownKeys" | "ties" | "history">;

/** When a person or a group is removed, its open messages go too, and whoever gets their name next inherits nothing. */
export function clearUpAfterRemovals({ access, lifecycle, outbox, knownKeys, ties }: Uses): void {
  access.onRemoval((tx, removed) => {
    const queues = OPEN_STATES.flatMap((state) => [...lifecycle.tallies.in(state)]).filter(
      ({ address }) => address.chat && isWithin(address.chat, removed),
    );
    const waiting = queues.filter(({ holder }) => !holder);
    const held = [...new Set(queues.flatMap(({ holder }) => holder || []))]
      .flatMap((holder) => lifecycle.events.heldBy(holder))
      .filter(({ chat }) => chat && isWithin(chat, removed));
    lifecycle.apply(tx, [...lifecycle.events.oldestIn(waiting, total(waiting)), ...held], {
      type: "filter",
      reason: "Its sender was removed.",
    });
    if (!isMailbox(removed)) return;
    const { source, place } = parseChatId(removed);
    outbox.emptyMailbox(tx, removed);
    knownKeys.forget(tx, source, `${place.id} `);
    for (const field of ["joined", "picked", "last", "noted"] as const) ties.set(tx, removed, field, undefined);
  });
}

/** A new bot's message 1 is not the old bot's, and must not pass for a repeat of it. */
export function forgetReplacedBots({ access, knownKeys, history }: Uses): void {
  access.onNewBot((tx, source) => {
    knownKeys.forget(tx, source);
    history.forget(tx, source);
  });
}

/** A new `--sessions` also holds for what that person has already written and is still queued. */
export function followSessionLimits({ access, lifecycle }: Pick<Uses, "access" | "lifecycle">): void {
  const { events, tallies } = lifecycle;
  access.onAllow((tx, { source, id, sessions }) => {
    const only = sessions ?? undefined;
    const queues = [...tallies.in("queued")].filter(({ address }) => {
      const from = address.chat && parseChatId(address.chat);
      const mayBeTheirs = from && from.source === source && (from.place.kind === "group" || from.place.id === id);
      return mayBeTheirs && address.only?.join() !== only?.join();
    });
    const theirs = events.oldestIn(queues, total(queues)).filter((event) => events.content(event)?.meta.user_id === id);
    lifecycle.apply(tx, theirs, { type: "requeue", readdress: (address) => ({ ...address, only }) });
  });
}
