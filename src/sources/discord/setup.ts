import { botPlan, checked, findBotToken, pairingAdvice, type Setup } from "../setup.ts";
import { Discord, explain } from "./api.ts";

/** View channels, send messages (in threads too), read history, attach files and add reactions. */
const PERMISSIONS = [10n, 11n, 38n, 16n, 15n, 6n].reduce((all, bit) => all | (1n << bit), 0n);

const HOW_TO_GET =
  "In Discord's Developer Portal, make an application. On its Bot page, turn on the Message Content intent and reset the token.";

export const setUp: Setup = async (request) => {
  const token = await findBotToken(request, HOW_TO_GET);
  const me = await checked(new Discord(token, request.flags.apiRoot).api.users.getCurrent().catch(explain), token);
  return botPlan(request, token, me.username, [
    "You can write to a bot only if you share a server with it. Invite it:",
    `  https://discord.com/oauth2/authorize?client_id=${me.id}&scope=bot&permissions=${PERMISSIONS}`,
    ...pairingAdvice(me.username),
  ]);
};
