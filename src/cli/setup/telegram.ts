import { createApi, DEFAULT_API_ROOT, explain } from "../../sources/telegram/api.ts";
import { checked, findToken, pairingAdvice, walkThroughPairing } from "./bot.ts";
import { type Setup, variableFor } from "./setup.ts";

export const setUp: Setup = async ({ name, home, options }) => {
  const tokenEnv = variableFor(name, "BOT_TOKEN");
  const token = await findToken(
    home,
    options.token || process.env[tokenEnv] || process.env.TELEGRAM_BOT_TOKEN,
    tokenEnv,
    "In Telegram, send /newbot to @BotFather.",
  );
  const api = createApi(token, options.apiRoot ?? DEFAULT_API_ROOT, 20);
  const me = await checked(
    api.getMe().catch((error: unknown) => Promise.reject(explain(error))),
    token,
  );
  return {
    entry: { type: "telegram", tokenEnv, apiRoot: options.apiRoot },
    secrets: { [tokenEnv]: token },
    facts: { bot: me.username },
    advice: () => pairingAdvice(`@${me.username}`),
    guide: walkThroughPairing,
  };
};
