import { expect, test } from "vitest";
import { readPayload, writePayload } from "../../../src/base/json.ts";
import { MIB, serve, signed } from "../../support/listening-bench.ts";
import { serveWorld } from "../../support/world.ts";

const LOG = '✓ a "line" of 日本語 😀\n'.repeat(50_000);
const BODY = `{"id":12345678901234567890,"log":${JSON.stringify(LOG)},"level":"error","list":[1.10,null]}`;

async function start(config) {
  const served = await serve(config);
  const deliver = (body, headers) => served.call("/hooks/ci", body, { ...signed(body), ...headers });
  return { ...served, deliver };
}

test("Claude reads a large payload in pages and by field, as it does a small one", async () => {
  const { bench, hub, deliver } = await start();
  const claude = await bench.join("app");
  const { id } = await deliver(BODY);
  expect(claude.events[0].content).toContain("level: error");
  expect(hub.lifecycle.events.find(id).size).toBeGreaterThan(Buffer.byteLength(BODY));

  const get = (input) => bench.tool(claude, "get_event", { event_id: id, ...input });
  const read = async (input) => {
    const [head, ...lines] = (await get(input)).text.split("\n");
    const next = JSON.parse(head).next_offset;
    return { page: (next ? lines.slice(0, -1) : lines).join("\n"), next };
  };
  let whole = "";
  for (let offset = 0; offset !== undefined; ) {
    const { page, next } = await read({ offset });
    whole += page;
    offset = next;
  }
  expect(whole).toBe(BODY);
  expect((await read({ path: "id" })).page).toBe("12345678901234567890");
  expect((await read({ path: "log", offset: LOG.length - 7 })).page).toBe("日本語 😀\n");
  expect((await get({ path: "nope" })).text).toContain("Nearby fields: id, log, level, list");
  expect((await get({ offset: BODY.length + 1 })).text).toContain(`past the end, which is ${BODY.length}`);
});

test("routes read a large payload, when it comes and when it is released", async () => {
  const routes = [
    { source: "ci", where: { level: "debug" }, drop: true },
    { source: "ci", where: { "list.0": 1.1 }, to: "ops" },
  ];
  const { bench, deliver } = await start({ routes });
  const [app, ops] = [await bench.join("app"), await bench.join("ops")];
  await deliver(BODY);
  const { id, state } = await deliver(BODY.replace('"error"', '"debug"'));
  expect([state, (await bench.control("showEvent", { id })).reason]).toEqual([
    "filtered",
    expect.stringContaining("Dropped by route 1."),
  ]);
  await bench.control("releaseEvents", { ids: [id] });
  expect([app.events.length, ops.events.length]).toEqual([0, 2]);
});

test("a large body is known again by its key, and refused if it is binary or too deep", async () => {
  const { deliver } = await start();
  const key = { "idempotency-key": "one" };
  const { id } = await deliver(BODY, key);
  expect(await deliver(BODY, key)).toMatchObject({ id, duplicate: true });
  expect(await deliver(Buffer.alloc(2 * MIB, 1))).toMatchObject({ status: 413, error: expect.stringMatching(/text/) });
  expect(await deliver(`${"[".repeat(101)}${" ".repeat(MIB)}`)).toMatchObject({ status: 400 });
});

test("a large body in an old encoding is kept, and Linear's time is checked in a large one", async () => {
  const linear = { type: "linear", secretEnv: "CI_SECRET" };
  const { call } = await serve({
    sources: { ci: linear, plain: { ...linear, type: "webhook", header: "x-signature" } },
  });
  const cyrillic = Buffer.alloc(MIB + 1, 0xe0);
  expect((await call("/hooks/plain", cyrillic, signed(cyrillic))).status).toBe(200);
  const statusAt = async (webhookTimestamp) => {
    const body = JSON.stringify({ webhookTimestamp, type: "Issue", log: `${LOG}"webhookTimestamp":${Date.now()}` });
    return (await call("/hooks/ci", body, { "linear-signature": signed(body)["x-signature"] })).status;
  };
  expect([await statusAt(Date.now()), await statusAt(Date.now() - 120_000)]).toEqual([200, 401]);
});

test("`events show --json` gives all of a large payload, and a large text keeps its end", async () => {
  const world = await serveWorld({ sources: { ci: { type: "webhook", secretEnv: "S" } } }, { S: "a-long-secret" });
  const deliver = (body) =>
    world.http("POST", "/hooks/ci", { body, headers: { authorization: "Bearer a-long-secret" } });
  const shown = async (body) =>
    readPayload(await world.cli("events", "show", (await deliver(body)).id, "--json")).payload;
  expect(writePayload(await shown(BODY))).toBe(BODY);
  expect(await shown(`${LOG.repeat(5)}the end`)).toBe(`${LOG.repeat(5)}the end`);
});
