import { Refusal } from "../base/errors.ts";
import type { Hub } from "../hub/hub.ts";
import type { WebhookRequest } from "../sources/source.ts";
import { readBody } from "./body.ts";
import { decoderFor } from "./encoding.ts";
import { type Exchange, json } from "./exchange.ts";

/** `POST /hooks/SOURCE`. Anything verified gets 200, filtered or not, as some services disable a hook on other codes. */
export async function receiveWebhook(
  { settings, audit, sources }: Pick<Hub, "settings" | "audit" | "sources">,
  exchange: Exchange,
): Promise<Response> {
  const running = sources.get(exchange.req.param("source") ?? "");
  await running?.loaded;
  const { method, url, headers } = exchange.req.raw;
  if (!(running?.source?.methods ?? ["POST"]).includes(method))
    throw new Refusal("not-found", "A webhook is a POST to /hooks/SOURCE.");
  if (!running || (running.source && !running.source.receive)) {
    throw new Refusal("not-found", "No webhook source has this name. Add one with: switchboard source add TYPE NAME");
  }
  try {
    // The fault itself may name local paths, and the caller is anyone.
    if (!running.source?.receive)
      throw new Refusal(
        "unauthenticated",
        "This source has no secret, so it refuses everything. See: switchboard status",
      );
    const request = { method, url, headers };
    const { source } = running;
    const answer =
      source.screen?.(request) ??
      (await withBody(request, exchange, settings.config.limits.uploadBytes).then((whole) => source.receive?.(whole)));
    if (answer && "status" in answer) {
      if ([401, 403].includes(answer.status))
        audit.addStranger(`webhook ${running.name}`, `Refused with ${answer.status}.`);
      return answer;
    }
    return json(answer ?? { state: "filtered", note: "A ping. The secret is right." });
  } catch (error) {
    if (error instanceof Refusal && error.kind === "unauthenticated")
      audit.addStranger(`webhook ${running.name}`, error.message);
    throw error;
  }
}

/** Services that compress a delivery sign it first, so a source is given it as it was before compression. */
async function withBody(
  request: Omit<WebhookRequest, "body">,
  { env: { incoming } }: Exchange,
  maxBytes: number,
): Promise<WebhookRequest> {
  const body = await readBody(incoming, maxBytes, "uploadBytes", "unverified");
  if (!decoderFor(incoming.headers["content-encoding"])) return { ...request, body };
  const headers = new Headers([...request.headers].filter(([name]) => name !== "content-encoding"));
  headers.set("content-length", String(body.length));
  return { ...request, headers, body };
}
