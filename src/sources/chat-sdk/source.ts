import { once } from "node:events";
import { invalid, MINUTE, within } from "../../base/index.ts";
import type { Source, SourceContext, SourceDefinition } from "../source.ts";
import { sentenceOf } from "./adapter.ts";
import { Files } from "./files.ts";
import { AdapterLog, Host } from "./host.ts";
import { type AdapterFactory, loadFactory } from "./load.ts";
import type { ChatSdkOptions, Feature } from "./manifest.ts";
import { edit, explain, send } from "./outgoing.ts";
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
  const parts = { adapter, platform, context, threads, files, state };
  const host = new Host(parts, log, entry.package);
  let started: Promise<void> | undefined;

  /** Calls the adapter once it has started, and words its failure for the hub. */
  async function call<Result>(work: () => Promise<Result>): Promise<Result> {
    await started;
    return work().catch((error: unknown) => Promise.reject(explain(error, adapter.name)));
  }

  return {
    async run(signal) {
      started = within(MINUTE, host.start()).catch((error: unknown) => {
        throw new Error(`${entry.package} could not start: ${sentenceOf(error)} Check its options and secrets.`);
      });
      await started;
      host.showConnected();
      if (!signal.aborted) await once(signal, "abort");
      await adapter.disconnect?.();
    },
    methods: ["GET", "POST"],
    async receive(request) {
      try {
        await started;
        return await host.receive(request);
      } catch {
        // The cause may name paths or secrets, and the caller may be anyone. `status` shows it to the owner.
        return new Response("Not stored. Send it again.", { status: 503 });
      }
    },

    personId(given, role) {
      if (role !== "approver" || platform.trustSenders) return platform.personId?.(given.trim()) ?? given;
      const fix = `If ${adapter.name} proves who writes, set "trustSenders": true for this source.`;
      throw invalid(`Nobody can approve from ${context.name}, since its senders may be forged. ${fix}`);
    },

    markup: platform.markup ?? "markdown",
    limits: { ...platform.limits, fileBytes: supports("files") ? platform.limits.fileBytes : undefined },
    buttons: supports("buttons") && platform.trustSenders,
    send: (message) => call(() => send(parts, message)),
    edit: supports("edits") ? (...change) => call(() => edit(parts, ...change)) : undefined,
    react: supports("reactions")
      ? (place, id, emoji) => call(async () => adapter.addReaction(await threads.idOf(place), id, emoji))
      : undefined,
    typing: (place) => call(async () => adapter.startTyping?.(await threads.idOf(place))),
    download: (attachment) => call(() => files.download(attachment)),
  };
}
