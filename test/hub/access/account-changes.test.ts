import { expect, test } from "vitest";
import { startConsole } from "../../support/console.ts";
import { tempFolder } from "../../support/world.ts";

test.each(["the CLI", "the console"])("%s checks a change to an account", async (way) => {
  const { bench, hub, signIn } = await startConsole({ projects: { shop: { path: tempFolder() } } });
  const { call } = await signIn();
  await bench.leave(await bench.join("api"));
  const change = async (fields) => {
    const error =
      way === "the CLI"
        ? await bench.control("changeSender", { name: "dev", ...fields }).then(
            () => {},
            ({ message }) => message,
          )
        : (await call("changeAccount", { source: "http", id: "dev", ...fields })).body?.error;
    const { person, sessions } = hub.people.find("http", "dev");
    return error ?? [person, sessions];
  };

  expect(await change({ sessions: ["shpo"] })).toMatch(/named "shpo". The projects are: shop/);
  expect(await change({ sessions: [" , "] })).toContain("at least one");
  for (const person of ["*", "ann, bob"]) expect(await change({ person })).toContain("no comma or *");
  expect(await change({ sessions: ["Shop，api, docs-*"] })).toEqual([undefined, ["Shop", "api", "docs-*"]]);
  expect(await change({ person: " Ａnn" })).toEqual(["ann", ["Shop", "api", "docs-*"]]);
  for (const all of ["*", '"*"', "**", "shop, *"]) {
    await change({ sessions: ["shop"] });
    expect(await change({ sessions: [all] })).toEqual(["ann", undefined]);
  }
});

test("an owner who gives themselves * is not locked out", async () => {
  const { call } = await (await startConsole()).signIn();
  await call("changeAccount", { source: "web", id: "owner", sessions: ["*"] });
  expect((await call("listAccess")).status).toBe(200);
});
