import * as z from "zod";
import { DAY, MINUTE, messageOf } from "../../../base/index.ts";
import { ForgeError } from "../../../forges/api.ts";
import { hostOf, whyWrongApi } from "../../../forges/hosts.ts";
import { createForge } from "../../../forges/index.ts";
import { signatureOf } from "../../../forges/signature.ts";
import { type Receipt, type Source, type SourceContext, SourceError } from "../../source.ts";
import type { Health } from "../health.ts";
import type { Interpreted } from "../interpret.ts";
import type { WebhookOptions } from "../manifest.ts";

/** GitHub takes 65,536 characters in a comment, and the others more. */
const COMMENT_LENGTH = 60_000;
/** How long after a mention Claude may still write in its thread. */
const THREAD_OPEN_MS = 90 * DAY;

const threadSchema = z.object({ host: z.string() });

/** Gives the hub an event, or a mention in its place. */
export async function handOver(
  options: WebhookOptions,
  context: SourceContext,
  health: Health,
  { event, message, reading }: Interpreted,
): Promise<Receipt> {
  if (!message) return context.acceptEvent(event);
  const host = hostOf(message.repository ?? "");
  health.report("apiRoot", whyWrongApi(host, options.apiRoot));
  // The thread and its forge are remembered, since the token can write in many more than those where Claude was asked.
  await context.save(`thread ${message.group}`, { host }, THREAD_OPEN_MS);
  const line = reading.post?.line;
  if (line) await context.save(`line ${message.group} ${line.thread}`, line.place, THREAD_OPEN_MS);
  return context.accept(message);
}

/** The part of a forge source that posts Claude's replies as comments. */
export function replying(options: WebhookOptions, variable: string, context: SourceContext, health: Health): Source {
  // Webhooks are still taken while the token is missing, as a forge does not send them again.
  try {
    context.secret(variable);
  } catch (error) {
    health.report("replies", `Mentions cannot be answered. ${messageOf(error)}`);
  }
  return {
    pairing: false,
    markup: "markdown",
    limits: { text: COMMENT_LENGTH },
    async send({ place, text, nonce, signal }) {
      const thread = context.load(`thread ${place.id}`);
      if (!thread)
        throw new SourceError(`Nobody has mentioned Claude in ${place.id}, so nothing is posted there.`, "give-up");
      // Release 0.2 stored no host. Such a thread is answered only at an API that the owner has named.
      const host = threadSchema.safeParse(thread).data?.host;
      const fault = host === undefined && options.apiRoot ? undefined : whyWrongApi(host ?? "", options.apiRoot);
      // The reply waits, and goes once the setting is right.
      if (fault) throw new SourceError(fault, MINUTE);
      const signature = signatureOf(nonce);
      // A try that timed out, or that a crash cut short, may have posted it all the same.
      const firstTry = context.load(signature);
      if (!firstTry) await context.save(signature, Date.now() - 10 * MINUTE, 7 * DAY);
      const mayExistSince = typeof firstTry === "number" ? firstTry : undefined;
      const [, repository = "", sign, number] = /^(.+)([#!])(\d+)$/.exec(place.id) ?? [];
      const on = sign === "!" ? "pull request" : "issue";
      const line = place.thread
        ? { thread: place.thread, place: String(context.load(`line ${place.id} ${place.thread}`) || "a line") }
        : undefined;
      return createForge({ ...options, token: context.secret(variable), signal })
        ?.comment(repository, { on, number: Number(number), line, nonce, text, mayExistSince })
        .catch((error: unknown) => {
          throw error instanceof ForgeError ? new SourceError(error.message, error.retryMs ?? "give-up") : error;
        });
    },
  };
}
