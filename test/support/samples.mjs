import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

/** Other projects' public fixtures, in a folder for each service. They stay outside this repository. */
export const SAMPLES = resolve(process.env.SWITCHBOARD_SAMPLES ?? "../shared/payloads");
export const hasSamples = existsSync(SAMPLES);

export const sample = (path) => readFileSync(join(SAMPLES, path));

const MISREAD = join(SAMPLES, "../misread");
export const hasMisread = existsSync(MISREAD);
export const misread = (name) => JSON.parse(readFileSync(join(MISREAD, `${name}.json`), "utf8"));

/** Leaves out the folders that hold more than webhooks, such as the API answers in `gitea-1.25`. */
export function webhookSamples() {
  return readdirSync(SAMPLES, { recursive: true })
    .filter((path) => path.endsWith(".json") && !/^(?:imessage|gitea-)/.test(path))
    .map((path) => {
      const [type, file] = path.split("/");
      return {
        path,
        type,
        event: /^git(hub|ea)|forgejo|sentry/.test(type) ? file.split(".")[0] : "",
        raw: sample(path),
      };
    });
}
