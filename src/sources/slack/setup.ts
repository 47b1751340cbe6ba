import { fileURLToPath } from "node:url";
import { botPlan, checked, findBotToken, pairingAdvice, type Setup, variableFor } from "../setup.ts";
import { explain, Slack } from "./api.ts";

export const setUp: Setup<{ appToken?: string }> = async (request) => {
  const { name, flags, terminal } = request;
  const appTokenEnv = variableFor(name, "APP_TOKEN");
  const manifest = fileURLToPath(new URL("../docs/slack-manifest.json", import.meta.url));
  const token = await findBotToken(
    request,
    `At api.slack.com/apps, create an app from the manifest ${manifest}, install it, and copy its Bot User OAuth Token (xoxb-...).`,
  );
  const appToken = await terminal.findToken(
    flags.appToken || process.env[appTokenEnv] || process.env.SLACK_APP_TOKEN,
    appTokenEnv,
    "On the app's Basic Information page, generate an app-level token (xapp-...) with the scope connections:write.",
  );
  const me = await checked(new Slack(token, flags.apiRoot).web.auth.test().catch(explain), token);
  await checked(new Slack(appToken, flags.apiRoot).web.apps.connections.open().catch(explain), appToken);
  const plan = botPlan(request, token, me.user, pairingAdvice(`@${me.user}`));
  return { ...plan, entry: { ...plan.entry, appTokenEnv }, secrets: { ...plan.secrets, [appTokenEnv]: appToken } };
};
