import { messageOf, Refusal } from "../../base/errors.ts";
import { defineSource, type SourceContext } from "../source.ts";
import type { WebhookOptions } from "./options.ts";
import { readRequest } from "./receive.ts";

export default defineSource<WebhookOptions>({
  create(options, context) {
    const secrets = options.poll && !options.secretEnv ? [] : readSecrets(options, context);
    if (!options.poll) context.connected(`POST /hooks/${context.name}`);
    return {
      async receive(request) {
        const event = readRequest(options, secrets, request, Date.now());
        return event && context.acceptEvent(event);
      },
      run: options.poll
        ? async (signal) => (await import("./github-poll.ts")).pollRuns(options, context, signal)
        : undefined,
    };
  },
});

/** One of several may be unset, as it is once a rotation is over. */
function readSecrets({ secretEnv = [] }: WebhookOptions, context: SourceContext): string[] {
  let problem = 'Set "secretEnv" to the variable in .env that holds it.';
  const secrets = secretEnv.flatMap((variable) => {
    try {
      return context.secret(variable);
    } catch (error) {
      problem = messageOf(error);
      return [];
    }
  });
  if (secrets.length === 0)
    throw new Refusal("unauthenticated", `It has no secret, so it refuses everything. ${problem}`);
  return secrets;
}
