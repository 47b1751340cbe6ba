import type { Fleet } from "../../sources/fleet.ts";
import type { Core } from "../core.ts";
import type { Roster } from "../delivery/roster.ts";
import { edgeSide } from "./edge.ts";
import { workerSide } from "./worker.ts";

export function fleetFor(core: Core, roster: Roster, name: string): Fleet {
  const changed = (ms: number): Promise<void> =>
    new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        core.signals.off("committed", finish);
        resolve();
      };
      const timer = setTimeout(finish, ms).unref();
      core.signals.on("committed", finish);
    });
  return { changed, ...edgeSide(core, name), ...workerSide(core, roster, name) };
}
