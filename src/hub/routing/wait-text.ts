import { excerpt } from "../../protocol/event.ts";
import type { Wait } from "./router.ts";

/** Why an event waits, for its sender. */
export function describeWait(wait: Wait): string {
  switch (wait.wait) {
    case "nobody":
      return "No Claude Code session is listening. This is kept, and goes to the next one that starts.";
    case "choice":
      return 'There are several projects, and none is the "default". This is kept. To pick one, send /sessions and then /use NAME.';
    case "route":
      return 'There are several projects, and none is the "default". This is kept until one is, or until a route names one in "to".';
    case "routed name":
      return `Its route sends it to "${excerpt(wait.on, 100)}", which is no project and no listening session. This is kept until it is, or until the route is corrected.`;
    case "retry":
      return `The session that had this, in ${wait.on}, has ended. This is kept until one starts there. To route it afresh: switchboard events retry ID`;
    case "files":
      return "This is kept until a message's files have been fetched.";
    case "mute":
      return "Its source is muted. This is kept until the mute ends.";
    case "forward":
      return `This is kept until ${wait.on} has taken it to another machine.`;
    case "digest":
      return `This is part of the digest ${wait.on}, and is settled with it.`;
    case "name":
      return `No session named "${excerpt(wait.on, 100)}" is listening. This is kept until one is.`;
    case "repository":
      return `No session is open in ${excerpt(wait.on, 200)}. This is kept until one is.`;
    case "project":
      return (
        `The session that had this, in ${wait.on}, has ended. This is kept until one starts there. ` +
        "To hand it to another, send /sessions and then /use NAME."
      );
  }
}
