import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { runAlone } from "../../support/commands.ts";
import { redeem } from "../../support/console.ts";
import { describeContract } from "../../support/source-contract.ts";
import { serveWorld } from "../../support/world.ts";

const textOf = (node) =>
  typeof node === "string"
    ? node
    : (node.text ?? node.children?.map(textOf).join(node.type === "root" ? "\n" : "") ?? "");

async function signIn(home) {
  const { url } = JSON.parse((await runAlone(["console", "--json"], { env: { SWITCHBOARD_HOME: home } })).stdout);
  const headers = await redeem(url);
  return async (path, body) => (await fetch(new URL(path, url), { method: "POST", body, headers })).json();
}

/** Does what the page does, over HTTP. */
function driver() {
  let post;
  return {
    entry: { type: "web" },
    people: { approver: "owner" },
    keepsMessages: false,
    async hubStarted({ home }) {
      post = await signIn(home);
    },
    async say(_person, text) {
      const form = new FormData();
      form.set("message", JSON.stringify({ text }));
      await post("say", form);
    },
    sentTo: async () =>
      (await post("api/chat", '{"limit":500}'))
        .filter(({ author }) => author !== "you")
        .map(({ tree }) => ({ text: textOf(tree) })),
    close() {},
  };
}

describeContract(driver);

test("a waiting message keeps its files through an edit, and gains those that the edit adds", async () => {
  const world = await serveWorld();
  const post = await signIn(world.home.root);
  const say = (message, names) => {
    const form = new FormData();
    form.set("message", JSON.stringify(message));
    for (const name of names) form.append("file", new File([name], `${name}.txt`));
    return post("say", form);
  };
  const cases = [
    { first: ["a"], added: [] },
    { first: ["a", "b"], added: [] },
    { first: ["a", "b"], added: ["c"] },
  ];
  for (const [id, { first, added }] of Object.entries(cases)) {
    await say({ id, text: "raed this" }, first);
    await say({ id, text: "read this", revision: "1" }, added);
  }
  const claude = await world.session();
  for (const { first, added } of cases) {
    const { content, meta } = await claude.nextEvent();
    const paths = (meta.attachments ?? meta.file_path)?.split("; ") ?? [];
    expect([content, paths.map((path) => readFileSync(path, "utf8"))]).toEqual(["read this", [...first, ...added]]);
  }
});
