import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { texts } from "../../support/in-process.ts";
import { describeAtBothWidths } from "../../support/page.ts";
import { serveWorld } from "../../support/world.ts";

const PIXEL = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64",
);

describeAtBothWidths("the console's chat", ({ open, start, viewport }) => {
  test("chat with a chosen session: states, Markdown, files, quotes, edits, and a hub restart", async () => {
    const world = await serveWorld();
    const [other, claude] = [await world.session("other"), await world.session("api")];
    const { page, sees, press, say } = await open((await world.json("console")).url);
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
    await world.serveAgain();
    await page.getByText("not answering").waitFor({ state: "hidden" });
    await page.locator(".claude").first().getByRole("button", { name: "Quote" }).click();
    await say("sure?");
    expect((await claude.nextEvent()).meta.reply_to_text).toBe("A red pixel.");
    await page.reload();
    await sees("A red pixel.");
    await press("Edit");
    await sees("Editing:");
    await say("what was this?");
    expect([(await claude.nextEvent()).meta.edited, other.events]).toEqual(["true", []]);
  });

  test("each conversation keeps its draft through views, reloads, edits and refusals", async () => {
    const { claude, bench, page, box, say, press, go, pick, attach, sees } = await start({
      limits: { messageBytes: 2048 },
    });
    const other = await bench.join("api-2", { project: "/clients/api" });
    await sees("No messages yet");
    await pick({ label: "api-2 · clients/api" });
    await say("first");
    await box.fill("long ".repeat(60));
    expect((await box.boundingBox()).height).toBeGreaterThan(80);
    await attach("notes.txt");
    await press("Edit");
    await expect.poll(() => box.inputValue()).toBe("first");
    await say("first, edited");
    await pick("api");
    await say("x".repeat(2049));
    await sees("That is over 2");
    await go("Events");
    await go("Chat");
    await page.reload();
    expect(await box.inputValue()).toHaveLength(2049);

    await say("/use API-2");
    await sees("notes.txt");
    await press("Send");
    await expect.poll(() => texts(other)).toEqual(["first", "first, edited", "long ".repeat(60)]);
    expect([readFileSync(other.events[2].meta.file_path, "utf8"), claude.events]).toEqual(["notes.txt", []]);
    await say("/use nobody");
    await press("Back to the draft");
    await expect.poll(() => box.inputValue()).toBe("/use nobody");
  });

  test("a hub that is away is shown as such, and what was sent meanwhile goes once", async () => {
    const { site, claude, page, say, pick, attach, sees } = await start(
      {},
      { prepare: (tab) => tab.clock.install(), isSlow: true },
    );
    await site.post("", "An old reply.");
    await sees("An old reply.");
    const banner = page.getByText("The hub is not answering");

    site.fail("frozen");
    await page.clock.runFor(9000);
    await banner.waitFor();
    site.fail("down");
    await pick("api");
    await page.getByText("An old reply.").waitFor({ state: "hidden" });
    await say("while you were out");
    await attach("later.txt");
    await sees("Pending until the hub is back");

    for (const fault of ["proxy error", "proxy sign-in"]) {
      site.fail(fault);
      await page.reload();
      await Promise.all([banner.waitFor(), sees("Check the proxy or tunnel")]);
    }
    site.fail("lost receipts");
    await page.clock.fastForward(2000);
    await expect.poll(() => site.requests.filter((url) => url.endsWith("say")).length).toBeGreaterThan(1);
    site.fail();
    await page.waitForFunction(() => !localStorage.getItem("switchboard pending"));
    await Promise.all([sees("Sent, not confirmed"), sees("later.txt")]);
    expect(texts(claude)).toEqual(["while you were out"]);
  });

  test("replies are readable, and new ones are signalled wherever the reader is", async () => {
    const { site, page, press, sees } = await start();
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    const code = `const long = "${"<b>line</b> ".repeat(20)}";`;
    const table = ["|heading", "|-", "|120000"].map((cell) => cell.repeat(14)).join("\n");
    for (let i = 0; i < 15; i++) await site.post("api", `Reply ${i}`);
    await site.post("api", `\\[app\\] <b>x</b> [a](javascript:b)\n\n---\n\n${table}\n\n\`\`\`ts\n${code}\n\`\`\``);
    await page.getByRole("link", { name: "New in api" }).click();

    await page.locator(".token-keyword", { hasText: "const" }).waitFor();
    const last = page.locator(".message").last();
    const boxOf = (selector) => last.locator(selector).last().boundingBox();
    const widths = await last
      .locator(".sideways")
      .evaluateAll((all) => all.map((it) => it.scrollWidth > it.clientWidth));
    expect(widths).toEqual([true, true]);
    expect((await boxOf("td")).height).toBeLessThan(40);
    expect((await boxOf("hr")).width).toBeGreaterThan(250);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(viewport.width);
    await press("Copy");
    expect([
      await page.evaluate(() => navigator.clipboard.readText()),
      await last.locator("pre").textContent(),
    ]).toEqual([code, code]);
    await press("Quote", last);
    await sees("Quoting: [app] <b>x</b> a");

    await page.getByText("Reply 0").scrollIntoViewIfNeeded();
    await sees("Jump to latest");
    await site.post("api", "The newest.");
    await expect.poll(() => page.title()).toBe("(1) Switchboard");
    await press("Jump to latest");
    await expect.poll(() => page.title()).toBe("Switchboard");
  });

  test("seven tabs share one stream, outlive its holder, and ask for nothing while idle", async () => {
    const { site, claude, page, card } = await start({}, { isSlow: true });
    const tabs = [];
    for (let i = 0; i < 6; i++) {
      tabs.push(await page.context().newPage());
      await tabs[i].goto(`${site.url}/console`);
      await tabs[i].getByText("No messages yet").waitFor();
    }
    await tabs.pop().close({ runBeforeUnload: true });
    await site.ask(claude, { command: "ls" });
    await Promise.all([card("ls").waitFor(), ...tabs.map((tab) => tab.locator(".prompt").waitFor())]);
    await expect.poll(() => site.streams.size).toBe(1);

    const nextBeat = () =>
      page.evaluate(
        () =>
          new Promise((done) => {
            new BroadcastChannel("switchboard").onmessage = ({ data }) => data.topics?.length === 0 && done();
          }),
      );
    const askedInOneBeat = async () => {
      site.requests.length = 0;
      await nextBeat();
      return site.requests;
    };
    await expect.poll(askedInOneBeat).toEqual([]);
  });
});
