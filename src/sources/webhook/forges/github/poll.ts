import { setTimeout as delay } from "node:timers/promises";
import type { Response } from "undici";
import * as z from "zod";
import { DAY, HOUR, MINUTE, messageOf, SECOND, validate } from "../../../../base/index.ts";
import { ForgeApi, ForgeError } from "../../../../forges/api.ts";
import { type SourceContext, SourceError } from "../../../source.ts";
import type { Health } from "../../health.ts";
import { interpret } from "../../interpret.ts";
import type { ReadOptions } from "../../provider.ts";
import { Fields } from "../../summary/fields.ts";
import { Details, lacksDetails } from "../details.ts";
import { keyOfEndedRun } from "./provider.ts";

/**
 * Runs are listed by when they began, so one that has just ended can be far down the list. Most polls are quick: they
 * read only as far as they have reason to. Once an hour while runs keep ending, a full poll reads far enough for any run.
 */
const QUICK = { pageSize: 20, backMs: 30 * MINUTE };
/** GitHub cancels a run after 35 days. */
const FULL = { pageSize: 100, backMs: 35 * DAY };
const FULL_EVERY_MS = HOUR;
/** A run can show up a little after its own timestamp. */
const OVERLAP_MS = 10 * MINUTE;

const pageSchema = z.object({
  total_count: z.number().optional(),
  workflow_runs: z.array(z.looseObject({ id: z.number() })),
});
const repositorySchema = z.object({ visibility: z.string().default("unknown") });
const cursorSchema = z.object({
  /** When the latest run that we have seen ended. */
  updatedAt: z.number(),
  etag: z.string().optional(),
  /** The runs that had ended before the first poll. */
  before: z.array(z.string()),
  total: z.number().optional(),
  /** When the last full poll was, and what `updatedAt` and `total` were then. */
  full: z.object({ at: z.number(), updatedAt: z.number(), total: z.number().optional() }).optional(),
});
type Cursor = z.output<typeof cursorSchema>;
type Listing = { runs: Fields[]; etag?: string; total?: number };

const endOf = (run: Fields): number => run.time("updated_at", "completed_at");
/** Gitea gives no time of creation, and no start for a run that was cancelled while it waited. */
const startOf = (run: Fields): number => run.time("created_at") || run.time("started_at") || endOf(run);

/** Follows a repository's finished workflow runs, for a machine that the forge cannot always reach. */
export class RunPoller {
  readonly #details: Details;

  constructor(
    private readonly options: ReadOptions,
    private readonly context: SourceContext,
    private readonly signal: AbortSignal,
  ) {
    this.#details = new Details(options, context, signal);
  }

  async run(health: Health): Promise<never> {
    const { type, apiRoot, tokenEnv, pollSeconds } = this.options;
    // With no token GitHub allows 60 requests an hour, and counts unchanged answers too.
    const intervalMs = (pollSeconds ?? (tokenEnv ? 30 : 120)) * SECOND;
    try {
      for (;;) {
        // A fault of the reply token must not stop polling.
        if (type === "gitea") await this.#details.learnOwnId(apiRoot).catch(() => {});
        await this.poll();
        health.report("polling", undefined);
        await delay(intervalMs, undefined, { signal: this.signal });
      }
    } catch (error) {
      // The hub shows the error too, but the next good delivery would clear it.
      if (!this.signal.aborted) health.report("polling", messageOf(error));
      throw error;
    }
  }

