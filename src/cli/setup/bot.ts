import { messageOf, Refusal } from "../../base/errors.ts";
import { maskKnown } from "../../base/mask.ts";
import type { Home } from "../../config/home.ts";
import { readSecrets } from "../../config/secrets.ts";
import { pairWith } from "../access.ts";
import type { HubPeer } from "../client.ts";
import { ask, askSecret, isInteractive, print } from "../output.ts";

/** Steps that the set-up of every bot shares. */

/** From the flag, the environment, `.env` or the user, in that order. */
export async function findToken(
  home: Home,
  given: string | undefined,
  variable: string,
  howToGet: string,
): Promise<string> {
  const known = given || process.env[variable] || readSecrets(home)[variable];
  if (known) return known.trim();
  if (!isInteractive())
    throw new Refusal("invalid", `A token is needed. ${howToGet} Then set ${variable}, or run this in a terminal.`);
  print(howToGet);
  return (await askSecret("Paste the token: ")) || findToken(home, given, variable, howToGet);
}

export async function checked<Result>(check: Promise<Result>, ...tokens: string[]): Promise<Result> {
  try {
    return await check;
  } catch (error) {
    throw new Refusal(
      "invalid",
      `${maskKnown(messageOf(error), tokens)} Nothing was saved, so run this command again.`,
    );
  }
}

export function pairingAdvice(bot: string): string[] {
  return [`Send ${bot} a direct message. It answers with a code, for: switchboard pair CODE`];
}

export async function walkThroughPairing(hub: HubPeer): Promise<void> {
  for (let code = await ask("Code (Enter to do this later): "); code; code = await ask("Code: ")) {
    try {
      return await pairWith(hub, code.split(" ").at(-1) ?? code, {});
    } catch (error) {
      print(messageOf(error));
    }
  }
}
