import { SECOND } from "../../src/base/units.ts";
import { BEAT_MS, TOPICS, type Topic } from "../../src/server/console/topics.ts";
import { call, connection } from "./hub.ts";
import { withKey } from "./key.ts";
import { Store } from "./store.ts";

/**
 * A browser allows six connections to a host, so all tabs share one stream. The tab that claimed it last holds it, and
 * passes on what it hears. Another tab claims it when that one closes, or falls silent because the browser froze it.
 */

type Word = { claim: number } | { topics: Topic[] } | "lost" | "leaving";

const SILENCE_MS = 3 * BEAT_MS;

/** The topics that changed last. */
export const changes = new Store<readonly Topic[]>([]);

const tabs = new BroadcastChannel("switchboard");
const tell = (word: Word): void => tabs.postMessage(word);
let stream: EventSource | undefined;
let latestClaim = 0;
let isAsking = false;
let timer: ReturnType<typeof setTimeout> | undefined;

function after(ms: number, next: () => void): void {
  clearTimeout(timer);
  timer = setTimeout(next, ms);
}

function release(): void {
  stream?.close();
  stream = undefined;
}

function claim(): void {
  release();
  // The fraction settles a tie between tabs that claim at once.
  latestClaim = Math.max(Date.now(), latestClaim + 1) + Math.random();
  tell({ claim: latestClaim });
  stream = new EventSource(withKey("/console/live"));
  after(SILENCE_MS, lose);
  stream.onmessage = ({ data }) => {
    const topics: Topic[] = JSON.parse(data);
    after(SILENCE_MS, lose);
    tell({ topics });
    hear(topics);
  };
  // The browser's own retry gives up on an error page, such as a proxy sends while the hub restarts.
  stream.onerror = lose;
}

function lose(): void {
  release();
  tell("lost");
  noteLoss();
  if (connection.value !== "signed-out") after(SECOND, claim);
  else clearTimeout(timer);
}

function noteLoss(): void {
  // A stream does not say why it failed, and a call does. A frozen hub must not collect them.
  if (isAsking) return;
  isAsking = true;
  const waiting = setTimeout(() => connection.value === "online" && connection.set("offline"), BEAT_MS);
  call("overview", {})
    // If only the stream is broken, these calls keep the page up to date.
    .then(() => changes.set([...TOPICS]))
    .catch(() => {})
    .finally(() => {
      isAsking = false;
      clearTimeout(waiting);
    });
}

function hear(topics: Topic[]): void {
  const wasAway = connection.value !== "online";
  connection.set("online");
  changes.set(wasAway ? [...TOPICS] : topics);
}

export function startListening(): void {
  tabs.onmessage = ({ data: word }: MessageEvent<Word>) => {
    if (word === "lost") return noteLoss();
    if (word === "leaving") return stream || after(Math.random() * 200, claim);
    if ("topics" in word) hear(word.topics);
    else if (word.claim > latestClaim) {
      latestClaim = word.claim;
      release();
    }
    if (!stream && connection.value !== "signed-out") after(SILENCE_MS + BEAT_MS, claim);
  };
  addEventListener("pagehide", () => stream && tell("leaving"));
  document.addEventListener("visibilitychange", () => document.hidden || claim());
  claim();
}
