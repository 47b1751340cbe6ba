import { join } from "node:path";
import axe from "axe-core";
import { expect, test } from "vitest";
import { serveConsole } from "../../support/console.ts";
import { git, read, withRemote } from "../../support/git.ts";
import { alert, startHostedBench } from "../../support/hosted-bench.ts";
import { bash, ourTool, startHostedWorld } from "../../support/hosted-world.ts";
import { describeAtBothWidths } from "../../support/page.ts";
import { createStandInWorld } from "../../support/stand-in.ts";
import { tempFolder } from "../../support/world.ts";

const SLOW = { timeout: 240_000 };
const EVIL = "<img src=x onerror=window.pwned=1>";
const CHECK = "grep -q Math.round src/total.ts";
const BEFORE = `import type { Item } from "./cart.ts";

/** What the customer pays, in cents. */
export function total(items: Item[], discount: number): number {
  const sum = items.reduce((cents, item) => cents + item.price * item.count, 0);
  return Math.floor(sum * (1 - discount));
}
`;

describeAtBothWidths("reviewing in the console", ({ open, start: startBare, viewport }) => {
  /** The owner's console, on a hub whose project "app" is a clone. */
  async function start(project = { allowedTools: "Bash" }) {
    const path = tempFolder();
    const { remote } = withRemote(path, { "src/total.ts": BEFORE });
    const hosted = await startHostedWorld(createStandInWorld, {
      serve: true,
      project: { path, check: CHECK, ...project },
    });
    const tab = await open((await hosted.world.json("console")).url, (page) => page.addInitScript(axe.source));
    await tab.hurry();
    const { page } = tab;
    return {
      ...hosted,
      ...tab,
      path,
      remote,
      ended: (id) =>
        expect
          .poll(() => hosted.world.call("listRuns", { limit: 1 }), { timeout: 90_000 })
          .toMatchObject([{ id, outcome: expect.not.stringMatching("running") }]),
      file: (name) => page.locator(".file-diff", { has: page.locator("summary", { hasText: name }) }),
      async isAccessible(name) {
        for (const colorScheme of ["dark", "light"]) {
          await page.emulateMedia({ colorScheme });
          const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
          const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
          expect(serious.map(({ id, nodes }) => `${colorScheme} ${id} ${nodes[0].html}`)).toEqual([]);
          const folder = process.env.SWITCHBOARD_TEST_PICTURES;
          if (folder) await page.screenshot({ path: join(folder, `${name}-${viewport.width}-${colorScheme}.png`) });
        }
        const overflows = (boxes) => boxes.some((box) => box.scrollWidth > box.clientWidth);
        expect(await page.locator("html, nav, .page").evaluateAll(overflows)).toBe(false);
      },
    };
  }

  test("a change is read, added to, taken back and published", SLOW, async () => {
    const { model, page, remote, pick, say, go, sees, press, card, file, ended, isAccessible } = await start();
    const proposal = {
      title: "Round totals to the nearest cent",
      body: "A discount could leave a total one cent short.",
    };
    model.script.push(bash("sed -i s/floor/round/ src/total.ts"), bash(CHECK), ourTool("publish", proposal), "Fixed.");
    await pick("app");
    await say("Totals are a cent short");
    await ended(1);
    await card("wants to publish").getByRole("link", { name: "Review change 1" }).click();
    await sees("Check passed");
    await file("total.ts").locator(".diff .added .token-keyword", { hasText: "return" }).waitFor();
    expect(await page.locator(".diff .removed, .diff .added").allTextContents()).toEqual([
      "6−  return Math.floor(sum * (1 - discount));",
      "6+  return Math.round(sum * (1 - discount));",
    ]);
    expect(await page.locator(".prompt").count()).toBe(1);
    await isAccessible("change");

    model.script.push(bash(`echo '${EVIL}' > '${EVIL}.html'; echo all: > Makefile; chmod +x Makefile`), "Added.");
    await page.getByLabel("Ask Claude for more").fill("Add a page too");
    await press("Ask");
    await ended(2);
    expect(model.requests.at(-1)).toMatch(/cent short.*Add a page too/);
    await sees("New since you asked for more");
    await file(EVIL).locator(".diff .added", { hasText: EVIL }).waitFor();
    await file("Makefile").getByText("New executable file").waitFor();
    await Promise.all([sees(/Look closely.*Makefile/), sees("Check not run")]);
    expect(await page.locator(".file-diff .path").allTextContents()).toEqual([`${EVIL}.html`, "Makefile"]);
    expect(await page.locator("main img").count()).toBe(0);
    await isAccessible("new");
    await press("Show the whole change");
    await file("total.ts").waitFor();

    await press("Undo last turn");
    await file("Makefile").waitFor({ state: "detached" });
    await press("Discard");
    await file("total.ts").waitFor({ state: "detached" });
    await press("Restore");
    await file("total.ts").waitFor();
    await go("Changes");
    await page.getByRole("region", { name: "To review" }).waitFor();
    await isAccessible("changes");
    await page.getByRole("link", { name: /Change 1/ }).click();
    await press("Publish…");
    await sees(/To the new branch switchboard\//);
    const branches = () => git(remote, "for-each-ref", "--format=%(refname)", "refs/heads/switchboard");
    expect(branches()).toBe("");
    await press("Allow");
    await page.locator("header").getByText("Published", { exact: true }).waitFor();
    expect(git(remote, "show", `${branches()}:src/total.ts`)).toContain("Math.round");
  });

  test("a change of 500 files and 20,000 lines loads only what is in view, and is applied", SLOW, async () => {
    const { world, model, page, path, sees, press, file, ended } = await start();
    const files = "for i in $(seq 100 598); do seq -f 'const a%g = 1;' 40 > f$i.ts; done; seq 1000 > long.txt";
    model.script.push(bash(files), "Made.");
    await world.call("send", { text: "make many" });
    await ended(1);
    let asked = 0;
    page.on("request", (request) => (asked += request.url().endsWith("/diffFile")));
    await page.evaluate(() => location.assign("#changes?id=1"));
    await sees("500 files +20960");
    await file("f100.ts").getByText("const a40 = 1;").waitFor();
    await file("long.txt").locator("summary").scrollIntoViewIfNeeded();
    await press("Show more (601 lines left)");
    await press("Show more (201 lines left)");
    await expect.poll(() => file("long.txt").locator(".diff .added").count()).toBe(1000);
    expect(asked).toBeLessThan(15);
    await press("Apply");
    await press("Apply it");
    await sees("Applied change 1");
    expect(read(path, "f598.ts")).toContain("const a40");
  });

  test("a run is followed step by step, keeps its row when it ends, and is found and dismissed", SLOW, async () => {
    const { world, model, page, go, sees, press, ended, isAccessible } = await start({});
    const rows = page.locator(".link-row");
    let release;
    const held = new Promise((resolve) => (release = resolve));
    const handOver = async (request) => {
      await held;
      const event_ids = [/event_id=\\"([^\\]+)/.exec(request)[1]];
      return ourTool("ack", { event_ids, outcome: "needs-human", summary: "Which **disk**?" });
    };
    model.script.push(bash("echo freed | tee note"), handOver, "Which **disk**?");
    await world.call("send", { text: `Über ${EVIL} is full` });
    await go("Runs");
    await rows.filter({ hasText: "waits for a person" }).getByText("Run 1").click();
    await page.locator(".steps", { hasText: "echo freed | tee note" }).waitFor();
    await press("Allow");
    await page.locator(".steps", { hasText: /approved by .*owner.*freed$/ }).waitFor();

    await go("Runs");
    await page.locator(".prompt").waitFor({ state: "detached" });
    await rows.filter({ hasText: "running" }).waitFor();
    const { y } = await rows.boundingBox();
    release();
    await ended(1);
    await rows.filter({ hasText: "needs a person" }).waitFor();
    const today = page.locator(".chosen-day").first();
    await today.getByText("1 needs a person").waitFor({ state: "attached" });
    expect([await rows.count(), (await rows.boundingBox()).y]).toEqual([1, y]);
    if (viewport.width < 400) await page.getByText("The last 14 days").click();
    await isAccessible("runs");
    await page.getByRole("radio").nth(12).click();
    await today.getByText("none").waitFor();
    await page.keyboard.press("ArrowRight");
    await today.getByText("1 needs a person").waitFor();

    for (const search of ["über", "WHICH", "run 1"]) {
      await page.getByLabel("Search").fill("subject");
      await sees("No runs here");
      await page.getByLabel("Search").fill(search);
      await rows.waitFor();
    }
    await rows.click();
    await page.getByRole("link", { name: "Review change 1" }).waitFor();
    expect(await page.locator("main img").count()).toBe(0);
    await isAccessible("run");
    await press("Dismiss");
    await page.locator("header").getByText("dismissed").waitFor();
  });

  test("a run shows a subagent's steps and what was blocked, and a change its pull request and CI", async () => {
    const { site, page, go, sees } = await startBare();
    const { db, runs, changes } = site.hub;
    const url = "https://forge.test/shop/pulls/7";
    const destination = { where: "forge.test/shop", branch: "fix", pullRequest: 7, url };
    const proposal = {
      key: "k",
      title: "Fix\u202eit",
      body: "",
      destination,
      pointedOut: [],
      chats: [],
      unattended: 0,
    };
    await db.write((tx) => {
      const by = { id: "c", name: "app", project: "/app" };
      for (let i = 1; i <= 300; i++) {
        const run = runs.table.insert(tx, { by, subject: `Alert ${i}` }, { source: "ci" });
        if (i === 1) {
          runs.steps.begin(tx, 1, { id: "a", tool: "Agent", input: { description: "Look around" } });
          runs.steps.begin(tx, 1, { id: "b", parent: "a", tool: "Bash", input: { command: "npm install" } });
          runs.table.addBlocked(tx, run, [{ setting: "domains", what: "packages.test" }]);
        }
        if (i === 2) runs.table.change(tx, 2, { change: { id: 1 } });
        runs.table.end(tx, run, "done", i === 1 ? "Die Straße" : "Fine.");
      }
      const change = { conversation: "c", project: "app", base: "0", tree: "1", files: [], updatedAt: 1 };
      changes.table.insert(tx, { ...change, state: "published", proposal });
    });
    await go("Runs");
    await page.getByRole("link", { name: "Older" }).click();
    await sees("Run 250 ");
    await page.getByLabel("Search").fill("STRASSE");
    await page.getByRole("link", { name: /Run 1 / }).click();
    await page.locator(".steps .steps", { hasText: "npm install" }).waitFor();
    await page.getByRole("region", { name: "Blocked by the sandbox" }).getByText("packages.test").first().waitFor();

    await go("Changes");
    await page.getByRole("region", { name: "Published" }).getByRole("link").click();
    await sees("CI has not passed yet");
    expect(await page.getByRole("link", { name: "Open the pull request" }).getAttribute("href")).toBe(url);
    expect(await page.locator("blockquote").textContent()).toMatch(/^Fix.+202e.*it$/i);
    for (const ci of ["failed", "passed"]) {
      await db.write((tx) => changes.table.change(tx, 1, { proposal: { ...proposal, ci } }));
      await sees(`CI ${ci}`);
    }
    await page.getByRole("link", { name: "Run 2" }).click();
    await page.getByRole("heading", { name: "Run 2" }).waitFor();
    expect(await page.getByRole("link", { name: "Open the pull request" }).getAttribute("href")).toBe(url);
  });

  test("work on a failed CI run is named by its pull request, and its title has no quotes within the same", async () => {
    const { bench, model, held, root, git } = await startHostedBench(
      { app: { allowedTools: "Bash" } },
      { sources: { web: { type: "web" } } },
    );
    withRemote(join(root, "app"), { "a.txt": "a" });
    git("app", "push", "-q", "origin", "HEAD:refs/pull/7/head");
    const { page, go, sees, card } = await open((await serveConsole(bench)).link());
    model.script.push(bash("touch fix"));
    const release = held("Fixed.");
    const code = { pullRequest: 7, ref: "refs/pull/7/head" };
    await alert(bench, "CI failed", { code }, { to: "app", repository: "forge.test/shop" });
    await go("Status");
    await sees("Working for forge.test/shop#7");
    release();
    await go("Changes");
    await page.locator(".link-row", { hasText: "for forge.test/shop#7" }).click();
    await page.getByRole("heading", { name: "Change 1" }).waitFor();
    await sees("for forge.test/shop#7");

    model.script.push(bash("touch other"), ourTool("publish", { title: "Other" }), "Proposed.");
    await alert(bench, 'Workflow "CI": failure', { source: "ci" }, { to: "app" });
    await go("Changes");
    await card('for ci, “Workflow "CI": failure”').waitFor();
    await page.locator(".link-row", { hasText: /Other.*for ci/ }).waitFor();
  });

  test("a card that waits to be published stays hidden, and is not shown with another change", SLOW, async () => {
    const { world, model, page, go, press, card, button, ended } = await start();
    model.script.push(bash("touch one"), ourTool("publish", { title: "One" }), "Proposed.", bash("touch two"), "Made.");
    await world.call("send", { text: "first" });
    await ended(1);
    await world.post("second");
    await ended(2);
    await go("Changes");
    await card("publish change 1").waitFor();
    await page.locator(".link-row", { hasText: "Change 2" }).click();
    await button("Publish…").waitFor();
    expect(await page.locator(".prompt").count()).toBe(0);

    await go("Chat");
    await press("Hide 1 open prompt");
    await go("Changes");
    await page.locator(".link-row", { hasText: "Change 1" }).click();
    await card("publish change 1").waitFor();
    await page.goBack();
    await button("Show 1 open prompt").waitFor();
  });

  test("runs say who began them and are found by that, and Back returns to the same row", async () => {
    const { site, page, go, sees } = await startBare();
    const { db, runs } = site.hub;
    await db.write((tx) => {
      for (let i = 1; i <= 40; i++) {
        const by = { id: "c", name: i === 1 ? "docs" : "app", project: "/app" };
        const origin = { 2: { source: "web", person: "web:mia" }, 3: { source: "http" } }[i] ?? { source: "ci" };
        runs.table.end(tx, runs.table.insert(tx, { by, subject: `Task ${i}` }, origin), "done", "Fine.");
      }
    });
    await go("Runs");
    const rows = page.locator(".link-row");
    const mias = rows.filter({ hasText: "Run 2 · from mia on web" });
    await mias.scrollIntoViewIfNeeded();
    const { y } = await mias.boundingBox();
    await mias.click();
    await sees("Started by mia on web");
    await page.goBack();
    await expect.poll(async () => (await mias.boundingBox()).y).toBe(y);

    const listed = () => rows.locator(".grow").allTextContents();
    for (const [search, subject] of Object.entries({ docs: "Task 1", Mia: "Task 2" })) {
      await page.getByLabel("Search").fill(search);
      await expect.poll(listed).toEqual([subject]);
    }
    await page.getByLabel("Search").fill("");
    await page.getByLabel("Source").selectOption("http");
    await expect.poll(listed).toEqual(["Task 3"]);
  });

  test("a member gets their own change and four views, and cannot apply or approve", SLOW, async () => {
    const { world, model, ended } = await start();
    model.script.push(bash("touch theirs"), "Made.", bash("touch mine"), "Made.");
    await world.call("send", { text: "for the owner" });
    await ended(1);
    await world.call("allow", { source: "web", id: "mia", role: "member" });
    const { page, pick, say, go, sees, press, hurry } = await open(
      (await world.json("console", "--person", "mia")).url,
    );
    await hurry();
    await pick("app");
    expect((await page.locator("nav a").allTextContents()).join("")).toMatch(/^Chat Changes Runs Settings $/);
    await say("for me");
    await ended(2);
    await go("Changes");
    await page.locator(".link-row").click();
    await sees("Change 2");
    await press("Publish…");
    await sees("Waits for approval");
    expect(await page.getByRole("button", { name: /^(Apply|Allow)$/ }).count()).toBe(0);
    await page.evaluate(() => location.assign("#changes?id=1"));
    await sees("Change 1 is not yours.");
  });
});
