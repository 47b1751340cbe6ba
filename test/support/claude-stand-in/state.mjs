// The first argument is a folder for conversations and logs. Its settings.json names the model's address, and any fault.
import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const folder = process.argv[2];
export const args = process.argv.slice(3);
export const flag = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
export const settings = () => JSON.parse(readFileSync(join(folder, "settings.json"), "utf8"));
export const log = (name, entry) => appendFileSync(join(folder, name), `${JSON.stringify(entry)}\n`);
export const allowRules = JSON.parse(flag("--settings") ?? "{}").permissions?.allow ?? [];

export const sessionId = flag("--resume") ?? flag("--session-id");
const path = join(folder, `${sessionId}.json`);
export const wasStored = existsSync(path);
export const conversation = wasStored ? JSON.parse(readFileSync(path, "utf8")) : { messages: [], cost: 0 };
/** It is stored only when the process exits. */
export const spending = {
  usd: conversation.cost,
  limit: conversation.cost + Number(flag("--max-budget-usd") ?? Infinity),
};

export function remember(role, content) {
  conversation.messages.push({ role, content });
  conversation.pid = process.pid;
  store();
}

export function store() {
  writeFileSync(`${path}.next`, JSON.stringify(conversation));
  renameSync(`${path}.next`, path);
}
