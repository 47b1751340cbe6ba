import { notFound, Refusal } from "../base/index.ts";
import type { Hub } from "../hub/hub.ts";
import { excerpt } from "../protocol/event.ts";
import { decoderFor, readBody } from "./body.ts";
import { type Exchange, json } from "./exchange.ts";

/** Where services put the id that their own list of deliveries shows. */
const ID_HEADER =
  /^(?:(?:x-)?\w+-delivery|(?:x-)?(?:delivery|webhook|svix|ce)-id|request-id|idempotency-key|x-(?:request|gitlab-event)-uuid)$/;

/** `POST /hooks/SOURCE`. Anything verified gets 200, filtered or not, as some services disable a hook on other codes. */
export async function receiveWebhook({ settings, audit, sources }: Hub, exchange: Exchange): Promise<Response> {
  const name = exchange.req.param("source") ?? "";
  const running = sources.get(name);
  await running?.loaded;
  const { method, url, headers } = exchange.req.raw;
  let body: Uint8Array | undefined;
  const record = (cause: string): void => {
    const id = deliveryIdOf(headers, running && "idHeader" in running.entry && running.entry.idHeader, body);
    const detail = `Refused ${id ? `the delivery ${id}` : "a request"}. ${cause}`;
    audit.addStranger(`webhook ${excerpt(name, 60)}`.trim(), detail, id && running?.name);
  };
  try {
    if (!name || !(running?.source?.methods ?? ["POST"]).includes(method))
      throw notFound("A webhook is a POST to /hooks/SOURCE.");
    if (!running || (running.source && !running.source.receive))
      throw notFound("No webhook source has this name. Add one with: switchboard source add TYPE NAME");
    // The fault itself may name local paths, and the caller is anyone.
    if (!running.source?.receive)
      throw new Refusal(
        "unauthenticated",
        "This source has no secret, so it refuses everything. See: switchboard status",
      );
    let answer: Awaited<ReturnType<typeof running.source.receive>> = running.source.screen?.({ method, url, headers });
    if (!answer) {
      body = await readBody(exchange.env.incoming, settings.config.limits.uploadBytes, "uploadBytes", "unverified");
      answer = await running.source.receive({ method, url, headers: beforeCompression(headers, body), body });
    }
    if (!(answer && "status" in answer))
      return json(answer ?? { state: "filtered", note: "A ping. The secret is right." });
    if (answer.status >= 400)
      record("cause" in answer ? String(answer.cause) : `The source answered ${answer.status}.`);
    return answer;
  } catch (error) {
    record(error instanceof Refusal ? error.message : "The source failed on it. See: switchboard logs");
    throw error;
  }
}

/** Anyone may have written it. Stripe's is at the start of the body. */
function deliveryIdOf(headers: Headers, idHeader: unknown, body?: Uint8Array): string {
  const ids = [...headers].flatMap(([name, value]) =>
    ID_HEADER.test(name) || (idHeader && name === String(idHeader).toLowerCase()) ? excerpt(value, 80) : [],
  );
  const inBody = /"id":\s*"(evt_\w{1,76})"/.exec(new TextDecoder().decode(body?.subarray(0, 200)))?.[1];
  return [...new Set(inBody ? [inBody, ...ids] : ids)].slice(0, 2).join(", ");
}

/** Services that compress a delivery sign it first, so a source is given it as it was before compression. */
function beforeCompression(headers: Headers, body: Uint8Array): Headers {
  if (!decoderFor(headers.get("content-encoding") ?? undefined)) return headers;
  const original = new Headers([...headers].filter(([name]) => name !== "content-encoding"));
  original.set("content-length", String(body.length));
  return original;
}
