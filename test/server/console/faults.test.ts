import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { startHostedWorld } from "../../support/hosted-world.ts";
import { describeAtBothWidths } from "../../support/page.ts";
import { createStandInWorld } from "../../support/stand-in.ts";

const QUESTION = {
  toolName: "AskUserQuestion",
  details: { question: { multiSelect: false, choices: [{ label: "Red", detail: "" }] } },
};

/** Holds back each call for the time that `delayOf` gives its address. */
const slowDown = (page, delayOf) =>
  page.route("**/console/api/*", (route) =>
    sleep(delayOf(route.request().url()))
      .then(() => route.continue())
      .catch(() => {}),
  );

/** As when the session that asked has gone. */
const endSession = (bench, claude) => bench.leave(claude).then(() => bench.pass(60_000));

describeAtBothWidths("the console keeps to what is so", ({ open, start, viewport }) => {
  test("typed words return with their question, and otherwise stay below the open cards", async () => {
    const { site, bench, claude, page, card, press, sees } = await start();
    await site.ask(claude, "Which colour?", QUESTION);
    await site.ask(claude, { command: "rm -r build" });
    await card("Which colour?").getByRole("textbox").fill("teal, please");
    await card("rm -r").getByRole("textbox").fill("keep the cache");
    site.fail("down");
    await press("Deny", card("rm -r"));
    await card("rm -r").getByRole("alert").waitFor();
    await endSession(bench, claude);
    const back = await bench.join("api");
    const id = await site.ask(back, "Which colour?", QUESTION);
    site.fail();

    expect(await card(id).getByRole("textbox").inputValue()).toBe("teal, please");
    expect(await page.locator(".prompts > *").allInnerTexts()).toEqual([
      expect.stringContaining(id),
      expect.stringContaining("keep the cache"),
    ]);
    expect(await page.getByRole("alert").count()).toBe(0);
    await press("Dismiss");
    await page.locator(".left-over").waitFor({ state: "detached" });
    if (viewport.width > 400) await card(id).getByRole("textbox").press("Enter");
    else await press("Answer");
    await sees("sent");
    expect(back.verdicts).toMatchObject([{ text: "teal, please" }]);
  });

  test("with the hub down, a conversation and a view that were loaded can be opened again", async () => {
    const { site, page, pick, sees, go } = await start();
    await site.post("", "An earlier answer");
    await sees("An earlier answer");
    await go("Audit");
    const rows = page.locator(".list > *");
    await rows.first().waitFor();
    await go("Chat");
    await sees("An earlier answer");
    site.fail("down");
    await sees("The hub is not answering");
    await pick("api");
    await sees("The hub did not answer");
    await pick("");
    await sees("An earlier answer");
    await go("Audit");
    await rows.first().waitFor();
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  test("on a slow line, more taps on Allow send nothing more and show no error", async () => {
    const { site, claude, page, button, tap, sees } = await start({}, { isSlow: true });
    await site.ask(claude, { command: "ls" });
    await button("Allow").click({ trial: true });
    const place = await button("Allow").boundingBox();
    await slowDown(page, (url) => (url.endsWith("answer") ? 80 : 1500));
    for (let i = 0; i < 6; i++) await tap(place).then(() => sleep(150));
    await sees("Allow sent");
    expect(site.requests.filter((path) => path.endsWith("answer"))).toHaveLength(1);
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  test("an open event that leaves a State filter shows its new state, and keeps the focus near", async () => {
    const { bench, page, press, go } = await start();
    await bench.add("for nobody", { to: "ghost" });
    await go("Events");
    await slowDown(page, () => 80);
    await page.getByLabel("State").selectOption("queued");
    await page.getByText("for nobody").click();
    await press("Drop");
    await press("Drop it");
    await page.locator("summary .badge", { hasText: "filtered" }).waitFor();
    await page.locator(".list:focus-within").waitFor();
  });

  test("Enter saves a form, and what the hub or the browser refuses is said in plain words", async () => {
    const { site, bench, page, press, go, sees } = await start({ sources: { bot: { type: "web" } } });
    await bench.control("allow", { source: "bot", id: "kim", role: "member" });
    await go("Access");
    await press("Edit: kim");
    const save = async (label, text) => {
      await page.getByLabel(label).fill(text);
      await page.getByLabel(label).press("Enter");
    };
    await save("Sessions that", "x".repeat(201));
    expect(await page.getByRole("alert").innerText()).toContain("Too long for “sessions”, which takes up to 200");
    await page.getByLabel("Sessions that").fill("");
    await save("Person,", "a,b");
    await sees(/^A person has one name/);
    await save("Person,", "dee");
    await sees("person dee");
    expect(site.hub.people.find("bot", "kim").person).toBe("dee");
    await page.locator(".item:focus", { hasText: "person dee" }).waitFor();

    await page.context().grantPermissions(["notifications"]);
    await page.evaluate(() => {
      PushManager.prototype.subscribe = () => Promise.reject(new DOMException("Registration failed", "AbortError"));
    });
    await go("Status");
    await press("Turn on");
    await sees("This browser could not reach its push service.");
  });

  test("a tall card and unread conversations leave room for the messages", async () => {
    const { site, claude, page, card, pick, sees } = await start();
    await pick("api");
    for (const name of ["", "a-project-with-a-long-name", "another-project-with-a-long-name"])
      await site.post(name, "News");
    await site.ask(claude, { command: "echo line\n".repeat(60) });
    await Promise.all([card("echo line").waitFor(), sees("New in another")]);
    expect((await page.locator(".scroller").boundingBox()).height).toBeGreaterThan(160);
    const send = await page.getByRole("button", { name: "Send" }).boundingBox();
    expect(send.y + send.height).toBeLessThan(viewport.height);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(viewport.width);
  });

  test("a chat shows and stops each session that works for it", async () => {
    const { site, bench, claude, press, sees } = await start();
    const docs = await bench.join("docs");
    const stopped = [];
    for (const { session, driver, info } of [claude, docs]) {
      driver.interrupt = () => ({ isStopping: stopped.push(session.name) > 0, text: "Stopping." });
      await bench.add("work", { lane: "direct", chat: "web:owner", to: session.name });
      driver.update({ ...info, busy: true }, bench.time);
    }
    await site.post("", "Under way");
    await Promise.all([sees("api is working"), sees("docs is working")]);
    await press("Stop: docs");
    await expect.poll(() => stopped).toEqual(["docs"]);
  });

  test("many reasons for waiting leave the rest of Status in view", async () => {
    const { bench, page, go, sees } = await start();
    for (let i = 0; i < 8; i++) await bench.add("for nobody", { to: `ghost${i}` });
    await go("Status");
    await sees("5 more events wait or are parked");
    expect((await page.getByRole("heading", { name: "Projects" }).boundingBox()).y).toBeLessThan(viewport.height);
  });

  test("a project with a fault says so, once", async () => {
    const { world } = await startHostedWorld(createStandInWorld, { serve: true, project: { path: "/no/such/folder" } });
    const { page, pick, say, sees, go } = await open((await world.json("console")).url);
    await pick("app");
    await say("hello");
    await sees("has a fault");
    await go("Status");
    await sees("app has a fault, shown below");
    const [{ trouble }] = (await world.status()).projects;
    expect(await page.getByText(trouble.split("`")[0]).count()).toBe(1);
    expect(await page.getByRole("region", { name: "Projects" }).locator(".badge").innerText()).toBe("fault");
  });
});
