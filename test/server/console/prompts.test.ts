import { expect, test } from "vitest";
import { Subscriptions } from "../../../src/server/console/push/subscriptions.ts";
import { startConsole } from "../../support/console.ts";
import { describeAtBothWidths } from "../../support/page.ts";

const verdicts = (claude) => claude.verdicts.map(({ requestId, behavior, text }) => [requestId, behavior, text]);
const question = (labels, multiSelect) => ({
  toolName: "AskUserQuestion",
  details: { question: { multiSelect, choices: labels.map((label) => ({ label, detail: "" })) } },
});

describeAtBothWidths("the console's prompt cards", ({ open, start, viewport }) => {
  test("a second tap, a new prompt or a card that moves up allows nothing else", async () => {
    const { site, claude, page, card, button, tap, hurry } = await start({}, { isSlow: true });
    const ls = await site.ask(claude, { command: "ls" });
    const allow = button("Allow", page.locator(".prompt").first());
    await allow.click({ trial: true });
    const place = await allow.boundingBox();
    // Presses the next card's Allow in the instant that it appears, and in the instant that it moves up.
    await page.evaluate(() => {
      window.presses = 0;
      const seen = new Set();
      new MutationObserver(() => {
        const cards = [...document.querySelectorAll(".prompt")];
        const at = cards.findIndex(({ textContent }) => textContent.includes("terraform"));
        if (at < 0 || seen.has(at)) return;
        seen.add(at);
        cards[at].querySelector(".primary").click();
        window.presses++;
      }).observe(document.body, { childList: true, subtree: true });
    });
    await site.ask(claude, { command: "terraform destroy" });
    await card("terraform").waitFor();
    expect(await allow.boundingBox()).toEqual(place);

    const below = await card("terraform").boundingBox();
    await tap(place);
    await card("Allow sent").waitFor();
    await tap(place);
    expect(await card("terraform").boundingBox()).toEqual(below);
    await hurry();
    await page.mouse.move(0, 0);
    await page.waitForFunction(() => window.presses === 2);
    await button("Allow", card("terraform")).click({ trial: true });
    expect(verdicts(claude)).toEqual([[ls, "allow", undefined]]);
  });

  test("a card says why Claude Code asks, as text, and has no Always if it must ask each time", async () => {
    const { site, claude, card, button } = await start();
    const grounds = { reasons: ["<i>Risky</i>", "p".repeat(400)], asksEachTime: true };
    await site.ask(claude, { command: "git push" }, { isReal: true, grounds });
    await site.ask(claude, { command: "npm test" }, { isReal: true });
    await button("Always", card("npm test")).waitFor();
    expect(await card("git push").textContent()).toContain("Why Claude Code asks: <i>Risky</i>");
    expect(await button("Always", card("git push")).count()).toBe(0);
    expect(await card("git push").evaluate((each) => each.scrollWidth - each.clientWidth)).toBe(0);
  });

  test("cards can be hidden outside Chat, until the next one comes", async () => {
    const { site, claude, card, press, go } = await start();
    await site.ask(claude, { command: "first" });
    await go("Audit");
    await press("Hide 1 open prompt");
    await card("first").waitFor({ state: "detached" });
    await site.ask(claude, { command: "second" });
    await Promise.all([card("first").waitFor(), card("second").waitFor()]);
    await press("Hide 2 open prompts");
    await go("Chat");
    await card("second").waitFor();
  });

  test("an answer is what was ticked and typed, and one that the session missed says so", async () => {
    const { site, claude, bench, page, card, press, sees } = await start();
    const many = await site.ask(claude, "How many?", question(["1", "5", "10"], false));
    const which = await site.ask(claude, "Which?", question(["Red", "Blue"], true));
    const plan = await site.ask(claude, "The plan", { toolName: "ExitPlanMode", details: { isPlan: true } });
    const risky = await site.ask(claude, { command: "rm -r build" });
    const deaf = await bench.join("deaf");
    deaf.driver.answer = () => Promise.reject(new Error("The link closed."));
    await site.ask(deaf, { command: "unheard" });

    await card("Which?").getByLabel("Blue").check();
    const typed = { "How many?": "3", "Which?": "and green", "The plan": "but keep the tests", "rm -r": "not that" };
    for (const [text, words] of Object.entries(typed)) await card(text).getByRole("textbox").fill(words);
    await page.reload();
    expect((await card("The plan").getByRole("textbox").boundingBox()).width).toBeGreaterThan(300);
    await press("Allow", card("unheard"));
    await sees("did not confirm");
    expect(await card("unheard").textContent()).not.toContain("Allow sent");
    await press("Deny", card("rm -r"));
    await press("Allow", card("The plan"));
    await press("Answer", card("Which?"));
    await press("Answer", card("How many?"));
    await expect
      .poll(() => verdicts(claude))
      .toEqual([
        [risky, "deny", "not that"],
        [plan, "allow", "but keep the tests"],
        [which, "allow", "Blue, and green"],
        [many, "allow", "3"],
      ]);
    await page.setViewportSize({ ...viewport, height: 380 });
    const send = await page.getByRole("button", { name: "Send" }).boundingBox();
    expect(send.y + send.height).toBeLessThan(380);
    await page.setViewportSize(viewport);
    await page.locator(".message", { hasText: "Deny sent" }).getByText("wants to use Bash").click();
    expect(await page.locator(".message pre").textContent()).toBe("rm -r build");
  });

  test("a card takes Always from the keyboard, to be forgotten later, shows votes, and shows an edit as a diff", async () => {
    const { site, claude, bench, page, card, button, press, go, sees } = await start({
      permissions: { rules: [{ tool: "Edit", quorum: 2 }] },
    });
    await bench.control("allow", { source: "web", id: "owner", role: "approver", person: "ann" });
    await site.ask(claude, { command: "npm test" }, { isReal: true });
    await site.ask(claude, { file_path: "a.ts", old_string: "old", new_string: "new" }, { toolName: "Edit" });
    await press("Allow", card("a.ts"));
    await sees("1 of 2 people said yes: ann");
    const lines = (tone) => card("a.ts").locator(`.line.${tone}`).allInnerTexts();
    expect([await lines("bad"), await lines("good")].map(([line]) => line.trim())).toEqual(["-old", "+new"]);
    await button("Always").click({ trial: true });
    await card("npm test").getByRole("textbox").focus();
    for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await go("Access");
    await sees("Allowed without asking");
    await press(/^Forget/);
    await expect.poll(async () => (await bench.control("listApprovals")).remembered).toEqual([]);
  });

  test("a used link offers to take a new one, and a push becomes a notification that leads to its card", async () => {
    const site = await startConsole();
    const { page, press, sees, go, hurry } = await open(`${site.url}/console/login?code=used`);
    await hurry();
    await sees("This link has been used");
    await page.getByLabel("Sign-in link").fill(`  ${site.link()}`);
    await press("Sign in");
    await sees("No messages yet");
    for (const command of ["one", "two", "three"]) await site.ask(await site.bench.join(command), { command });

    const context = page.context();
    await context.grantPermissions(["notifications"]);
    const starting = context.waitForEvent("serviceworker");
    const keys = { p256dh: Buffer.alloc(65).toString("base64url"), auth: Buffer.alloc(16).toString("base64url") };
    const subscription = { endpoint: "https://push.example.test/1", keys };
    // A real subscription would need the browser maker's service. The prompts are open already, so nothing is posted.
    await page.evaluate((json) => {
      PushManager.prototype.subscribe = async () => ({ toJSON: () => json });
    }, subscription);
    await go("Status");
    await press("Turn on");
    await sees("This browser is told");
    expect(new Subscriptions(site.hub).all()).toMatchObject([{ subscription }]);
    const notice = { title: "three is waiting for your answer", tag: "prompt 3", hash: "#chat?prompt=3" };
    const title = await (await starting).evaluate(async (data) => {
      const dispatch = async (event) => {
        let work;
        self.dispatchEvent(Object.assign(event, { waitUntil: (promise) => (work = promise) }));
        // Only a real tap may focus a window.
        await work.catch(() => {});
      };
      await dispatch(new PushEvent("push", { data }));
      const [notification] = await self.registration.getNotifications();
      await dispatch(new NotificationEvent("notificationclick", { notification }));
      return notification.title;
    }, JSON.stringify(notice));
    expect(title).toBe(notice.title);
    await page.locator(".prompt:focus", { hasText: "Session three" }).waitFor();

    await go("Status");
    await press("Turn off");
    await sees("Be told of prompts");
    expect(new Subscriptions(site.hub).all()).toEqual([]);
  });
});
