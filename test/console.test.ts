import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import axe from "axe-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { hasChromium, launchChromium } from "./support/browser.mjs";
import { startTelegramWorld } from "./support/fake-telegram.ts";
import { describeWith } from "./support/needs.ts";
import { quiet, startWorld } from "./support/world.ts";

const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64",
);

test("a link works once; without its cookie, or from another origin, nothing can be read or sent", async () => {
  const world = await startWorld({ http: { publicHosts: ["hub.example"] } });
  expect(await world.cli("console")).toMatch(/[▀▄█]{5}[\s\S]*https:\/\/hub.example\/console\/login/);
  const link = new URL((await world.json("console")).url);
  const [cookie] = (await world.http("GET", link.pathname + link.search)).headers["set-cookie"];
  expect(cookie).toMatch(/HttpOnly; SameSite=Strict/);
  expect((await world.http("GET", link.pathname + link.search)).status).toBe(401);

  const routes = [
    ["POST", "api/overview"],
    ["POST", "api/listEvents"],
    ["POST", "say"],
    ["GET", "live"],
    ["GET", "files/x"],
  ];
  const statuses = (headers) =>
    Promise.all(
      routes.map(async ([method, path]) => (await world.http(method, `/console/${path}`, { headers })).status),
    );
  const signedIn = { cookie: cookie.split(";")[0] };
  const { token } = await world.json("sender", "add", "far", "--approver");
  expect(await statuses({ "x-sender": token })).toEqual(routes.map(() => 401));
  expect(await statuses({ ...signedIn, origin: "http://localhost:3000" })).toEqual(routes.map(() => 403));
  expect(
    (await world.http("POST", "/console/api/overview", { headers: signedIn, body: "{}" })).headers[
      "content-security-policy"
    ],
  ).toContain("default-src 'none'");
  expect((await world.http("POST", "/console/api/addSender", { headers: signedIn, body: "{}" })).status).toBe(404);

  const live = await world.stream(null, { path: "/console/live", headers: signedIn });
  await world.cli("console", "revoke", (await world.json("console", "list"))[0].id);
  await expect.poll(() => live.ended).toBe(true);
  expect(await statuses(signedIn)).toEqual(routes.map(() => 401));
});

test("the page's script is under 100 KB gzipped", () => {
  expect(gzipSync(readFileSync("dist/web/main.js")).length).toBeLessThan(100_000);
});

