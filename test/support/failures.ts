import { expect } from "vitest";
import { git } from "./git.ts";
import { APP } from "./team.ts";

/**
 * Plays pull requests whose CI fails, on a team's Gitea. Each has a file of its name, and CI passes once that says "good".
 * A story has Claude's orders for each failed run, the `verdict` on its cards, and whether it begins in Bob's chat.
 * Its `trouble` may wrap the first failure (`atFailure`) or the first answer to a card (`atCard`).
 */
export class Failures {
  /** Each story that has begun, with its pull request's `number`. */
  played = [];
  /** The title on each card that got a yes. */
  approved = [];
  counts = { failedRuns: 0, cards: 0, denied: 0 };
  #byPeople;

  static async start(team, chooseApprover) {
    const failures = Object.assign(new Failures(), { team, chooseApprover, runner: await team.gitea.addRunner() });
    failures.#byPeople = failures.#commits().map(([hash]) => hash);
    return failures;
  }

  #call = (method, path, json) => this.team.gitea.alice.call(method, APP + path, json);

  /** Resolves once nothing more will happen by itself, short of a card's expiry. */
  async play(story) {
    const { team } = this;
    const { name, turns, trouble = {} } = story;
    let { atFailure = (_team, fail) => fail(), atCard } = trouble;
    this.played.push(story);
    story.number = await (story.isFromChat ? this.#openFromChat(story) : this.#open(name));

    for (const orders of [...turns, "one-too-many"]) {
      const { content } = await this.#call("GET", `/contents/${name}.txt?ref=${story.branch ?? name}`);
      if (atob(content) === "good\n") {
        await this.runner.finishJob("success");
        return team.until(`CI passing for ${name}`, () => this.endOf(story) === "green");
      }
      const seen = team.shown("ann").length;
      await atFailure(team, () => this.runner.finishJob("failure", `orders: ${name} ${orders}`));
      this.counts.failedRuns++;
      const next = await team.until(
        `a card or a notice for ${name}`,
        () => this.#card(name, seen) ?? this.endOf(story),
      );
      if (!next.id) return;
      this.counts.cards++;
      if (!story.verdict) return;
      await this.#answer(next, story.verdict, atCard);
      if (story.verdict === "no") return team.until(`a notice for ${name}`, () => this.endOf(story));
      [atFailure, atCard] = [(_team, fail) => fail()];
    }
  }

  /** How it has ended, as both approvers were told. */
  endOf({ name, number }) {
    const wasTold = (pattern) =>
      ["ann", "cy"].every((person) => this.team.shown(person).some((text) => pattern.test(text)));
    if (wasTold(new RegExp(`^CI passed on change \\d+, "Fix ${name} with`, "m"))) return "green";
    if (wasTold(new RegExp(`Pull request ${number} needs a person|Needs a person: .*\\(${name}\\)`, "s")))
      return "needs a person";
  }

  async stateOnGitea({ name, branch = name }) {
    const { commit } = await this.#call("GET", `/branches/${branch}`);
    return (await this.#call("GET", `/commits/${commit.id}/status`)).state;
  }

  /** The subject of each commit on Gitea that no person made. */
  pushed = () => this.#commits().flatMap(([hash, subject]) => (this.#byPeople.includes(hash) ? [] : subject));

  /** All that can be read on Gitea. */
  async publicText() {
    const lists = await Promise.all(["/pulls?state=all", "/issues/comments"].map((path) => this.#call("GET", path)));
    return JSON.stringify(lists) + git(`${this.team.root}/copy.git`, "log", "--all", "-p");
  }

  async closeAll() {
    for (const { number } of this.played) await this.#call("PATCH", `/pulls/${number}`, { state: "closed" });
  }

  #commits() {
    const { root, gitea } = this.team;
    git(root, "init", "-q", "--bare", "copy.git");
    git(`${root}/copy.git`, "fetch", "-q", gitea.remote, "refs/*:refs/*");
    return git(`${root}/copy.git`, "log", "--all", "--format=%H|%s")
      .split("\n")
      .map((line) => line.split("|"));
  }

  async #open(name) {
    const { commit } = await this.#call("POST", `/contents/${name}.txt`, {
      content: btoa("broken\n"),
      new_branch: name,
    });
    this.#byPeople.push(commit.sha);
    return (await this.#call("POST", "/pulls", { title: name, head: name, base: "main" })).number;
  }

  async #openFromChat(story) {
    await this.team.say("bob", `${story.name} edit=broken publish PRIVATE-bob`);
    const card = await this.team.until("a card for Bob's wish", () => this.#card(story.name, 0));
    this.counts.cards++;
    const [, number] = /\/pulls\/(\d+)/.exec(await this.#answer(card, "yes"));
    story.branch = (await this.#call("GET", `/pulls/${number}`)).head.ref;
    return Number(number);
  }

  #card(name, since) {
    const pattern = new RegExp(`(?<title>Fix ${name} with \\w+).*Reply "yes (?<id>\\w+)"`, "s");
    return pattern.exec(this.team.shown("ann").slice(since).join("\n"))?.groups;
  }

  async #answer({ id, title }, verdict, atCard = (_team, answer) => answer()) {
    const { team } = this;
    // Bob may not approve.
    await team.say("bob", `yes ${id}`);
    await team.rest();
    expect(await team.bench.control("listChanges", { limit: 99 })).toContainEqual(
      expect.objectContaining({ state: "proposed" }),
    );
    await atCard(team, () => team.say(this.chooseApprover(), `${verdict} ${id}`));
    if (verdict === "no") return this.counts.denied++;
    this.approved.push(title);
    const isNews = (text) => text.includes("Published change") && text.includes(title);
    return team.until(`the push of "${title}"`, () => team.shown("ann").find(isNews));
  }
}
