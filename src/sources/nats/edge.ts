import { nanos } from "@nats-io/transport-node";
import { DAY, Refusal, SECOND } from "../../base/index.ts";
import type { ForwardedEvent } from "../federation.ts";
import { pointedAt, type Result, readMessage, resultSchema } from "./envelope.ts";
import type { Run } from "./status.ts";

const BATCH = 100;

/** Publishes what routes have sent this way. An event counts as forwarded only on JetStream's acknowledgement. */
export async function forwardEvents(run: Run, subject: string, hubId: string): Promise<void> {
  const { streams, federation, status, signal } = run;
  const publish = async ({ sentAt, ...event }: ForwardedEvent): Promise<void> => {
    try {
      const envelope = { v: 1, ...event, ts: new Date(sentAt ?? 0).toJSON(), results: streams.resultsPrefix + hubId };
      if (await streams.publish(subject, event.id, envelope)) status.noteDuplicate();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      await federation.park(event.id, error.message);
    }
  };
  while (!signal.aborted) {
    const events = federation.toForward(BATCH);
    // One connection keeps these in order. One that fails is sent again, which its id makes harmless.
    const outcomes = await Promise.allSettled(events.map(publish));
    const sent = events.filter((_, index) => outcomes[index]?.status === "fulfilled").map(({ id }) => id);
    await (events.length > 0 ? federation.markForwarded(sent) : federation.changed(5 * SECOND));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }
}

/** Takes in the replies and final states that workers send back to this hub. */
export async function collectResults(run: Run, stream: string, hubId: string): Promise<void> {
  const { streams, signal } = run;
  const { consumer } = await streams.consumer(stream, `edge_${hubId}`, streams.resultsPrefix + hubId, {
    max_ack_pending: 1000,
    inactive_threshold: nanos(30 * DAY),
  });
  while (!signal.aborted) {
    const storing: Promise<unknown>[] = [];
    for await (const message of await consumer.fetch({ max_messages: BATCH, expires: 5 * SECOND })) {
      const result = await readResult(run, message.data);
      const stored = storeResult(run, result).then(() => message.ack());
      // If it cannot be stored now, JetStream brings it again.
      storing.push(stored.catch(() => {}));
    }
    await Promise.all(storing);
  }
}

/** Undefined for one that can never be read. */
async function readResult({ streams, federation }: Run, data: Uint8Array): Promise<Result | undefined> {
  const object = pointedAt(data);
  try {
    const body = object ? await streams.getObject(object, federation.maxBytes()) : data;
    return resultSchema.safeParse(readMessage(body)).data;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

async function storeResult({ federation, status }: Run, result: Result | undefined): Promise<void> {
  if (!result) return;
  const eventId = result.event_id;
  if ("reply" in result) await federation.relayReply({ ...result, eventId, text: result.reply });
  else if (!(await federation.finish(eventId, result.state, result.reason))) status.noteDuplicate();
}
