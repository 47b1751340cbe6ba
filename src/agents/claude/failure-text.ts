import { excerpt } from "../../protocol/event.ts";

const BY_ITSELF = "It is tried again by itself.";
const SIGN_IN = "On the hub's machine, run `claude` and sign in.";
const SEE_ACCOUNT = "Its owner can mend that in the account's settings.";

/** The failures of a turn that are no fault of its events, by Claude Code's names: what happened, and the cure. */
const OUTSIDE_CAUSES: Record<string, [cause: string, cure: string]> = {
  rate_limit: ["Claude has reached a rate limit", BY_ITSELF],
  overloaded: ["Claude's service is overloaded", BY_ITSELF],
  server_error: ["Claude's service is overloaded, failing or out of reach", BY_ITSELF],
  billing_error: ["there is a billing problem with the Claude account", SEE_ACCOUNT],
  account_on_hold: ["the Claude account is on hold", SEE_ACCOUNT],
  verification_required: ["the Claude account has to be verified", SEE_ACCOUNT],
  authentication_failed: ["Claude Code is not signed in", SIGN_IN],
  oauth_org_not_allowed: [
    "the account's organisation does not allow this sign-in",
    `${SIGN_IN} Or give it an API key.`,
  ],
  cloud_credential_error: ["the cloud provider's credentials do not work", "Renew them on the hub's machine."],
  model_not_found: ["the model does not exist, or this account may not use it", 'Correct the project\'s "model".'],
};

/** Claude Code's name for why a turn failed, in words. */
export function describeFailure(error = ""): string {
  return Object.hasOwn(OUTSIDE_CAUSES, error)
    ? `${OUTSIDE_CAUSES[error]?.[0]} (${error})`
    : `Claude Code reported ${excerpt(error, 100) || "an error"}`;
}

/** Undefined for a failure that the events themselves may have caused. */
export function cureOfFailure(error: string): string | undefined {
  return Object.hasOwn(OUTSIDE_CAUSES, error) ? OUTSIDE_CAUSES[error]?.[1] : undefined;
}
