import { botPlan, checked, findBotToken, pairingAdvice, type Setup } from "../setup.ts";
import { createApi, DEFAULT_API_ROOT, explain } from "./api.ts";

export const setUp: Setup = async (request) => {
  const token = await findBotToken(request, "In Telegram, send /newbot to @BotFather.");
  const api = createApi(token, request.flags.apiRoot ?? DEFAULT_API_ROOT, 20);
  const me = await checked(api.getMe().catch(explain), token);
  return botPlan(request, token, me.username, pairingAdvice(`@${me.username}`));
};
