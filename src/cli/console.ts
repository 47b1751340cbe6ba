import { spawn } from "node:child_process";
import { renderUnicodeCompact } from "uqr";
import { forbidden, unavailable } from "../base/index.ts";
import { findHome } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { publicOrigin } from "../config/schema.ts";
import { nameBrowser } from "../hub/access/sign-ins.ts";
import { callHub } from "./client.ts";
import { isInteractive, type JsonOption, listing, print, report } from "./output.ts";
import { checkNameIsFree, saveSource } from "./source.ts";

const NO_CLAUDE = [
  "",
  "No session is listening and no project is listed, so messages will wait. In your project's folder, run one of:",
  "  switchboard project add   the hub starts Claude Code there when a message comes",
  "  switchboard run           start Claude Code yourself, in this terminal",
];

export async function open(options: JsonOption & { open: boolean; person?: string }): Promise<void> {
  const links = await makeLinks(options.person);
  const { sessions, projects } = await callHub("status", {});
  const hasClaude = sessions.some(({ listening }) => listening) || projects.length > 0;
  report(options, links, ({ url, phoneUrl }) => [
    `This link signs one browser in${options.person ? ` as ${options.person}` : ""}, within 10 minutes:`,
    `  ${url}`,
    ...(phoneUrl ? ["", "And this one a phone:", renderUnicodeCompact(phoneUrl), `  ${phoneUrl}`] : []),
    ...(hasClaude ? [] : NO_CLAUDE),
  ]);
  if (options.open && !options.json && !options.person) openInBrowser(links.url);
}

/** Turns the web chat on. With no person, the links are the owner's. */
export async function makeLinks(person?: string): Promise<{ url: string; phoneUrl?: string }> {
  const home = findHome();
  const { sources, http } = loadConfig(home).config;
  const source = Object.keys(sources).find((name) => sources[name]?.type === "web");
  if (!source) {
    checkNameIsFree(home, "web");
    saveSource(home, "web", { entry: { type: "web" } });
  }
  await callHub("reload", {});
  const { url, fault } = (await callHub("status", {})).http;
  if (!url) throw unavailable(fault ?? "The HTTP port is not open. See: switchboard status");
  const name = source ?? "web";
  const { policies } = await callHub("listAccess", {});
  if (policies.some((each) => each.source === name && each.policy === "disabled"))
    throw forbidden(`The web chat is disabled. Run: switchboard access policy ${name} allowlist`);
  const link = async (origin: string): Promise<string> =>
    `${origin}/console/login?code=${await callHub("newSignInCode", { person })}`;
  const shared = publicOrigin(http.publicHosts, url);
  return { url: await link(url), phoneUrl: shared && (await link(shared)) };
}

export function openInBrowser(url: string, env = process.env): void {
  if (!isInteractive()) return;
  const opener = process.platform === "darwin" ? "open" : process.platform === "win32" ? "explorer" : "xdg-open";
  // With no opener, the link is on the screen.
  const child = spawn(opener, [url], { env, stdio: "ignore", detached: true });
  child.on("error", () => {}).unref();
}

export async function list(options: JsonOption): Promise<void> {
  const signIns = await callHub("listSignIns", {});
  const rows = signIns.map((each) => [each.id, each.account, new Date(each.at).toJSON(), nameBrowser(each.browser)]);
  report(options, signIns, () => listing(rows, "No browser is signed in."));
}

export async function revoke(id: string): Promise<void> {
  await callHub("revokeSignIn", { id });
  print(id === "all" ? "Every browser is signed out." : `${id} is signed out.`);
}
