import { nanos } from "@nats-io/transport-node";
import { Refusal } from "../../base/errors.ts";
import { DAY, SECOND } from "../../base/units.ts";
import type { ForwardedEvent } from "../federation.ts";
import { pointedAt, readMessage, resultSchema } from "./envelope.ts";
import type { Run } from "./run.ts";

const BATCH = 100;

/** Publishes what routes have sent this way. An event counts as forwarded only on JetStream's acknowledgement. */
export async function forwardEvents(
  { streams, federation, signal, noteDuplicate }: Run,
  subject: string,
  hubId: string,
): Promise<void> {
  while (!signal.aborted) {
    const events = federation.toForward(BATCH);
    const results = streams.resultsPrefix + hubId;
    const publish = async ({ sentAt, ...event }: ForwardedEvent): Promise<void> => {
      try {
        const envelope = { v: 1, ...event, ts: new Date(sentAt ?? 0).toJSON(), results };
        if (await streams.publish(subject, event.id, envelope)) noteDuplicate();
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        await federation.park(event.id, error.message);
      }
    };
    // One connection keeps these in order. One that fails is sent again, which its id makes harmless.
    const outcomes = await Promise.allSettled(events.map(publish));
    const sent = events.filter((_, index) => outcomes[index]?.status === "fulfilled").map(({ id }) => id);
    await (events.length > 0 ? federation.markForwarded(sent) : federation.changed(5 * SECOND));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }
}

/** Takes in the replies and final states that workers send back to this hub. */
export async function collectResults(
  { streams, federation, signal, noteDuplicate }: Run,
  stream: string,
  hubId: string,
): Promise<void> {
  const { consumer } = await streams.consumer(stream, `edge_${hubId}`, streams.resultsPrefix + hubId, {
    max_ack_pending: 1000,
    inactive_threshold: nanos(30 * DAY),
  });
  while (!signal.aborted) {
    const storing: Promise<unknown>[] = [];
    for await (const message of await consumer.fetch({ max_messages: BATCH, expires: 5 * SECOND })) {
      const object = pointedAt(message.data);
      const value = await Promise.resolve(object ? streams.getObject(object, federation.maxBytes()) : message.data)
        .then(readMessage)
        .catch((error: unknown) => (error instanceof Refusal ? undefined : Promise.reject(error)));
      const { data: result } = resultSchema.safeParse(value);
      const store = async (): Promise<void> => {
        if (result && "reply" in result)
          await federation.relayReply({
            key: result.key,
            eventId: result.event_id,
            text: result.reply,
            settles: result.settles,
          });
        if (result && "state" in result && !(await federation.finish(result.event_id, result.state, result.reason)))
          noteDuplicate();
        message.ack();
      };
      // If it cannot be stored now, JetStream brings it again.
      storing.push(store().catch(() => {}));
    }
    await Promise.all(storing);
  }
}
