import { fileURLToPath } from "node:url";
import { explain, Slack } from "../../sources/slack/api.ts";
import { checked, findToken, pairingAdvice, walkThroughPairing } from "./bot.ts";
import { type Setup, variableFor } from "./setup.ts";

export const setUp: Setup = async ({ name, home, options }) => {
  const [tokenEnv, appTokenEnv] = [variableFor(name, "BOT_TOKEN"), variableFor(name, "APP_TOKEN")];
  const manifest = fileURLToPath(new URL("../docs/slack-manifest.json", import.meta.url));
  const token = await findToken(
    home,
    options.token || process.env[tokenEnv] || process.env.SLACK_BOT_TOKEN,
    tokenEnv,
    `At api.slack.com/apps, create an app from the manifest ${manifest}, install it, and copy its Bot User OAuth Token (xoxb-...).`,
  );
  const appToken = await findToken(
    home,
    options.appToken || process.env[appTokenEnv] || process.env.SLACK_APP_TOKEN,
    appTokenEnv,
    "On the app's Basic Information page, generate an app-level token (xapp-...) with the scope connections:write.",
  );
  const me = await checked(new Slack(token, options.apiRoot).web.auth.test().catch(explain), token);
  await checked(new Slack(appToken, options.apiRoot).web.apps.connections.open().catch(explain), appToken);
  return {
    entry: { type: "slack", tokenEnv, appTokenEnv, apiRoot: options.apiRoot },
    secrets: { [tokenEnv]: token, [appTokenEnv]: appToken },
    facts: { bot: me.user },
    advice: () => pairingAdvice(`@${me.user}`),
    guide: walkThroughPairing,
  };
};
