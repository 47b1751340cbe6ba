import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { messageOf, Refusal, SECOND } from "../../base/index.ts";
import type { Federation } from "../federation.ts";
import { type Source, type SourceContext, SourceError } from "../source.ts";
import { collectResults, forwardEvents } from "./edge.ts";
import type { Result } from "./envelope.ts";
import type { NatsOptions } from "./options.ts";
import { type Run, Status } from "./status.ts";
import { connectToServer, Streams } from "./streams.ts";
import { answerClaims, pullEvents } from "./worker.ts";

/** An edge forwards and collects results. A worker, unless `consume` is false, also takes events. */
export default {
  create(options: NatsOptions, context: SourceContext, federation: Federation): Source {
    const { subject, consume } = options;
    const hubId = String(context.load("id") ?? randomBytes(8).toString("hex"));
    const status = new Status(context, `${consume ? "working on" : "forwarding to"} ${subject}`);
    // The connection is kept through faults, since it has learned the addresses of the cluster's other nodes.
    let streams: Streams | undefined;

    const open = async (stop: AbortSignal): Promise<Streams> => {
      const connection = await connectToServer(options, context.secret);
      if (stop.aborted) void connection.close();
      stop.addEventListener("abort", () => void connection.close());
      void status.follow(connection);
      return new Streams(connection, options);
    };

    const serve = async (run: Run): Promise<void> => {
      const [events, results] = [await run.streams.ensureEvents(), await run.streams.ensureResults()];
      const workers = options.consumer ?? `workers_${run.streams.name}`;
      const worker = consume && (await run.streams.consumer(events, workers, subject, { max_ack_pending: 100_000 }));
      status.show();
      const loops = [forwardEvents(run, subject, hubId)];
      if (!consume || federation.isForwardedTo()) loops.push(collectResults(run, results, hubId));
      if (worker) loops.push(pullEvents(run, worker.consumer, worker.ackMs), answerClaims(run, worker.ackMs));
      await Promise.all(loops);
    };

    return {
      markup: "markdown",

      async run(stop) {
        await context.save("id", hubId);
        if (!streams || streams.connection.isClosed()) streams = await open(stop);
        const running = new AbortController();
        const reporting = setInterval(() => status.refresh(), 2 * SECOND);
        try {
          const { signal } = running;
          await Promise.race([
            serve({ streams, federation, context, status, signal }),
            once(stop, "abort", { signal }),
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
        if (!route) throw new SourceError("Its publisher gave no subject for replies.", "give-up");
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
