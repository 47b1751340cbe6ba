import { useRef } from "preact/hooks";
import type { MessageView } from "../../../src/server/console/views/messages.ts";
import { call } from "../../data/hub.ts";
import { type Live, useLoaded } from "../../data/live.ts";

/** One conversation's latest messages. The hub sends only those that the page does not have as they now are. */
export function useMessages(session: string, limit: number): Live<MessageView[]> {
  const shown = useRef<MessageView[] | undefined>(undefined);
  const { data, error } = useLoaded(
    `${limit}`,
    ["chat"],
    async () => {
      const known = new Map(shown.current?.map((message) => [message.version, message]));
      const from = shown.current?.[0]?.seq;
      const answer = await call("chat", { session: session || undefined, limit, from, known: [...known.keys()] });
      return answer.flatMap((each) => (typeof each === "string" ? (known.get(each) ?? []) : each));
    },
    `chat ${session}`,
  );
  // The messages stay on screen while earlier ones load.
  shown.current = data ?? shown.current;
  return { data: shown.current, error };
}
