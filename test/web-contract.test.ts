import { execFileSync } from "node:child_process";
import { test } from "vitest";
import { sourceContract } from "../dist/testing.js";
import { CLI } from "./support/world.ts";

const textOf = (node) => node.value ?? node.children?.map(textOf).join(node.type === "root" ? "\n" : "") ?? "";

/** Does what the page does, over HTTP. */
function driver() {
  let post;
  return {
    entry: { type: "web" },
    people: { approver: "owner" },
    keepsMessages: false,
    async hubStarted({ home }) {
      const { url } = JSON.parse(
        execFileSync(process.execPath, [CLI, "console", "--json"], { env: { SWITCHBOARD_HOME: home } }),
      );
      const cookie = (await fetch(url, { redirect: "manual" })).headers.get("set-cookie").split(";")[0];
      post = async (path, body) =>
        (await fetch(new URL(path, url), { method: "POST", body, headers: { cookie } })).json();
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

for (const { name, run } of sourceContract(driver)) test(name, run);
