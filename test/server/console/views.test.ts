import axe from "axe-core";
import { expect, test } from "vitest";
import { serveTelegramWorld } from "../../support/fake-telegram.ts";
import { approveInHostedSession } from "../../support/hosted-console.ts";
import { bash, ourTool } from "../../support/hosted-world.ts";
import { describeAtBothWidths } from "../../support/page.ts";
import { createStandInWorld } from "../../support/stand-in.ts";
import { tempFolder } from "../../support/world.ts";

describeAtBothWidths("the console's other views", ({ open, start, viewport }) => {
  test("Access asks by name before granting, and can change or remove anyone", async () => {
    const { site, bench, page, button, press, go, sees, tap, hurry } = await start(
      { sources: { bot: { type: "web" } } },
      { isSlow: true },
    );
    const knock = (id, name) => site.hub.db.write((tx) => site.hub.pairings.ask(tx, "bot", id, name));
    await knock("1", "Ann");
    await bench.control("allowGroup", { source: "bot", id: "room", allow: ["7"], requireMention: true });
    await go("Access");
    const grant = button("Let them talk and approve: Ann");
    await grant.click({ trial: true });
    const place = await grant.boundingBox();
    await knock("2", "Stranger");
    await sees("Stranger");
    for (let i = 0; i < 2; i++) await tap(place);
    await sees("Make Ann an approver?");
    expect(site.hub.people.find("bot", "1")).toBeUndefined();
    await hurry();
    await press("Make them an approver");
    await press("Decline: Stranger");

    await press("Edit: Ann");
    await page.getByLabel("Person,").fill("Ann");
    await page.getByLabel("Sessions that").fill("api, docs-*");
    await press("Demote: Ann");
    await button("Promote: Ann").waitFor();
    await press("Save");
    await sees("person ann · only api, docs-*");
    await press("Remove: dev");
    await press("Remove them");
    await press("Disable: bot");
    await press("Set it");
    for (const text of ["source disabled", "bot group room", "(this one)"]) await sees(text);
    expect(site.hub.people.all().map(({ id, role }) => `${id} ${role}`)).toEqual(["1 member", "owner approver"]);
    expect(site.hub.pairings.latest()).toEqual([]);
    await press("Close: room");
    await press("Close it");
    await expect.poll(async () => (await bench.control("listAccess")).groups).toEqual([]);

    const other = await site.signIn();
    await press(/^Sign out: the browser/);
    await press("Sign it out");
    await expect.poll(async () => (await other.call("overview")).status).toBe(401);
  });

  test("Access saves only the fields that were changed, and checks them as the CLI does", async () => {
    const { site, bench, page, button, press, go, sees } = await start({ projects: { shop: { path: tempFolder() } } });
    await bench.control("addSender", { name: "bob" });
    await go("Access");
    await press("Edit: bob");
    await page.getByLabel("Person,").fill("Robert");
    await bench.control("changeSender", { name: "bob", sessions: ["shop"] });
    await sees("only shop");
    await press("Save");
    await sees("person robert");
    expect(site.hub.people.find("http", "bob").sessions).toEqual(["shop"]);

    await press("Edit: robert");
    await page.getByLabel("Sessions that").fill("shpo");
    await bench.control("changeSender", { name: "bob", person: "rob" });
    await press("Save");
    await sees('No project or session is named "shpo"');
    await page.getByLabel("Sessions that").fill("*");
    await press("Save");
    await button("Save").waitFor({ state: "detached" });
    expect(site.hub.people.find("http", "bob")).toMatchObject({ person: "rob", sessions: undefined });
  });

  test("an owner who is demoted loses the owner's views, and one who is removed is signed out", async () => {
    const { bench, go, sees } = await start();
    await go("Status");
    await bench.control("allow", { source: "web", id: "owner", role: "member" });
    await go("Settings");
    await sees("You are signed in as owner, a member");
    await bench.control("remove", { source: "web", id: "owner" });
    await sees("You are signed out");
  });

  test("Events, Audit and Status search, page, explain and ask first", async () => {
    const { site, claude, bench, page, press, go, sees } = await start();
    await (await site.signIn()).say({ text: "for nobody", session: "nobody" });
    const addMany = (name) => Promise.all(Array.from({ length: 55 }, (_, i) => bench.add(`${name} ${i}`, { to: "x" })));
    await go("Events");
    await page.getByText("for nobody").click();
    await Promise.all([sees("from owner on web"), sees('No session named "nobody"')]);
    await addMany("noise");
    await sees("noise 54");
    await press("Drop");
    await sees("Drop “for nobody”?");
    await press("Drop it");
    await press("Release");
    await press("Release it");
    await sees("· queued ·");
    await press("Retry");
    await expect.poll(() => site.hub.audit.latest({ limit: 1 })[0].detail).toMatch(/^Retried .*for nobody/);

    await page.getByLabel("Search").fill("NOISE");
    await page.waitForURL(/search=NOISE/);
    await page.getByRole("option", { name: "queued (55)" }).waitFor({ state: "attached" });
    await page.getByRole("link", { name: "Older" }).click();
    await page.reload();
    await expect
      .poll(() => page.locator("summary .grow").allTextContents())
      .toEqual([4, 3, 2, 1, 0].map((i) => `noise ${i}`));

    await site.hub.db.write((tx) => {
      for (let i = 0; i < 210; i++) site.hub.audit.add(tx, "access", { kind: "owner", via: "cli" }, `Filler ${i}.`);
      site.hub.lifecycle.apply(tx, site.hub.lifecycle.events.latest({ limit: 2 }), { type: "park", reason: "Old." });
    });
    await go("Audit");
    await page.getByLabel("Search").fill("dropped");
    await sees(/^Dropped .*for nobody/);

    claude.session.isUnresponsive = true;
    await go("Status");
    await Promise.all([sees("2 events parked"), sees("has not registered the channel")]);
    expect(await page.locator("main").textContent()).not.toContain("`");
  });

  test("a project works, stops and starts anew, and a run that needs a person is carried on", async () => {
    const { world, model, page, say, sees, press, go, card } = await approveInHostedSession(createStandInWorld, open, {
      serve: true,
    });
    model.script.push(bash("touch unwanted"));
    await say("and another");
    await card("unwanted").waitFor();
    await press(/^Stop/);
    await expect.poll(async () => (await world.call("listRuns", { limit: 1 }))[0].outcome).toBe("stopped");
    model.script.push(bash("touch unasked"));
    await say("and a third");
    await card("unasked").waitFor();
    await go("Status");
    await press("Stop: app");
    await expect
      .poll(async () => (await world.call("listRuns", { limit: 1 }))[0])
      .toMatchObject({ id: 3, outcome: "stopped" });
    await go("Chat");
    await press("New conversation");
    await press("Start anew");
    await sees("starts a new conversation in app");

    const handOver = (request) => {
      const event_ids = [/event_id=\\"([^\\]+)/.exec(request)[1]];
      return ourTool("ack", { event_ids, outcome: "needs-human", summary: "Which **disk**?" });
    };
    model.script.push(handOver, "Which **disk**?", "Clearing it.");
    await world.call("send", { text: "walrus is *full*" });
    await go("Runs");
    await page.getByText(/: 1 needs a person, 1 done, 2 stopped$/).waitFor({ state: "attached" });
    await page.getByText("Which disk?").click();
    await press("Carry on in Chat");
    await page.locator(".bubble", { hasText: "walrus is *full*" }).waitFor();
    await say("the second");
    await sees("Clearing it.");
    expect(model.requests.at(-1)).toMatch(/needs-human.*the second/);
  });

  test("script in every shown field does nothing, and axe finds nothing serious in any view", async () => {
    const evil = '<img src=x onerror="window.pwned=1"><script>window.pwned=1</script>';
    const { world, telegram } = await serveTelegramWorld();
    const sources = {
      tg: { type: "telegram", apiRoot: telegram.apiRoot },
      hook: { type: "webhook", secretEnv: "TELEGRAM_BOT_TOKEN" },
      ci: { type: "github" },
    };
    await world.configure({ sources });
    const claude = await world.session("app", { args: ["--name", evil] });
    const { page, sees, say, hurry } = await open((await world.json("console")).url);
    await hurry();
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));

    const svg = {
      name: `${evil}.svg`,
      mimeType: "image/svg+xml",
      buffer: Buffer.from('<svg xmlns="http://www.w3.org/2000/svg" onload="window.pwned=1"/>'),
    };
    await page.locator("input[type=file]").setInputFiles(svg);
    await say(evil);
    const { meta } = await claude.nextEvent();
    await claude.callTool("reply", {
      chat_id: meta.chat_id,
      text: `${evil}\n\n[click](javascript:window.pwned=1) ![pic](http://127.0.0.1:1/track.png)`,
    });
    await claude.callTool("react", { chat_id: meta.chat_id, message_id: meta.message_id, emoji: evil });
    claude.requestPermission({ toolName: evil, description: evil, preview: JSON.stringify({ [evil]: evil }) });
    telegram.say(9, "hi", { from: { id: 9, first_name: evil } });
    await world.http("POST", "/hooks/hook", {
      body: JSON.stringify({ [evil]: evil }),
      headers: { authorization: `Bearer ${telegram.driver.secrets.TELEGRAM_BOT_TOKEN}` },
    });
    await sees("Image: pic");
    const [download] = await Promise.all([page.waitForEvent("download"), page.locator("a.file").click()]);
    expect(download.suggestedFilename()).toMatch(/\.svg$/);

    await page.emulateMedia({ colorScheme: viewport.width < 400 ? "light" : "dark" });
    await page.addInitScript(axe.source);
    await page.reload();
    for (const view of ["Chat", "Runs", "Events", "Status", "Access", "Audit"]) {
      await page.getByRole("link", { name: view }).click();
      await page.getByRole("heading", { name: view, level: 1 }).waitFor();
      if (view === "Events")
        for (const text of [/^Webhook/, "Original payload"]) await page.getByText(text).first().click();
      await page
        .locator(view === "Chat" ? ".message" : ".list > *")
        .first()
        .waitFor();
      expect(await page.locator("main script, main img, a[href^=javascript]").count(), view).toBe(0);
      const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
      const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
      expect(serious.map(({ id, nodes }) => `${view} ${id} ${nodes[0].html}`)).toEqual([]);
    }
    expect([
      await page.evaluate(() => window.pwned),
      requests.filter((url) => !url.includes(`:${world.port}/`)),
    ]).toEqual([undefined, []]);

    await page.getByRole("link", { name: "Access" }).click();
    await page.getByText("Let them talk", { exact: true }).click();
    await expect
      .poll(async () => (await world.call("listAccess")).people)
      .toContainEqual(expect.objectContaining({ id: "9", role: "member" }));
  });
});
