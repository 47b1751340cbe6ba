import type { Consumer, JsMsg } from "@nats-io/jetstream";
import { invalid, Refusal, SECOND, serially } from "../../base/index.ts";
import type { EndedClaim } from "../federation.ts";
import { pointedAt, type Result, readEnvelope } from "./envelope.ts";
import { pauseAfterOffer, type Run } from "./status.ts";
import { ObjectTooLarge } from "./streams.ts";

/** Pulls no more events than the sessions here have room for. */
export async function pullEvents(run: Run, consumer: Consumer, ackMs: number): Promise<void> {
  const { federation, signal } = run;
  const inTurn = serially();
  while (!signal.aborted) {
    const room = federation.room();
    if (room <= 0) {
      await federation.changed(5 * SECOND);
      continue;
    }
    const storing: Promise<unknown>[] = [];
    for await (const message of await consumer.fetch({ max_messages: room, expires: 2 * SECOND })) {
      const object = pointedAt(message.data);
      const store = (): Promise<void> => take(run, message, object);
      // Small ones share a transaction. Objects are in memory one at a time, and must not go to another meanwhile.
      const keeping = object ? setInterval(() => signal.aborted || message.working(), ackMs / 4) : undefined;
      // If it cannot be stored now, JetStream brings it again.
      storing.push((object ? inTurn(store) : store()).catch(() => {}).finally(() => clearInterval(keeping)));
    }
    await Promise.all(storing);
  }
}

/** Gives the event to the hub, or back to NATS if no session here can take it. */
async function take({ streams, federation, context, status }: Run, message: JsMsg, object?: string): Promise<void> {
  const passOn = (id: string, lacking: string): void => {
    status.notePassedOn(id, lacking, message.info.deliveryCount);
    message.nak(pauseAfterOffer(message.info.deliveryCount));
  };
  try {
    const body = object ? await streams.getObject(object, federation.maxBytes()) : message.data;
    const { v: _version, id = positionOf(message), ts, results, ...event } = readEnvelope(body);
    const prefix = streams.resultsPrefix;
    // Otherwise a publisher could have this hub publish wherever its credentials allow.
    if (results !== undefined && !(results.startsWith(prefix) && /^[\w-]+$/.test(results.slice(prefix.length))))
      throw invalid(`The envelope: results must be ${prefix}NAME`);
    const sentAt = ts ? Date.parse(ts) : message.time.getTime();
    const ticket = { ack: (message as JsMsg & { reply: string }).reply, results };
    const { lacking } = await federation.take({ ...event, id, sentAt }, ticket, message.redelivered);
    if (lacking) return passOn(id, lacking);
    status.noteTaken(id);
    if (message.redelivered) status.noteDuplicate();
  } catch (error) {
    if (error instanceof ObjectTooLarge)
      return passOn(positionOf(message), "a session on a hub with a higher limits.uploadBytes");
    if (!(error instanceof Refusal) || error.kind === "unavailable") throw error;
    const text = Buffer.from(message.data.subarray(0, 4096)).toString() || "(empty)";
    await context.acceptEvent({ text, filtered: `Malformed. ${error.message}`, keys: [{ key: positionOf(message) }] });
    message.term();
  }
}

const positionOf = ({ timestampNanos, seq }: JsMsg): string => `n${timestampNanos.toString(36)}${seq.toString(36)}`;

/** Keeps each claimed message in progress, and acknowledges it once its event is settled and the edge has been told. */
export async function answerClaims({ streams, federation, signal }: Run, ackMs: number): Promise<void> {
  const { connection } = streams;
  const settle = async ({ id, ack, results, outcome, reason }: EndedClaim): Promise<void> => {
    if (outcome === "stuck") {
      if (await federation.release(id)) connection.publish(ack, "-NAK");
      return;
    }
    const result: Result = { v: 1, event_id: id, state: outcome, reason };
    if (results) await streams.publish(results, `${id} ${ack}`, result);
    await connection.request(ack, "+ACK", { timeout: 5 * SECOND }).catch((error: unknown) => {
      // The consumer has been deleted, or is between leaders. In the second case the message comes again, and is known.
      if (!/no responders/i.test(String(error))) throw error;
    });
    await federation.release(id);
  };

  const endedClaims = federation.watchClaims(signal);
  for (let signalledAt = -Infinity; !signal.aborted; ) {
    const next = federation.changed(ackMs / 4);
    if (performance.now() - signalledAt > ackMs / 5) {
      signalledAt = performance.now();
      // This means "work in progress", and keeps NATS from offering the message to another worker.
      for (const { ack } of federation.tickets()) connection.publish(ack, "+WPI");
    }
    await Promise.all(endedClaims().map(settle));
    await next;
  }
}
