import { parseChatId } from "../../../hub/access/chat-id.ts";
import type { OutboxRow } from "../../../hub/outbox/outbox.ts";
import { excerpt } from "../../../protocol/event.ts";

/** What a notification shows. It appears on a lock screen, so it holds nothing that Claude or a sender wrote. */
export interface Notice {
  title: string;
  /** A notification replaces an earlier one with the same tag. */
  tag: string;
  /** The fragment of the console's address that a tap opens. */
  hash: string;
}

/** Undefined for a message that should not buzz a phone. */
export function noticeFor({ id, kind, chat, prompt, body }: OutboxRow): Notice | undefined {
  if (body.silent || (kind !== "prompt" && kind !== "report")) return undefined;
  const who = body.from ? excerpt(body.from.name, 60) : "Switchboard";
  const session = parseChatId(chat).place.thread ?? "";
  return kind === "prompt"
    ? { title: `${who} is waiting for your answer`, tag: `prompt ${prompt}`, hash: `#chat?prompt=${prompt}` }
    : {
        title: `A report from ${who}`,
        tag: `report ${id}`,
        hash: body.run ? `#runs?id=${body.run}` : `#chat?${new URLSearchParams({ session })}`,
      };
}