  async poll(): Promise<void> {
    const { options, context } = this;
    const cursorKey = `runs ${options.repo}`;
    const cursor = cursorSchema.optional().parse(context.load(cursorKey));
    const lastFull = cursor?.full ?? { at: 0, updatedAt: cursor?.updatedAt ?? 0 };
    const hasChanged = cursor && (cursor.updatedAt > lastFull.updatedAt || cursor.total !== cursor.full?.total);
    const isFull = !cursor?.full || (Date.now() - lastFull.at >= FULL_EVERY_MS && Boolean(hasChanged));
    const found = await this.#listRuns(cursor, isFull);
    if (!found) return;

    const before = cursor?.before ?? found.runs.map(keyOfEndedRun);
    // The hub drops those that it already has, from an earlier poll or from a webhook.
    const mayBeNew = (run: Fields): boolean =>
      endOf(run) >= lastFull.updatedAt - OVERLAP_MS && !before.includes(keyOfEndedRun(run));
    let repository: unknown;
    for (const run of found.runs.filter(mayBeNew).sort((a, b) => endOf(a) - endOf(b))) {
      repository ??= await this.#repositoryOf(run);
      const payload = { action: "completed", workflow_run: run.value, repository, sender: run.at("actor").value };
      const interpreted = interpret(options, payload, "workflow_run");
      if (!interpreted) continue;
      // Several polls list the same run, and only the first needs its logs.
      const fetched = `logs ${keyOfEndedRun(run)}`;
      const needsLogs = !interpreted.event.filtered && lacksDetails(options, interpreted);
      if (needsLogs && context.load(fetched)) continue;
      await this.#details.addLogs(interpreted);
      await context.acceptEvent(interpreted.event);
      if (needsLogs) await context.save(fetched, true, FULL.backMs);
    }
    const updatedAt = Math.max(cursor?.updatedAt ?? 0, ...found.runs.map(endOf));
    const full = isFull ? { at: Date.now(), updatedAt, total: found.total } : lastFull;
    const next: Cursor = { updatedAt, etag: found.etag, before, total: found.total, full };
    if (JSON.stringify(next) !== JSON.stringify(cursor)) await context.save(cursorKey, next);
  }

  /** Undefined if nothing has changed. */
  async #listRuns(cursor: Cursor | undefined, isFull: boolean): Promise<Listing | undefined> {
    const { pageSize, backMs } = isFull ? FULL : QUICK;
    const query = `status=completed&${this.options.type === "github" ? "per_page" : "limit"}=${pageSize}`;
    const runs: Fields[] = [];
    let etag: string | undefined;
    for (let page = 1; ; page++) {
      const known = page === 1 && !isFull ? cursor?.etag : undefined;
      const response = await this.#get(`/actions/runs?${query}&page=${page}`, known);
      if (response.status === 304) return undefined;
      etag ??= response.headers.get("etag") ?? undefined;
      const { workflow_runs, total_count: total } = validate(pageSchema, await response.json(), "The list of runs");
      runs.push(...workflow_runs.map((run) => new Fields(run)));
      const last = runs.at(-1);
      if (!cursor || !last || !response.headers.get("link")?.includes('rel="next"')) return { runs, etag, total };

      // The total says how many runs have ended since the last poll, however far down they are.
      const expected = total === undefined ? 1 : total - (cursor.total ?? total);
      const foundAll = runs.filter((run) => endOf(run) > cursor.updatedAt).length >= expected;
      const since = (isFull ? cursor.full?.updatedAt : undefined) ?? cursor.updatedAt;
      if (startOf(last) < since - (foundAll ? backMs : Math.max(backMs, DAY))) return { runs, etag, total };
    }
  }

  async #repositoryOf(run: Fields): Promise<unknown> {
    const { type, repo } = this.options;
    const listed = run.at("repository");
    // GitHub's list of runs may leave out `visibility`, without which an internal repository looks private.
    if (type === "github" && listed.has("private") && !listed.has("visibility")) {
      const { visibility } = validate(repositorySchema, await (await this.#get("")).json(), "The repository");
      return { ...(listed.value as object), visibility };
    }
    return listed.value ?? { full_name: repo, html_url: run.link("html_url").replace(/\/actions\/runs\/\d+$/, "") };
  }

  #get(path: string, etag?: string): Promise<Response> {
    const { options, context, signal } = this;
    const { repo, tokenEnv } = options;
    const api = new ForgeApi({ ...options, token: tokenEnv && context.secret(tokenEnv), signal });
    const advice = `Check the name ${repo}, "apiRoot", and that "tokenEnv" names a token that can read its Actions.`;
    return api.call(`/repos/${repo}${path}`, { advice, etag }).catch((error: unknown) => {
      throw error instanceof ForgeError ? new SourceError(error.message, error.retryMs ?? 5 * MINUTE) : error;
    });
  }
}
