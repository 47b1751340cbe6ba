import * as z from "zod";
import { messageOf, Refusal } from "../../base/index.ts";
import { defineSource, type SourceContext, type WebhookRequest } from "../source.ts";
import { lacksDetails } from "./forges/details.ts";
import { RunPoller } from "./forges/github/poll.ts";
import { handOver, replying } from "./forges/replies.ts";
import { WaitingDeliveries } from "./forges/waiting.ts";
import { Health } from "./health.ts";
import type { WebhookOptions } from "./manifest.ts";
import { causeOf, deliveryOf, readRequest, unauthorized, verifyRequest } from "./request/receive.ts";
import type { Verdict } from "./request/verify.ts";

const OUTSIDE_ISSUES = "outside issues";
const ONLY_POLLS = 'This source only polls. For it to take deliveries, set its "secretEnv".';

export default defineSource<WebhookOptions>({
  create(given, context) {
    const { poll, repo, secretEnv, replyTokenEnv } = given;
    const onlyPolls = poll && !secretEnv;
    const secrets = onlyPolls ? [] : readSecrets(given, context);
    const outsideIssues = z.array(z.string()).default([]).parse(context.load(OUTSIDE_ISSUES));
    const options = { ...given, outsideIssues, allowed: (): string[] => context.places().map(({ id }) => id) };
    const activity = [!onlyPolls && `POST /hooks/${context.name}`, poll && `polling ${repo}`];
    const health = new Health(context, activity.filter(Boolean).join(", "));
    if (!poll) health.show();
    const waiting = new WaitingDeliveries(options, context, health);
    let resumed: Promise<void> | undefined;

    const refuse = (verdict: Verdict, { headers }: Pick<WebhookRequest, "headers">): Response => {
      if (onlyPolls) return unauthorized(options, ONLY_POLLS);
      const cause = causeOf(verdict, options, headers);
      health.refused(cause, Date.now());
      return unauthorized(options, cause.text);
    };

    return {
      ...(replyTokenEnv && replying(options, replyTokenEnv, context, health)),

      run(signal) {
        // A fault of polling has this called again.
        resumed ??= waiting.run(signal);
        return poll ? new RunPoller(options, context, signal).run(health) : resumed;
      },

      screen(request) {
        const verdict = verifyRequest(options, secrets, request, Date.now());
        return verdict === "verified" || verdict === "needs-body" ? undefined : refuse(verdict, request);
      },

      async receive(request) {
        try {
          const verdict = verifyRequest(options, secrets, request, Date.now());
          if (verdict !== "verified") return refuse(verdict, request);
          const interpreted = readRequest(options, request);
          health.accepted(Date.now());
          if (!interpreted) return undefined;
          const { outsideIssue } = interpreted.reading;
          if (outsideIssue) {
            if (!outsideIssues.includes(outsideIssue)) outsideIssues.push(outsideIssue);
            await context.save(OUTSIDE_ISSUES, outsideIssues);
          }
          if (!lacksDetails(options, interpreted)) return await handOver(options, context, health, interpreted);
          return await waiting.add({ ...deliveryOf(options, request), keys: interpreted.event.keys });
        } catch (error) {
          // A hub that cannot store anything says so by itself.
          if (error instanceof Refusal && error.kind !== "unavailable")
            health.refused({ text: error.message, origin: "verified" }, Date.now());
          throw error;
        }
      },
    };
  },
});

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
