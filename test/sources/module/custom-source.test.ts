import { createHmac } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { contextForModule } from "../../../src/sources/module/context.ts";
import { guardSource } from "../../../src/sources/module/guard-source.ts";
import { SourceError } from "../../../src/sources/source.ts";
import { createWorld } from "../../support/world.ts";

const fail = () => {
  throw new Error("oops");
};
const guard = (source) => guardSource(source, fail);
const MESSAGE = { text: "hi", plain: false };

describe("what an untyped module gives the hub", () => {
  test.each([
    [undefined, /create\(\) returned: give an object/],
    [Promise.resolve({}), /create\(\) must not be async/],
    [{ markup: "html" }, /markup: give "plain"/],
    [{ markup: { escape: String } }, /markup: .*escape and wrap/],
    [{ limits: 4000 }, /limits: /],
    [{ limits: { text: -1 } }, /limits.text: /],
    [{ limits: { fileBytes: "5 MB" } }, /limits.fileBytes: /],
    [{ limits: { typingMs: 5 } }, /limits.typingMs: give milliseconds/],
    [{ methods: [1] }, /methods.0: /],
    [{ typing: true }, /typing: give a function/],
  ])("%o is refused", (source, problem) => expect(() => guard(source)).toThrow(problem));

  test("settings are read as they were meant, and what the source lacks stays absent", () => {
    const source = guard({ markup: "Slack", methods: "get", limits: { text: "80", fileBytes: Infinity }, send: null });
    expect(source).toEqual({ markup: "slack", methods: ["GET"], limits: { text: 80, fileBytes: Infinity } });
  });

  test("a class keeps its `this`, and may change its limits to other usable ones", async () => {
    const source = guard(
      new (class {
        #next = [100, -1];
        run() {
          this.limits = { text: this.#next.shift() };
        }
      })(),
    );
    for (const _ of [1, 2]) {
      await source.run();
      expect(source.limits).toEqual({ text: 100 });
    }
  });

  test.each(["run", "receive", "send", "edit", "react", "typing", "download"])(
    "%s may be synchronous",
    async (name) => {
      const args = [MESSAGE, "id", "text", false];
      await expect(guard({ [name]: fail })[name](...args)).rejects.toThrow("oops");
      const works = vi.fn(() => new Uint8Array());
      await guard({ [name]: works })
        [name](...args)
        .then(() => expect(works).toHaveBeenCalledOnce());
    },
  );

  test.each([
    ["a", "a"],
    [0, "0"],
    [2n ** 60n, "1152921504606846976"],
    ...["", null, true, { id: 1 }].map((id) => [id, undefined]),
  ])("send's %o is the id %o", async (given, id) => expect(await guard({ send: () => given }).send(MESSAGE)).toBe(id));

  test.each([
    [500, 500],
    ["give-up", "give-up"],
    [Number.NaN, undefined],
    ["later", undefined],
  ])("the advice %o reaches the hub as %o", async (next, kept) => {
    const error = await guard({ run: () => Promise.reject(new SourceError("no", next)) })
      .run()
      .catch((thrown) => thrown);
    expect([error.message, error.next]).toEqual(["no", kept]);
  });

  test("other results are converted, or refused with the fix", async () => {
    expect(await guard({ download: () => new ArrayBuffer(2) }).download()).toEqual(new Uint8Array(2));
    await expect(guard({ download: () => "text" }).download()).rejects.toThrow("Uint8Array");
    expect(guard({ personId: Number }).personId("007")).toBe("7");
    expect(() => guard({ personId: async () => "a" }).personId("a")).toThrow("must not be async");
    expect(() => guard({ screen: async () => {} }).screen()).toThrow("must not be async");
    expect(() => guard({ screen: () => false }).screen()).toThrow("must return a Response");
    for (const answer of ["ok", { status: "ok" }])
      expect(await (await guard({ receive: () => answer }).receive()).json()).toEqual(answer);
  });

  test.each([
    [{ escape: fail, wrap: () => "lost" }, /markup.escape\(\) failed.*oops/],
    [{ escape: String, wrap() {} }, /markup.wrap\(\) failed.*return a string/],
  ])("a formatter that fails has the message sent as plain text", async (markup, problem) => {
    const [send, fault] = [vi.fn(), vi.fn()];
    const source = guardSource({ markup, send, edit: send }, fault);
    const text = source.markup.wrap({ type: "bold" }, source.markup.escape("<a>", false));
    await expect(source.send({ text, plain: false })).rejects.toMatchObject({ next: "as-plain" });
    await expect(source.edit({}, "1", text, false)).rejects.toMatchObject({ next: "as-plain" });
    expect([send.mock.calls, fault.mock.calls]).toEqual([[], [[expect.stringMatching(problem)]]]);
  });

  test("the context has every documented member, and no other", () => {
    const types = readFileSync("dist/types/src/sources/source.d.ts", "utf8");
    const documented = /interface SourceContext \{.*?^\}/ms.exec(types)[0].match(/(?<=^ {4})\w+/gm);
    expect(Object.keys(contextForModule({ federation: {} })).sort()).toEqual(documented.sort());
  });
});

const MODULES = {
  // As written for the first release, with ids as numbers.
  old: `export default { create: (_, hub) => ({
    run: () => hub.accept({ id: 1, sender: { id: 7 }, text: "hi" }).then(() => hub.connected()),
    receive: async ({ headers, body }) => body.length ? hub.acceptEvent({ text: headers.get("x-kind") + Buffer.from(body) }) : undefined,
  }) }`,
  chat: `import { appendFileSync } from "node:fs";
    export default { create: ({ log }, hub) => ({
      screen: ({ headers }) => headers.has("x-key") ? undefined : new Response(null, { status: 403 }),
      receive: () => hub.admitOwner(5).then(() => hub.accept({ id: 1, sender: { id: 5 }, text: "hello" })),
      markup: { escape: (text) => text.replaceAll("<", "&lt;"), wrap: ({ type }, inner) => ({ bold: ["b"] })[type].map((tag) => "<" + tag + ">" + inner + "</" + tag + ">")[0] },
      typing() {},
      react() { throw new Error("no reactions") },
      send: ({ text, plain, signal }) => (appendFileSync(log, JSON.stringify([text, plain, signal.aborted]) + "\\n"), Math.random()),
    }) }`,
  empty: "export const nothing = 1",
  nothing: "export default { create() {} }",
  throws: 'export default { create: (_, hub) => ({ run: () => hub.accept({ text: "no id" }) }) }',
};

test("in a hub, custom sources give their own answers and formatting, and a broken one harms only itself", async () => {
  const world = await createWorld({}, { ALERT_SECRET: "not-so-secret" });
  const log = join(world.root, "sent.log");
  const entry = (module) => ({ type: "module", module, options: { log } });
  const sources = Object.fromEntries(
    [...Object.keys(MODULES), "missing"].map((name) => [name, entry(`./${name}.mjs`)]),
  );
  world.writeConfig({ sources: { ...sources, signed: entry(resolve("examples/signed-source.mjs")) } });
  for (const [name, code] of Object.entries(MODULES)) writeFileSync(join(world.home.root, `${name}.mjs`), code);
  const claude = await world.session();
  const post = (name, body, headers) => world.http("POST", `/hooks/${name}`, { body, headers });

  const signature = createHmac("sha256", "not-so-secret").update("disk full").digest("hex");
  expect(await world.http("GET", "/hooks/signed?challenge=a%20b")).toMatchObject({ status: 200, text: "a b" });
  expect(await post("signed", "forged", { "x-signature": signature })).toMatchObject({ status: 401 });
  expect(await post("signed", "disk full", { "x-signature": signature })).toMatchObject({ status: 200 });
  expect((await claude.nextEvent()).content).toBe("disk full");

  expect(await post("old", "")).toMatchObject({ status: 200 });
  expect(await post("old", "up", { "x-kind": "db:" })).toMatchObject({ status: 200, id: expect.any(String) });
  expect((await claude.nextEvent()).content).toBe("db:up");
  expect((await world.json("access", "list")).pairings).toMatchObject([{ person: "7" }]);

  expect([(await post("chat", "")).status, (await post("chat", "", { "x-key": "1" })).status]).toEqual([403, 200]);
  const { chat_id } = (await claude.nextEvent()).meta;
  for (const text of ["**1 < 2**", "*1 < 2*"])
    expect((await claude.callTool("reply", { chat_id, text })).text).toMatch(/^sent/);
  expect(readFileSync(log, "utf8")).toBe('["<b>1 &lt; 2</b>",false,false]\n["1 < 2",true,false]\n');

  const faults = [/markup.wrap/, /must have `export default/, /create\(\) returned/, /accept\(\): id/, /not be loaded/];
  expect((await world.status()).faults).toEqual(faults.map((fault) => expect.stringMatching(fault)));
  expect(await world.cli("status")).toMatch(/signed.*\/hooks\/signed/);
});

test("a source may be a package in the home that offers itself only to import", async () => {
  const world = await createWorld({ sources: { own: { type: "module", module: "esm-only" } } });
  const folder = join(world.home.root, "node_modules", "esm-only");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ exports: { import: "./source.mjs" } }));
  writeFileSync(
    join(folder, "source.mjs"),
    'export default { create: (_, hub) => ({ run: () => hub.connected("up") }) }',
  );
  await world.sender("dev");
  await expect.poll(() => world.status()).toMatchObject({ faults: [], sources: [{ name: "own", detail: "up" }] });
});
