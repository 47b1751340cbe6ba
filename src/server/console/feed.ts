import { once } from "node:events";
import { streamSSE } from "hono/streaming";
import { Changes } from "../../base/index.ts";
import { isWithin, sourceOfChat } from "../../hub/access/index.ts";
import type { Hub } from "../../hub/hub.ts";
import { type Exchange, whileConnected } from "../exchange.ts";
import { type Browser, chatOf } from "./browser.ts";
import { BEAT_MS, TOPICS, type Topic } from "./topics.ts";
import { readOverview } from "./views/overview.ts";

const GATHER_MS = 150;

/** Tells open pages which topics have changed, so that each asks only for those, and an idle one asks for nothing. */
export class Feed {
  /** By "records", or by chat. */
  readonly #changes = new Changes();

  constructor(private readonly hub: Hub) {
    const noteChat = (chat: string | null): void => {
      if (chat && sourceOfChat(chat) === hub.settings.webSource) this.#changes.announce(chat);
    };
    hub.db.commits.listen(() => this.#changes.announce("records"));
    hub.history.changes.listen(noteChat);
    hub.outbox.changes.listen(noteChat);
    hub.lifecycle.onMove.add((tx, moves) => {
      for (const chat of new Set(moves.map(({ event }) => event.chat))) tx.afterCommit(() => noteChat(chat));
    });
  }

  /** Each event is a list of topics. An empty list says only that the hub is alive. */
  stream(exchange: Exchange, identify: () => Browser | undefined): Response {
    // nginx would otherwise hold the events back.
    exchange.header("x-accel-buffering", "no");
    return streamSSE(exchange, async (stream) => {
      const connection = whileConnected(exchange);
      const changed = new Set<Topic>(TOPICS);
      let gathering: NodeJS.Timeout | undefined;
      let [lastOverview, lastAccount] = ["", ""];
      const send = (): void => {
        gathering = undefined;
        const browser = identify();
        if (!browser) return void connection.abort();
        // What is on screen may no longer be theirs to see.
        if (JSON.stringify(browser.account) !== lastAccount) for (const topic of TOPICS) changed.add(topic);
        lastAccount = JSON.stringify(browser.account);
        // Sessions and faults change with no commit, so the overview is compared.
        const overview = JSON.stringify(readOverview(this.hub, browser.account));
        if (overview !== lastOverview) changed.add("overview");
        lastOverview = overview;
        void stream.writeSSE({ data: JSON.stringify([...changed]) });
        changed.clear();
      };
      const sendSoon = (): void => {
        gathering ??= setTimeout(() => {
          try {
            send();
          } catch (error) {
            this.hub.log.error(error);
            connection.abort();
          }
        }, GATHER_MS);
      };
      const beat = setInterval(sendSoon, BEAT_MS);
      const account = identify()?.account;
      const unlisten = this.#changes.listen((key) => {
        if (key !== "records" && !(account && isWithin(key, chatOf(account)))) return;
        changed.add(key === "records" ? key : "chat");
        sendSoon();
      });
      sendSoon();
      if (!connection.signal.aborted) await once(connection.signal, "abort");
      clearInterval(beat);
      clearTimeout(gathering);
      unlisten();
    });
  }
}
