import { excerpt } from "../../protocol/event.ts";
import { HOSTING_NEEDS } from "./client.ts";
import type { ProcessFailure } from "./events.ts";

const BY_ITSELF = "It is tried again by itself.";
const SIGN_IN = "On the hub's machine, run `claude` and sign in.";
const SIGN_IN_OR_KEY = `${SIGN_IN} Or give it an API key.`;
const SEE_ACCOUNT = "Its owner can mend that in the account's settings.";

/** The failures of a turn that are no fault of its events, by Claude Code's names: what happened, and the cure. */
const OUTSIDE_CAUSES = new Map<string, [cause: string, cure: string]>([
  ["rate_limit", ["Claude has reached a rate limit", BY_ITSELF]],
  ["overloaded", ["Claude's service is overloaded", BY_ITSELF]],
  ["server_error", ["Claude's service is overloaded, failing or out of reach", BY_ITSELF]],
  ["billing_error", ["The Claude account has a billing problem", SEE_ACCOUNT]],
  ["account_on_hold", ["The Claude account is on hold", SEE_ACCOUNT]],
  ["verification_required", ["The Claude account has to be verified", SEE_ACCOUNT]],
  ["authentication_failed", ["Claude Code is not signed in", SIGN_IN]],
  ["oauth_org_not_allowed", ["The account's organisation does not allow this sign-in", SIGN_IN_OR_KEY]],
  ["cloud_credential_error", ["The cloud provider's credentials do not work", "Renew them on the hub's machine."]],
  ["model_not_found", ["The model does not exist, or this account may not use it", 'Correct the project\'s "model".']],
]);

export const hasOutsideCause = (failure: string): boolean => OUTSIDE_CAUSES.has(failure);

export const isPassing = (failure: string): boolean => OUTSIDE_CAUSES.get(failure)?.[1] === BY_ITSELF;

/** Claude Code's name for why a turn failed, in words. */
export function describeFailure(failure = ""): string {
  const [cause] = OUTSIDE_CAUSES.get(failure) ?? [];
  return cause ? `${cause} (${failure})` : `Claude Code reported ${excerpt(failure, 100) || "an error"}`;
}

export function describeWithCure(failure: string): string {
  return `${describeFailure(failure)}. ${OUTSIDE_CAUSES.get(failure)?.[1] ?? BY_ITSELF}`;
}

export function describeProcessFailure(failure: ProcessFailure): string {
  switch (failure.code) {
    case "client-missing":
      return `Claude Code was not found as "${failure.program}". Install it, or give its full path as hosting.command in the config.`;
    case "client-too-old":
      return `Hosted sessions need Claude Code ${HOSTING_NEEDS} or later, and this is ${failure.version ?? "a release that gives no version"}. Run: claude update`;
    case "channels-off":
      return "Your organisation does not let outside messages reach Claude Code. One of its admins can turn on channelsEnabled in the managed settings.";
    case "start-refused":
      return `Claude Code refuses to start (${failure.reason}): ${failure.words}`;
    case "crash":
      return `Claude Code failed in the middle of its work (${failure.how}).`;
  }
}
