import * as z from "zod";
import { messageOf, Refusal } from "../../base/errors.ts";
import { defineSource, type Receipt, type Source, type SourceContext, type WebhookRequest } from "../source.ts";
import { lacksDetails } from "./forges/details.ts";
import { acceptMention, replying } from "./forges/replies.ts";
import { WaitingDeliveries } from "./forges/waiting.ts";
import { type Cause, Health } from "./health.ts";
import type { Interpreted } from "./interpret.ts";
import type { WebhookOptions } from "./options.ts";
import { providerOf } from "./providers.ts";
import { deliveryOf, kindHeaderOf, readRequest, unauthorized, verifyRequest } from "./request/receive.ts";
import type { Verdict } from "./request/verify.ts";

const OUTSIDE_ISSUES = "outside issues";
const ONLY_POLLS = 'This source only polls. For it to take deliveries, set its "secretEnv".';

export default defineSource<WebhookOptions>({
  create(given, context) {
    const options = { ...given, allowed: (): string[] => context.places().map(({ id }) => id) };
    const { poll, repo, secretEnv, replyTokenEnv } = options;
    const secrets = poll && !secretEnv ? [] : readSecrets(options, context);
    const activity = [secrets.length > 0 && `POST /hooks/${context.name}`, poll && `polling ${repo}`];
    const health = new Health(context, activity.filter(Boolean).join(", "));
    if (!poll) health.show();
    const receiver = receiving(options, secrets, context, health);
    let resumed: Promise<void> | undefined;
    return {
      ...receiver,
      ...(replyTokenEnv && replying(options, replyTokenEnv, context, health)),
      run(signal) {
        // A fault of polling has this called again.
        resumed ??= receiver.run(signal);
        return poll ? polling(options, context, health, signal) : resumed;
      },
    };
  },
});

function receiving(
  options: WebhookOptions,
  secrets: string[],
  context: SourceContext,
  health: Health,
): Source & Required<Pick<Source, "run">> {
  const refuse = (verdict: Verdict, { headers }: Pick<WebhookRequest, "headers">): Response => {
    const cause = causeOf(verdict, options, headers);
    // A source that only polls expects no deliveries.
    if (secrets.length > 0) health.refused(cause, Date.now());
    // The cause is for the audit log, and is not sent.
    return Object.assign(unauthorized(options), { cause: secrets.length > 0 ? cause.text : ONLY_POLLS });
  };
  const outsideIssues = z.array(z.string()).default([]).parse(context.load(OUTSIDE_ISSUES));
  const readOptions = { ...options, outsideIssues };
  const accept = ({ event, message, reading }: Interpreted): Promise<Receipt> =>
    message ? acceptMention(options, context, health, message, reading.post?.line) : context.acceptEvent(event);
  const waiting = new WaitingDeliveries(readOptions, context, health, accept);
  return {
    run: (signal) => waiting.run(signal),
    screen(request) {
      const verdict = verifyRequest(options, secrets, request, Date.now());
      return verdict === "verified" || verdict === "needs-body" ? undefined : refuse(verdict, request);
    },
    async receive(request) {
      try {
        const verdict = verifyRequest(options, secrets, request, Date.now());
        if (verdict !== "verified") return refuse(verdict, request);
        const interpreted = readRequest(readOptions, request);
        health.accepted(Date.now());
        if (!interpreted) return undefined;
        const { outsideIssue } = interpreted.reading;
        if (outsideIssue) {
          if (!outsideIssues.includes(outsideIssue)) outsideIssues.push(outsideIssue);
          await context.save(OUTSIDE_ISSUES, outsideIssues);
        }
        if (!lacksDetails(options, interpreted)) return await accept(interpreted);
        return await waiting.add({ ...deliveryOf(options, request), keys: interpreted.event.keys });
      } catch (error) {
        // A hub that cannot store anything says so by itself.
        if (error instanceof Refusal && error.kind !== "unavailable")
          health.refused({ text: error.message, origin: "verified" }, Date.now());
        throw error;
      }
    },
  };
}

function causeOf(verdict: Verdict, options: WebhookOptions, headers: Headers): Cause {
  if (verdict === "stale")
    return { text: "The signed time is too far from ours: check this machine's clock.", origin: "plausible" };
  if (verdict === "wrong") {
    const text = `The secret does not match: give the service the value of ${options.secretEnv?.join(" or ")}, and check that no proxy changes the body.`;
    return { text, origin: "plausible" };
  }
  return {
    text: `They lack ${providerOf(options.type).proof}: set the secret in the service, and check this source's type.`,
    origin: kindHeaderOf(options, headers) ? "plausible" : "stray",
  };
}

async function polling(
  options: WebhookOptions,
  context: SourceContext,
  health: Health,
  signal: AbortSignal,
): Promise<void> {
  try {
    const { pollRuns } = await import("./forges/github/poll.ts");
    await pollRuns(options, context, signal, () => health.report("polling", undefined));
  } catch (error) {
    // The hub shows the error too, but the next good delivery would clear it.
    if (!signal.aborted) health.report("polling", messageOf(error));
    throw error;
  }
}

/** One of several may be unset, as it is once a rotation is over. */
function readSecrets({ secretEnv = [] }: WebhookOptions, context: SourceContext): string[] {
  let cause = 'Set "secretEnv" to the variable in .env that holds it.';
  const secrets = secretEnv.flatMap((variable) => {
    try {
      return context.secret(variable);
    } catch (error) {
      cause = messageOf(error);
      return [];
    }
  });
  if (secrets.length === 0)
    throw new Refusal("unauthenticated", `It has no secret, so it refuses everything. ${cause}`);
  return secrets;
}
