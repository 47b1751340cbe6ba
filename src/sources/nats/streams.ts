import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import type { Consumer, JetStreamClient, JetStreamManager } from "@nats-io/jetstream";
import { AckPolicy, JetStreamApiError, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { type ObjectStore, Objm } from "@nats-io/obj";
import { connect, credsAuthenticator, type NatsConnection, nanos } from "@nats-io/transport-node";
import { invalid, messageOf, Refusal, tooLarge } from "../../base/errors.ts";
import { DAY, describeSize, expandPath, KIB, MIB, SECOND, writePayload } from "../../base/index.ts";
import type { NatsOptions } from "./options.ts";

const KEEP_MS = 30 * DAY;
const CHUNK_BYTES = 128 * KIB;
const TIMEOUT_MS = 5 * SECOND;
/** The numbers of JetStream's errors. */
const [OVER_MAX_MSG_SIZE, NOT_CLUSTERED] = [10054, 10074];
/** The account, the server, its disk or the stream is full. */
const NO_ROOM = [10002, 10023, 10047, 10077];

type ConsumerLimits = { max_ack_pending: number; inactive_threshold?: number };
type Consuming = { consumer: Consumer; ackMs: number };

/** For this hub. Another may have a higher limit. */
export class ObjectTooLarge extends Refusal {}

export function connectToServer(
  { url, credsFile, tokenEnv, user, passwordEnv, tls }: NatsOptions,
  secret: (variable: string) => string,
): Promise<NatsConnection> {
  const tlsFiles = tls && Object.fromEntries(Object.entries(tls).map(([key, path]) => [key, path && expandPath(path)]));
  return connect({
    servers: url,
    name: "switchboard",
    timeout: TIMEOUT_MS,
    maxReconnectAttempts: -1,
    reconnectTimeWait: SECOND / 2,
    pingInterval: 20 * SECOND,
    user,
    pass: passwordEnv && secret(passwordEnv),
    token: tokenEnv && secret(tokenEnv),
    authenticator: credsFile ? credsAuthenticator(readFileSync(expandPath(credsFile))) : undefined,
    tls: tlsFiles ?? (url.some((each) => each.startsWith("tls://")) ? {} : undefined),
  }).catch((error: unknown) => {
    const cause = messageOf(error) || "connection refused";
    throw new Error(
      `NATS at ${url.join(", ")} cannot be used: ${cause}. Check the address, credentials and TLS settings.`,
    );
  });
}

/** One subject's streams, consumers and object store. What is missing is created. */
export class Streams {
  readonly #js: JetStreamClient;
  /** The subject as a name for streams and consumers. */
  readonly name: string;
  #objects?: ObjectStore;

  constructor(
    readonly connection: NatsConnection,
    private readonly options: NatsOptions,
  ) {
    this.#js = jetstream(connection, { timeout: TIMEOUT_MS });
    this.name = options.subject.replaceAll(".", "_");
  }

  get resultsPrefix(): string {
    return `${this.options.subject}.results.`;
  }

  ensureEvents(): Promise<string> {
    return this.#ensureStream(this.name, this.options.subject);
  }

  ensureResults(): Promise<string> {
    return this.#ensureStream(`${this.name}_results`, `${this.resultsPrefix}*`);
  }

  async consumer(stream: string, name: string, subject: string, more: ConsumerLimits): Promise<Consuming> {
    const { consumers } = await this.#manager();
    const config = {
      ...more,
      durable_name: name,
      filter_subject: subject,
      ack_policy: AckPolicy.Explicit,
      ack_wait: nanos(this.options.ackSeconds * SECOND),
    };
    const info = await consumers.info(stream, name).catch(() => consumers.add(stream, config));
    const ackMs = (info.config.ack_wait ?? config.ack_wait) / 1e6;
    return { consumer: this.#js.consumers.getConsumerFromInfo(info), ackMs };
  }

  /**
   * Resolves on JetStream's acknowledgement, with whether it already had this id. A message that is too large for the
   * server or the stream goes to the object store, and a pointer to it is published. Throws a Refusal if that is refused.
   */
  async publish(subject: string, id: string, message: object): Promise<boolean> {
    const send = async (data: Uint8Array): Promise<boolean> =>
      (await this.#js.publish(subject, data, { msgID: id })).duplicate;
    const bytes = Buffer.from(writePayload(message));
    try {
      if (bytes.length <= this.#maxBytes) return await send(bytes);
    } catch (error) {
      if (!hasCode(error, OVER_MAX_MSG_SIZE)) throw error;
    }
    const object = id.replace(/[^\w-]/g, "_");
    const options = { max_chunk_size: Math.min(CHUNK_BYTES, this.#maxBytes) };
    const refuseOn = (error: unknown, ...codes: number[]): never => {
      if (!hasCode(error, ...codes)) throw error;
      const advice = `Raise the limits of its stream or of the bucket ${this.name}.`;
      throw tooLarge(`NATS refused it as too large (${messageOf(error)}). ${advice}`);
    };
    await this.#objectStore()
      .then((store) => store.putBlob({ name: object, options }, bytes))
      .catch((error: unknown) => refuseOn(error, OVER_MAX_MSG_SIZE, ...NO_ROOM));
    const pointer = Buffer.from(JSON.stringify({ v: 1, object }));
    return send(pointer).catch((error: unknown) => refuseOn(error, OVER_MAX_MSG_SIZE));
  }

  /** Throws a Refusal if it is missing, damaged or too large. */
  async getObject(name: string, maxBytes: number): Promise<Uint8Array> {
    const object = /^[\w-]+$/.test(name) && (await (await this.#objectStore()).info(name));
    if (!object || object.deleted) throw invalid(`The object ${name} is not in the bucket ${this.name}.`);
    if (object.size > maxBytes) throw new ObjectTooLarge("too-large", `The object is ${describeSize(object.size)}.`);
    // Not the client's `getBlob`, which waits for chunks that are missing. An object's chunks have a subject of their own.
    const { bucket, nuid, size, digest } = object;
    const { streams } = await this.#manager();
    const [bytes, hash] = [Buffer.allocUnsafe(size), createHash("sha256")];
    for (let filled = 0, seq = 1; filled < size; ) {
      const query = { seq, next_by_subj: `$O.${bucket}.C.${nuid}` };
      const chunk = await streams.getMessage(`OBJ_${bucket}`, query);
      if (!chunk) break;
      hash.update(chunk.data);
      filled += Buffer.from(chunk.data).copy(bytes, filled);
      seq = chunk.seq + 1;
    }
    if (hash.digest().equals(Buffer.from(digest.replace("SHA-256=", ""), "base64url"))) return bytes;
    throw invalid(`The object ${name} is damaged or incomplete.`);
  }

  /** Leaves room for the headers. */
  get #maxBytes(): number {
    return (this.connection.info?.max_payload ?? MIB) - KIB;
  }

  /** A single leaf node names a cluster too, so only its refusal tells it from a member of one. */
  async #replicated<Made>(create: (replicas: number) => Promise<Made>): Promise<Made> {
    const { replicas } = this.options;
    if (replicas || !this.connection.info?.cluster) return create(replicas ?? 1);
    return create(3).catch((error: unknown) => (hasCode(error, NOT_CLUSTERED) ? create(1) : Promise.reject(error)));
  }

  #manager(): Promise<JetStreamManager> {
    return jetstreamManager(this.connection, { checkAPI: false, timeout: TIMEOUT_MS });
  }

  async #objectStore(): Promise<ObjectStore> {
    const create = (replicas: number) => new Objm(this.#js).create(this.name, { ttl: nanos(KEEP_MS), replicas });
    this.#objects ??= await this.#replicated(create);
    return this.#objects;
  }

  async #ensureStream(name: string, subject: string): Promise<string> {
    const { streams } = await this.#manager();
    const [existing] = await streams.names(subject).next();
    if (existing) return existing;
    const config = { name, subjects: [subject], max_age: nanos(KEEP_MS) };
    await this.#replicated((replicas) => streams.add({ ...config, num_replicas: replicas }));
    return name;
  }
}

function hasCode(error: unknown, ...codes: number[]): boolean {
  return error instanceof JetStreamApiError && codes.includes(error.code);
}
