import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { NatsConnection } from "@nats-io/transport-node";
import { messageOf, Refusal } from "../../base/errors.ts";
import { SECOND } from "../../base/units.ts";
import type { Federation } from "../federation.ts";
import { type Source, type SourceContext, SourceError } from "../source.ts";
import { collectResults, forwardEvents } from "./edge.ts";
import type { Result } from "./envelope.ts";
import type { NatsOptions } from "./options.ts";
import { PassedOn } from "./passed-on.ts";
import type { Run } from "./run.ts";
import { connectToServer, Streams } from "./streams.ts";
import { answerClaims, pullEvents } from "./worker.ts";

/** An edge forwards and collects results. A worker, unless `consume` is false, also takes events. */
export default {
  create(options: NatsOptions, context: SourceContext, federation: Federation): Source {
    const { subject, consume } = options;
    const hubId = String(context.load("id") ?? randomBytes(8).toString("hex"));
    let duplicates = Number(context.load("duplicates") ?? 0);
    // The connection is kept through faults, since it has learned the addresses of the cluster's other nodes.
    let streams: Streams | undefined;
    const passedOn = new PassedOn();
    let passedOnFault: string | undefined;

    const showWorking = (): void => {
      passedOnFault = passedOn.describe();
      if (passedOnFault) context.fault(passedOnFault);
      else context.connected(`${consume ? "working on" : "forwarding to"} ${subject}; duplicates: ${duplicates}`);
    };
    const noteDuplicate = (): void => {
      context.save("duplicates", ++duplicates).catch(() => {});
      if (!passedOnFault) showWorking();
    };

    const open = async (stop: AbortSignal): Promise<Streams> => {
      const connection = await connectToServer(options, context.secret);
      if (stop.aborted) void connection.close();
      stop.addEventListener("abort", () => void connection.close());
      void followConnection(connection, context.fault, showWorking);
      return new Streams(connection, options);
    };

    const serve = async (run: Run): Promise<void> => {
      const { streams: current } = run;
      const [events, results] = [await current.ensureEvents(), await current.ensureResults()];
      const worker =
        consume &&
        (await current.consumer(events, options.consumer ?? `workers_${current.name}`, subject, {
          max_ack_pending: 100_000,
        }));
      showWorking();
      const asEdge = !consume || federation.isForwardedTo();
      await Promise.all([
        forwardEvents(run, subject, hubId),
        ...(asEdge ? [collectResults(run, results, hubId)] : []),
        ...(worker ? [pullEvents(run, worker, context, passedOn), answerClaims(run, worker.ackMs)] : []),
      ]);
    };

    return {
      markup: "markdown",

      async run(stop) {
        await context.save("id", hubId);
        if (!streams || streams.connection.isClosed()) streams = await open(stop);
        const running = new AbortController();
        const reporting = setInterval(() => passedOn.describe() !== passedOnFault && showWorking(), 2 * SECOND);
        try {
          await Promise.race([
            serve({ streams, federation, signal: running.signal, noteDuplicate }),
            once(stop, "abort", { signal: running.signal }),
          ]);
        } catch (error) {
          throw new SourceError(`JetStream: ${messageOf(error)}. Events are kept here meanwhile.`, SECOND);
        } finally {
          clearInterval(reporting);
          running.abort();
        }
      },

      async send({ place, text, nonce }) {
        const route = federation.replyRoute(place);
        if (!route?.results) throw new SourceError("Its publisher gave no subject for replies.", "give-up");
        if (!streams) throw new Error("NATS is not connected.");
        const result: Result = { v: 1, event_id: route.eventId, reply: text, key: nonce, settles: route.settles };
        await streams.publish(route.results, nonce, result).catch((error: unknown) => {
          throw error instanceof Refusal ? new SourceError(error.message, "give-up") : error;
        });
        return undefined;
      },
    };
  },
};

async function followConnection(
  connection: NatsConnection,
  onFault: (text: string) => void,
  onBack: () => void,
): Promise<void> {
  for await (const status of connection.status()) {
    if (status.type === "disconnect") onFault("NATS cannot be reached. Events are kept here meanwhile.");
    if (status.type === "error") onFault(`NATS: ${messageOf(status.error)}`);
    if (status.type === "reconnect") onBack();
  }
}
