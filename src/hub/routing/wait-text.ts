import { excerpt } from "../../protocol/event.ts";
import type { Wait } from "./router.ts";

const TEXTS: Record<Wait["wait"], (on: string) => string> = {
  nobody: () => "No Claude Code session is listening. This is kept, and goes to the next one that starts.",
  choice: () =>
    'There are several projects, and none is the "default". This is kept. To pick one, send /sessions and then /use NAME.',
  route: () =>
    'There are several projects, and none is the "default". This is kept until one is, or until a route names one in "to".',
  "routed name": (on) =>
    `Its route sends it to "${excerpt(on, 100)}", which is no project and no listening session. This is kept until it is, or until the route is corrected.`,
  retry: (on) =>
    `The session that had this, in ${on}, has ended. This is kept until one starts there. To route it afresh: switchboard events retry ID`,
  files: () => "This is kept until a message's files have been fetched.",
  mute: () => "Its source is muted. This is kept until the mute ends.",
  forward: (on) => `This is kept until ${on} has taken it to another machine.`,
  digest: (on) => `This is part of the digest ${on}, and is settled with it.`,
  name: (on) => `No session named "${excerpt(on, 100)}" is listening. This is kept until one is.`,
  repository: (on) => `No session is open in ${excerpt(on, 200)}. This is kept until one is.`,
  project: (on) =>
    `The session that had this, in ${on}, has ended. This is kept until one starts there. ` +
    "To hand it to another, send /sessions and then /use NAME.",
};

/** Why an event waits, for its sender. */
export const describeWait = (wait: Wait): string => TEXTS[wait.wait]("on" in wait ? wait.on : "");