describeWith("Chromium", hasChromium, "the console in a browser", () => {
  let browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());

  async function open(world, options = {}) {
    const context = await browser.newContext(options);
    onTestFinished(() => context.close());
    const page = await context.newPage();
    await page.goto((await world.json("console")).url);
    const sees = (text) => page.getByText(text).first().waitFor();
    const press = (name) => page.getByRole("button", { name, exact: true }).first().click();
    const say = async (text) => {
      await page.getByLabel("Message", { exact: true }).fill(text);
      await page.keyboard.press("Enter");
    };
    return { page, sees, press, say };
  }

  test("chat with a chosen session: states, Markdown, files, quotes, edits, and a hub restart", async () => {
    const world = await startWorld();
    const [other, claude] = [await world.session("other"), await world.session("api")];
    const { page, sees, press, say } = await open(world);
    await page.getByLabel("Session").selectOption("api");
    await page.locator("input[type=file]").setInputFiles({ name: "shot.png", mimeType: "image/png", buffer: PIXEL });
    await page.evaluate(() => {
      const [dataTransfer, clipboardData] = [new DataTransfer(), new DataTransfer()];
      dataTransfer.items.add(new File(["dropped"], "dropped.txt"));
      clipboardData.items.add(new File(["pasted"], "pasted.txt"));
      dispatchEvent(new DragEvent("drop", { dataTransfer }));
      dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
    });
    await say("what is this?");
    const { meta } = await claude.nextEvent();
    expect([readFileSync(meta.image_path), readFileSync(meta.file_path, "utf8"), meta.attachment_count]).toEqual([
      PIXEL,
      "dropped",
      "3",
    ]);
    await sees("Sent, not confirmed");

    writeFileSync(join(world.project("api"), "chart.png"), PIXEL);
    const { text } = await claude.callTool("reply", {
      chat_id: meta.chat_id,
      text: "A **pixel**:\n```\nred\n```",
      files: ["chart.png"],
    });
    await claude.callTool("react", { chat_id: meta.chat_id, message_id: meta.message_id, emoji: "🎉" });
    await Promise.all([sees("Answered"), sees("🎉"), page.locator(".claude pre", { hasText: "red" }).waitFor()]);
    await expect.poll(() => page.getByAltText("chart.png").evaluate((image) => image.naturalWidth)).toBe(1);
    await claude.callTool("edit_message", {
      chat_id: meta.chat_id,
      message_id: /ids: (\w+)/.exec(text)[1],
      text: "A red pixel.",
    });
    await sees("A red pixel.");

    await world.cli("stop");
    await sees("not answering");
    await world.cli("restart");
    await page.getByText("not answering").waitFor({ state: "hidden" });
    await page.locator(".claude").first().getByRole("button", { name: "Quote" }).click();
    await say("sure?");
    expect((await claude.nextEvent()).meta.reply_to_text).toBe("A red pixel.");
    await page.reload();
    await sees("A red pixel.");
    await press("Edit");
    await say("what was this?");
    expect([(await claude.nextEvent()).meta.edited, other.events]).toEqual(["true", []]);
  });

  test("approve by keyboard, deny, answer a question, retry and drop", async () => {
    const world = await startWorld();
    const claude = await world.session("api", { args: ["--hooks"] });
    const { page, sees, press } = await open(world);
    const allowed = claude.requestPermission({ preview: '{"command":"make\\nmake test"}' });
    await page.locator(".prompt pre", { hasText: /^make\nmake test$/ }).waitFor();
    for (let tabs = 0; tabs < 20 && (await page.evaluate(() => document.activeElement.textContent)) !== "Allow"; tabs++)
      await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    expect(await allowed.verdict).toBe("allow");
    const denied = claude.requestPermission({ description: "Second" });
    await Promise.all([sees("Allow sent"), sees("Second")]);
    await press("Deny");
    expect(await denied.verdict).toBe("deny");

    const questions = [{ question: "Which?", multiSelect: true, options: [{ label: "Red" }, { label: "Blue" }] }];
    const asked = claude.callTool(
      "hook",
      { event: "PermissionRequest", tool_name: "AskUserQuestion", tool_input: JSON.stringify({ questions }) },
      { asHook: true },
    );
    for (const label of ["Red", "Blue"]) await page.getByLabel(label).check();
    await press("Answer");
    expect((await asked).text).toContain('"Which?":"Red, Blue"');

    const { id } = await world.json("send", "stuck job");
    const next = await world.session("next");
    await page.getByRole("link", { name: "Events" }).click();
    await page.getByText("stuck job").click();
    await press("Retry");
    expect((await next.nextEvent()).meta.event_id).toBe(id);
    await press("Drop");
    await expect.poll(() => world.stateOf(id)).toBe("filtered");
  });

  test("script in every shown field does nothing, and axe finds nothing serious in any view", async () => {
    const evil = '<img src=x onerror="window.pwned=1"><script>window.pwned=1</script>';
    const { world, telegram } = await startTelegramWorld();
    const sources = {
      tg: { type: "telegram", apiRoot: telegram.apiRoot },
      hook: { type: "webhook", secretEnv: "TELEGRAM_BOT_TOKEN" },
      ci: { type: "github" },
    };
    await world.configure({ sources });
    const claude = await world.session("app", { args: ["--name", evil] });
    const { page, sees, say, press } = await open(world);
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

    await page.evaluate(axe.source);
    for (const view of ["Chat", "Events", "Status", "Access", "Audit"]) {
      await page.getByRole("link", { name: view }).click();
      await page.getByRole("heading", { name: view, level: 1 }).waitFor();
      if (view === "Events")
        for (const text of [/^Webhook/, "Original payload"]) await page.getByText(text).first().click();
      await quiet(400);
      expect(await page.locator("main script, main img, a[href^=javascript]").count(), view).toBe(0);
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        const { violations } = await page.evaluate(() => window.axe.run());
        expect(
          violations
            .filter(({ impact }) => ["serious", "critical"].includes(impact))
            .map(({ id, nodes }) => `${view} ${id} ${nodes[0].html}`),
        ).toEqual([]);
      }
    }
    expect([
      await page.evaluate(() => window.pwned),
      requests.filter((url) => !url.includes(`:${world.port}/`)),
    ]).toEqual([undefined, []]);

    await page.getByRole("link", { name: "Access" }).click();
    await press("Let them talk");
    await expect
      .poll(async () => (await world.call("listAccess")).people)
      .toContainEqual(expect.objectContaining({ id: "9", role: "member" }));
  });
});
