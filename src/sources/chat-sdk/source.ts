import { once } from "node:events";
import { Refusal } from "../../base/errors.ts";
import { within } from "../../base/time.ts";
import { MINUTE } from "../../base/units.ts";
import type { Source, SourceContext, SourceDefinition, WebhookRequest } from "../source.ts";
import { sentenceOf } from "./adapter.ts";
import { Files } from "./files.ts";
import { AdapterLog, Host } from "./host.ts";
import { Incoming } from "./incoming.ts";
import { type AdapterFactory, loadFactory } from "./load.ts";
import type { ChatSdkOptions, Feature } from "./manifest.ts";
import { explain, Outgoing } from "./outgoing.ts";
import { platformOf } from "./platforms.ts";
import { AdapterState } from "./state.ts";
import { Threads } from "./threads.ts";

export async function loadSource(entry: ChatSdkOptions, home: string): Promise<{ default: SourceDefinition }> {
  const factory = await loadFactory(entry, home);
  return { default: { create: (_entry, context) => createSource(factory, entry, context) } };
}

export function createSource(factory: AdapterFactory, entry: ChatSdkOptions, context: SourceContext): Source {
  const log = new AdapterLog();
  const adapter = factory(context.secret, log);
  const usual = platformOf(adapter);
  const platform = { ...usual, trustSenders: entry.trustSenders ?? usual.trustSenders };
  const supports = (feature: Feature): boolean => (entry.supports ?? platform.supports).includes(feature);
  const state = new AdapterState(context);
  const threads = new Threads(adapter, context);
  const files = new Files(adapter);
  const incoming = new Incoming({ adapter, platform, context, threads, files, state });
  const outgoing = new Outgoing(adapter, platform, threads, context);

  const connected = (): void => context.connected(`${adapter.name}, at /hooks/${context.name}`);
  const failed = (cause: unknown): void =>
    context.fault(
      `A message from ${adapter.name} was not taken: ${sentenceOf(cause)} ` +
        `If the cause is in ${entry.package}, update it and run: switchboard restart`,
    );
  const host = new Host(adapter, log, failed);
  let started: Promise<void> | undefined;

  /** Calls the adapter once it has started, and words its failure for the hub. */
  async function call<Result>(work: () => Promise<Result>): Promise<Result> {
    await started;
    return work().catch((error: unknown) => Promise.reject(explain(error, adapter.name)));
  }

  async function receive(request: WebhookRequest): Promise<Response> {
    await started;
    const fail = (error: unknown): never => {
      failed(error);
      throw error;
    };
    const { response, hadWork, failure } = await host.handle(request).catch(fail);
    if (!response.ok) return response;
    const isPost = request.method === "POST";
    if (isPost) await incoming.skipped(request.body).catch(fail);
    const [undelivered] = isPost ? (platform.undelivered?.(request.body) ?? []) : [];
    if (failure) failed(failure);
    else if (undelivered) context.fault(undelivered);
    else if (hadWork) connected();
    return response;
  }

  return {
    async run(signal) {
      started = within(MINUTE, host.start(incoming, state)).catch((error: unknown) => {
        throw new Error(`${entry.package} could not start: ${sentenceOf(error)} Check its options and secrets.`);
      });
      await started;
      connected();
      if (!signal.aborted) await once(signal, "abort");
      await adapter.disconnect?.();
    },
    methods: ["GET", "POST"],
    // The cause may name paths or secrets, and the caller may be anyone. `status` shows it to the owner.
    receive: (request) => receive(request).catch(() => new Response("Not stored. Send it again.", { status: 503 })),

    personId(given, role) {
      if (role !== "approver" || platform.trustSenders) return platform.personId?.(given.trim()) ?? given;
      throw new Refusal(
        "invalid",
        `Nobody can approve from ${context.name}, since its senders may be forged. ` +
          `If ${adapter.name} proves who writes, set "trustSenders": true for this source.`,
      );
    },

    markup: platform.markup ?? "markdown",
    limits: { ...platform.limits, fileBytes: supports("files") ? platform.limits.fileBytes : undefined },
    buttons: supports("buttons") && platform.trustSenders,
    send: (message) => call(() => outgoing.send(message)),
    edit: supports("edits") ? (...change) => call(() => outgoing.edit(...change)) : undefined,
    react: supports("reactions")
      ? (place, id, emoji) => call(async () => adapter.addReaction(await threads.idOf(place), id, emoji))
      : undefined,
    typing: (place) => call(async () => adapter.startTyping?.(await threads.idOf(place))),
    download: (attachment) => call(() => files.download(attachment)),
  };
}
