import { joinLines } from "../../base/index.ts";
import type { Tx } from "../db/index.ts";
import type { MessageParts } from "../outbox/layer.ts";
import type { Registry } from "./registry.ts";

/** Whether the owner has left the terminal, and so wants to hear about what happens there. */
export class Away {
  constructor(private readonly uses: Pick<MessageParts, "db" | "access"> & { registry: Registry }) {}

  get isOn(): boolean {
    return this.uses.db.value("select is_on from away") === 1;
  }

  /** Returns what to tell whoever asked. */
  set(tx: Tx, isOn: boolean): string {
    tx.run("update away set is_on = ?", Number(isOn));
    if (!isOn) return "Away is off. Prompts from turns that began at the terminal arrive without a sound.";
    const blindSpots = this.uses.registry.all.flatMap(({ name, driver }) => {
      const blindSpot = driver ? driver.describe().blindSpot : "it has not reconnected since the hub restarted";
      return blindSpot ? `- ${name}: ${blindSpot}` : [];
    });
    return joinLines([
      "Away is on. Approvers also hear when a turn that began at the terminal finishes or fails.",
      this.uses.access.approvers().length === 0 && "There is no approver yet, so nobody will hear.",
      blindSpots.length > 0 && "These sessions cannot be reached, or not fully:",
      ...blindSpots,
    ]);
  }
}
