import * as z from "zod";
import { describeSize, invalid, jsonOrText, tooLarge, unavailable, validate } from "../../base/index.ts";
import type { Hub } from "../../hub/hub.ts";
import type { Receipt } from "../../sources/source.ts";
import type { WebSource } from "../../sources/web/source.ts";
import { readBody } from "../body.ts";
import type { Exchange } from "../exchange.ts";
import { refuseWithinLimit } from "../guard.ts";
import { type Browser, requireConversation } from "./browser.ts";

const typedSchema = z.object({
  text: z.string(),
  id: z.string().max(100).optional(),
  revision: z.string().max(100).optional(),
  session: z.string().min(1).max(100).optional(),
  quote: z.object({ id: z.string() }).optional(),
});

/** Passes on what someone wrote: a form with the JSON field `message`, and any number of `file` fields. */
export async function say(hub: Hub, exchange: Exchange, requireSignIn: () => Browser): Promise<Receipt> {
  const { messageBytes, uploadBytes } = hub.settings.config.limits;
  // JSON can take six bytes for one of text.
  const body = await readBody(exchange.env.incoming, uploadBytes + 6 * messageBytes, "uploadBytes");
  const headers = { "content-type": exchange.req.header("content-type") ?? "" };
  const form = await new Response(body, { headers }).formData().catch(() => undefined);
  const typed = validate(typedSchema, jsonOrText(String(form?.get("message"))), "The message");
  const files = form?.getAll("file").filter((file) => typeof file !== "string") ?? [];
  // The gateway would answer these in the chat, and the page would take that as a reason to forget the draft.
  if (Buffer.byteLength(typed.text) > messageBytes)
    throw tooLarge(`That is over ${describeSize(messageBytes)}. Send it as a file.`);
  if (files.reduce((sum, { size }) => sum + size, 0) > uploadBytes)
    throw tooLarge(`Files may come to ${describeSize(uploadBytes)} in one message.`);

  // The browser may have been signed out while its body arrived.
  const { account } = requireSignIn();
  const { session } = typed;
  requireConversation(account, session);
  const running = hub.sources.get(account.source);
  await running?.loaded;
  if (!running?.source) throw unavailable(running?.fault ?? "The web chat is starting. Try again.");
  if (session && /^\/use(?:\s|$)/i.test(typed.text.trim()))
    throw invalid(`This conversation always goes to ${session}. Pick another from the list above it.`);
  const saying = (running.source as WebSource).say({ ...typed, account: account.id, files });
  return saying.catch((error: unknown) => refuseWithinLimit(account, error));
}
