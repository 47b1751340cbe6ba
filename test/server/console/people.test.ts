import axe from "axe-core";
import { expect, onTestFinished, test, vi } from "vitest";
import { describeAtBothWidths } from "../../support/page.ts";

async function expectAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    expect(serious.map(({ id, nodes }) => `${colorScheme} ${id} ${nodes[0].html}`)).toEqual([]);
  }
  expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
}

describeAtBothWidths("people in the console", ({ open, start }) => {
  test("the owner adds a member, who sees only their own, and whose open tab follows their role", async () => {
    const { site, claude, ...owner } = await start();
    await site.post("", "For the owner alone.");
    await owner.go("Access");
    const name = owner.page.getByLabel("Add a person");
    await name.fill("Owner");
    await name.press("Enter");
    await owner.sees("owner already has access");
    await name.fill(" Ann ");
    await name.press("Enter");
    const link = await owner.page.getByText("/console/login?code=").textContent();
    await expectAccessible(owner.page);

    const ann = await open(link.trim());
    await ann.hurry();
    await ann.say("hello from ann");
    await expect.poll(() => claude.events.map(({ meta }) => meta.chat_id)).toEqual(["web:ann"]);
    await site.ask(claude, { command: "make secret" });
    await site.post("", "For Ann.", { to: "ann" });
    await ann.sees("For Ann.");
    expect(await ann.page.locator("body").textContent()).not.toMatch(
      /owner alone|make secret|Access|Audit|Events|Status/,
    );
    await expectAccessible(ann.page);

    await owner.sees("ann · Chrome on Linux");
    await owner.press("Promote: ann");
    await owner.press("Make them an approver");
    await ann.card("make secret").waitFor();
    await owner.press("Demote: ann");
    await expect.poll(() => ann.page.locator("body").textContent()).not.toContain("make secret");
    await ann.go("Settings");
    await ann.sees("You are signed in as ann, a member.");
    await expectAccessible(ann.page);
    await owner.press("Remove: ann");
    await owner.press("Remove them");
    await ann.sees("You are signed out");
    await expectAccessible(ann.page);
  });

  test("drafts and unsent messages are neither shown to the next person nor sent in their name", async () => {
    const { site, claude, page, box, say, sees, go, press } = await start();
    await site.admit("ann");
    await page.route("**/console/say", (route) => route.abort());
    await say("unsent by the owner");
    await box.fill("draft of the owner");

    const next = await page.context().newPage();
    await site.post("", "For Ann.", { to: "ann" });
    await next.goto(site.link("ann"));
    await next.getByText("For Ann.").waitFor();
    await next.close();
    await sees("For Ann.");
    await page.unrouteAll();
    expect([await box.inputValue(), await page.getByText("unsent by").count()]).toEqual(["", 0]);
    await say("from ann");
    await expect.poll(() => claude.events.length).toBe(1);
    await box.fill("draft of ann");
    await go("Settings");
    await press("Sign out");
    await press("Sign me out");
    await sees("You are signed out");

    await page.goto(site.link());
    await expect.poll(() => box.inputValue()).toBe("draft of the owner");
    await expect
      .poll(() => claude.events.map(({ meta, content }) => `${meta.chat_id} ${content}`))
      .toEqual(["web:ann from ann", "web:owner unsent by the owner"]);
  });

  test("rows of Events and Audit explain themselves, and are found by their words", async () => {
    vi.stubEnv("HOOK_SECRET", "a-secret-of-some-length");
    onTestFinished(() => vi.unstubAllEnvs());
    const { site, claude, bench, page, go, sees } = await start({
      sources: { hook: { type: "webhook", secretEnv: "HOOK_SECRET" } },
    });
    const deliver = (secret, id) =>
      fetch(`${site.url}/hooks/hook`, {
        method: "POST",
        headers: { authorization: `Bearer ${secret}`, "x-delivery-id": id },
        body: JSON.stringify({ id: 7, status: "failed", title: "Über backup" }),
      });
    await site.admit("ann");
    await (await site.signIn("ann")).say({ text: "please list" });
    await expect.poll(() => claude.events.length).toBe(1);
    await site.ask(claude, { command: "ls Übung" });
    for (const change of [{ role: "approver" }, { sessions: ["api"] }, { role: "member" }, { sessions: ["*"] }])
      await bench.control("allow", { source: "web", id: "ann", ...change });
    await deliver("a-secret-of-some-length", "good-1");
    await deliver("wrong", "lost-42");
    const search = (text) => page.getByLabel("Search").fill(text);

    await go("Events");
    await search("content");
    await sees("No events here");
    await search("über");
    await sees("Webhook: Über backup (failed)");
    await search("lost-42");
    await sees(/Refused the delivery lost-42\. The secret does not match: give the service the value of HOOK_SECRET/);
    await expectAccessible(page);

    await go("Audit");
    for (const text of [
      "Promoted web:ann to approver (was: member).",
      "Limited web:ann to api (was: all sessions).",
      "Demoted web:ann to member (was: approver).",
      "Lifted the limit on web:ann (was: api).",
      "owner, at the command line",
      "Signed in owner (Chrome on Linux, sign-in",
    ])
      await sees(text);
    await search("who");
    await sees("No entries here");
    await search("übung");
    await sees(/asked for by .*ann.* Bash: ls Übung/);
  });
});
