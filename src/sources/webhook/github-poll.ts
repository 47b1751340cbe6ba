import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import { deadline } from "../../base/time.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../base/units.ts";
import { validate } from "../../base/validate.ts";
import { describeNetworkError, dispatcher, fetch } from "../fetch.ts";
import { type SourceContext, SourceError } from "../source.ts";
import { interpret } from "./interpret.ts";
import type { WebhookOptions } from "./options.ts";

/** GitHub lists runs by when they began, and one that began this long ago may only now have ended. */
const LONGEST_RUN_MS = DAY;
/** A run can show up a little after its own timestamp. */
const OVERLAP_MS = 10 * MINUTE;

const time = z.iso.datetime({ offset: true });
const runSchema = z.looseObject({
  id: z.number(),
  run_attempt: z.number().default(1),
  created_at: time,
  updated_at: time,
  repository: z.unknown().optional(),
});
const pageSchema = z.object({ workflow_runs: z.array(runSchema) });
const cursorSchema = z.object({ updatedAt: z.number(), etag: z.string().optional(), before: z.array(z.string()) });

type Run = z.output<typeof runSchema>;

/** Follows a repository's finished workflow runs, for a machine that GitHub cannot reach. */
export async function pollRuns(options: WebhookOptions, context: SourceContext, signal: AbortSignal): Promise<never> {
  const token = options.tokenEnv && context.secret(options.tokenEnv);
  // With no token GitHub allows 60 requests an hour, and counts unchanged answers too.
  const intervalMs = (options.pollSeconds ?? (token ? 30 : 120)) * SECOND;
  const cursorKey = `runs ${options.repo}`;
  const keyOf = (run: Run): string => `run ${run.id} ${run.run_attempt}`;

  for (;;) {
    const cursor = cursorSchema.optional().parse(context.load(cursorKey));
    const found = await listRuns(options, token, cursor, signal);
    if (found) {
      const updatedAt = found.runs.reduce(
        (latest, run) => Math.max(latest, Date.parse(run.updated_at)),
        cursor?.updatedAt ?? 0,
      );
      // What had ended before the first poll is history.
      const before = cursor?.before ?? found.runs.map(keyOf);
      const isNew = (run: Run): boolean =>
        Date.parse(run.updated_at) >= (cursor?.updatedAt ?? 0) - OVERLAP_MS && !before.includes(keyOf(run));
      for (const run of found.runs.filter(isNew).sort((a, b) => Date.parse(a.updated_at) - Date.parse(b.updated_at))) {
        const repository = run.repository ?? {
          full_name: options.repo,
          html_url: `https://github.com/${options.repo}`,
        };
        const event = interpret(
          options,
          { action: "completed", workflow_run: run, repository, sender: run.actor },
          "workflow_run",
        );
        if (event) await context.acceptEvent({ ...event, keys: [{ key: keyOf(run) }] });
      }
      await context.save(cursorKey, { updatedAt, etag: found.etag, before });
    }
    context.connected(`polling ${options.repo}`);
    await delay(intervalMs, undefined, { signal });
  }
}

/** Undefined if nothing has changed. */
async function listRuns(
  { apiRoot = "https://api.github.com", repo }: WebhookOptions,
  token: string | undefined,
  cursor: z.output<typeof cursorSchema> | undefined,
  signal: AbortSignal,
): Promise<{ runs: Run[]; etag?: string } | undefined> {
  const runs: Run[] = [];
  let etag: string | undefined;
  for (let page = 1; ; page++) {
    // Our own page numbers, not the Link header's address, so that the token goes nowhere else.
    const response = await fetch(`${apiRoot}/repos/${repo}/actions/runs?status=completed&per_page=100&page=${page}`, {
      dispatcher,
      signal: deadline(30 * SECOND, signal),
      headers: {
        accept: "application/vnd.github+json",
        "user-agent": "switchboard-channel",
        ...(token && { authorization: `Bearer ${token}` }),
        ...(page === 1 && cursor?.etag && { "if-none-match": cursor.etag }),
      },
    }).catch((error: unknown) => {
      throw new Error(`GitHub cannot be reached: ${describeNetworkError(error)}.`);
    });
    const header = (name: string): string => response.headers.get(name) ?? "";
    if (!response.ok) await response.body?.cancel();
    if (response.status === 304) return undefined;
    if (!response.ok) throw explain(response.status, header, repo);

    etag ??= header("etag") || undefined;
    const listed = validate(pageSchema, await response.json(), "GitHub's answer").workflow_runs;
    runs.push(...listed);
    const oldest = Date.parse(listed.at(-1)?.created_at ?? "");
    if (!cursor || !header("link").includes('rel="next"') || !(oldest >= cursor.updatedAt - LONGEST_RUN_MS))
      return { runs, etag };
  }
}

function explain(status: number, header: (name: string) => string, repo?: string): Error {
  if (status === 429 || (status === 403 && (header("retry-after") || header("x-ratelimit-remaining") === "0"))) {
    const waitMs = Number(header("retry-after")) * SECOND || Number(header("x-ratelimit-reset")) * SECOND - Date.now();
    return new SourceError(
      "GitHub's rate limit is used up. Polling resumes by itself; a token raises the limit.",
      Math.min(waitMs > 0 ? waitMs : MINUTE, HOUR) + SECOND,
    );
  }
  if (status >= 500) return new Error(`GitHub answered ${status}.`);
  return new SourceError(
    `GitHub answered ${status} for ${repo}. Check the name, and that "tokenEnv" names a token that can read its Actions.`,
    5 * MINUTE,
  );
}
