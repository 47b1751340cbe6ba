import type { Clock } from "../../base/index.ts";
import type { Home } from "../../config/home.ts";
import type { Database } from "../db/index.ts";
import type { Log } from "./log.ts";
import type { Settings } from "./settings.ts";

/** What nearly every part of the hub uses. A part picks from these the ones that it needs. */
export interface HomeParts {
  db: Database;
  home: Home;
  settings: Settings;
  log: Log;
  now: Clock;
}
