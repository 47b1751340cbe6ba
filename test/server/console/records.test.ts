import { createHmac } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { nameBrowser } from "../../../src/hub/access/sign-ins.ts";
import { startConsole } from "../../support/console.ts";
import { startBench } from "../../support/in-process.ts";
import { serveWorld } from "../../support/world.ts";

const SECRET = "a-secret-of-some-length";

async function startHooks() {
  vi.stubEnv("HOOK_SECRET", SECRET);
  onTestFinished(() => vi.unstubAllEnvs());
  const secretEnv = "HOOK_SECRET";
  const site = await startConsole({
    sources: {
      ci: { type: "github", secretEnv },
      pay: { type: "stripe", secretEnv },
      own: { type: "webhook", secretEnv, idHeader: "X-Job" },
      bare: { type: "github" },
    },
  });
  const post = (path, headers, body = "{}") => fetch(`${site.url}/hooks/${path}`, { method: "POST", headers, body });
  const found = async (search) => {
    await site.bench.settle();
    return (await site.bench.control("audit", { search, limit: 999 })).map(({ who, detail }) => `${who}: ${detail}`);
  };
  return { ...site, post, found };
}

const signed = (body, secret = SECRET) => ({
  "content-type": "application/json",
  "x-github-event": "push",
  "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
});

test("a refused delivery is found by its sender's id, with the cause and the fix", async () => {
  const { post, found } = await startHooks();
  const stripe = { "stripe-signature": `t=${Math.floor(Date.now() / 1000)},v1=${"0".repeat(64)}` };
  for (const [id, path, headers, body, cause] of [
    ["d-1", "ci", signed("{}", "another"), "{}", /^webhook ci: .*does not match: give the service .* HOOK_SECRET/],
    ["d-2", "ci", {}, "{}", /lack .*set the secret in the service/],
    ["d-3", "ci", { ...signed("{}"), "content-encoding": "unheard-of" }, "{}", /encod/i],
    ["d-4", "cj", {}, "{}", /^webhook cj: .*No webhook source has this name.*source add/],
    ["d-5", "ci/events", {}, "{}", /POST to \/hooks\/SOURCE/],
    ["d-6", "bare", {}, "{}", /no secret.*switchboard status/],
    ["d-7", "own", { "x-job": "d-7" }, "{}", /lack/],
    ["evt_8", "pay", stripe, '{\n  "id": "evt_8",\n  "object": "event"}', /does not match/],
  ]) {
    const idHeader = ["own", "pay"].includes(path) ? {} : { "x-github-delivery": id };
    const response = await post(path, { ...headers, ...idHeader }, body);
    expect([response.ok, await response.text()]).toEqual([false, expect.not.stringContaining("HOOK_SECRET")]);
    expect(await found(id.toUpperCase()), id).toEqual([expect.stringMatching(cause)]);
  }
});

test("strangers can store little, and their noise hides no delivery to another source", async () => {
  const { post, found } = await startHooks();
  const long = { "x-github-delivery": "x".repeat(3000), "webhook-id": "y".repeat(3000), "svix-id": "z".repeat(3000) };
  for (let i = 0; i < 40; i++) await post(`unknown-${i}${"n".repeat(2000)}`, long);
  for (let i = 0; i < 130; i++) await post("own", long);
  await post("ci", { "x-github-delivery": "the-real-one" });
  const entries = await found("Refused");
  expect([entries.length, entries.filter((entry) => entry.includes("are not listed")).length]).toEqual([151, 2]);
  expect(Math.max(...entries.map(({ length }) => length))).toBeLessThan(800);
  expect(entries[0]).toContain("the-real-one");
});

test("audit --search shows all of the cause", async () => {
  const world = await serveWorld();
  await world.http("POST", "/hooks/typo", { body: "{}", headers: { "x-gitea-delivery": "72d3162e-cc78" } });
  await expect.poll(() => world.cli("audit", "--search", "72d3162e")).toMatch(/webhook typo.*72d3162e-cc78.*TYPE NAME/);
});

test("a search matches values in any letter case, and neither keys nor escapes", async () => {
  const bench = await startBench();
  const texts = ["Über", "U\u0308bel", "ПРИВЕТ", "a*b [c] d?", 'say "hi" C:\\x', "one\ntwo", "nul\0later", "100%_"];
  for (const text of texts) {
    await bench.add(text);
    await bench.hub.db.write((tx) => bench.hub.audit.add(tx, "event", { kind: "owner", via: "cli" }, text));
  }
  const { events } = bench.hub.lifecycle;
  for (const [search, ...wanted] of [
    ["über", 0],
    ["u\u0308BER", 0],
    ["ÜBEL", 1],
    ["привет", 2],
    ["*", 3],
    ["[C]", 3],
    ["?", 3],
    ['"HI" c:\\', 4],
    ["later", 6],
    ["%_", 7],
    ["who"],
    ["content"],
    ["detail"],
    ["meta"],
    ["ntwo"],
    ['":"'],
    ["x".repeat(100_000)],
  ]) {
    const found = [
      events.latest({ search, limit: 99 }).map((event) => events.content(event).content),
      bench.hub.audit.latest({ search, limit: 99 }).map(({ detail }) => detail),
    ];
    expect(
      found.map(({ length }) => length),
      search.slice(0, 20),
    ).toEqual([wanted.length, wanted.length]);
    expect(found[1]).toEqual(wanted.map((i) => texts[i]));
  }
});

test.each([
  ["Safari on iPhone", "(iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Version/17.5 Safari/604.1"],
  ["Chrome on Android", "(Linux; Android 10; K) AppleWebKit/537.36 Chrome/126.0.0.0 Mobile Safari/537.36"],
  ["Edge on Windows", "(Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/126.0.0.0 Safari/537.36 Edg/126.0"],
  ["Firefox on macOS", "(Macintosh; Intel Mac OS X 10.15; rv:128.0) Gecko/20100101 Firefox/128.0"],
  ["An unknown browser", "<b>curl</b>"],
])("a browser is named in words: %s", (name, userAgent) => {
  expect(nameBrowser(`Mozilla/5.0 ${userAgent}`)).toBe(name);
});
