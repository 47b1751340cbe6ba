import type { Database } from "../db/database.ts";
import type { Tx } from "../db/transaction.ts";
import type { EventRow } from "../events/event.ts";
import type { Outbox } from "../outbox/outbox.ts";
import type { ChatTies } from "../sessions/chat-ties.ts";
import type { WaitingWork } from "./backlog.ts";
import { describeWait } from "./fault-text.ts";
import type { Fault, Faults } from "./faults.ts";
import { isShared, type Wait } from "./plan.ts";

/** Tells each chat, once, why its message waits. */
export class WaitNotices {
  constructor(private readonly uses: { db: Database; outbox: Outbox; ties: ChatTies; faults: Faults }) {}

  async tell({ project, events }: WaitingWork, why: Wait): Promise<void> {
    const { db, outbox, ties } = this.uses;
    const chat = events.find((event) => event.chat)?.chat;
    if (!chat) return;
    if (why.wait === "fault" && !why.fault.told.includes(chat))
      await db.write((tx) => this.tellOfFault(tx, why.fault, events));
    if (why.wait === "person" && !outbox.find(`spent ${events.at(-1)?.id}`))
      await db.write((tx) =>
        outbox.post(tx, {
          key: `spent ${events.at(-1)?.id}`,
          chat,
          kind: "notice",
          body: { passages: [{ text: `${describeWait(project, why)} Your message is kept.` }] },
        }),
      );
    if (!isShared(why) || ties.get(chat).noted === "turn") return;
    await db.write((tx) => {
      ties.set(tx, chat, "noted", "turn");
      outbox.notify(tx, chat, `${describeWait(project, why)} Your message is kept, and waits its turn.`);
    });
  }

  tellOfFault(tx: Tx, fault: Fault, events: readonly EventRow[]): void {
    const { outbox, faults } = this.uses;
    const text = `${describeWait(fault.project, { wait: "fault", fault })} Your message is kept.`;
    for (const chat of faults.markTold(
      tx,
      fault,
      events.flatMap((event) => event.chat ?? []),
    ))
      outbox.notify(tx, chat, text);
  }
}
