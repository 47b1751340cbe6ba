import { spawn } from "node:child_process";
import { renderUnicodeCompact } from "uqr";
import { Refusal } from "../base/errors.ts";
import { findHome, type Home } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { OWNER } from "../sources/web/source.ts";
import { callHub, withHub } from "./client.ts";
import { isInteractive, type JsonOption, print, report, table } from "./output.ts";
import { checkNameIsFree, saveSource } from "./source.ts";

const NO_CLAUDE = [
  "",
  "No session is listening and no project is listed, so messages will wait. In your project's folder, run one of:",
  "  switchboard project add   the hub starts Claude Code there when a message comes",
  "  switchboard run           start Claude Code yourself, in this terminal",
];

export async function open(options: JsonOption & { open: boolean }): Promise<void> {
  const links = await makeLinks(findHome());
  const { sessions, projects } = await callHub("status", {});
  const hasClaude = sessions.some(({ listening }) => listening) || projects.length > 0;
  report(options, links, ({ url, phoneUrl }) => [
    "This link signs one browser in, within 10 minutes:",
    `  ${url}`,
    ...(phoneUrl ? ["", "And this one a phone:", renderUnicodeCompact(phoneUrl), `  ${phoneUrl}`] : []),
    ...(hasClaude ? [] : NO_CLAUDE),
  ]);
  if (options.open && !options.json) openInBrowser(links.url);
}

/** Turns the web chat on. Its owner is admitted as an approver if they have no account, and otherwise left as they are. */
export async function makeLinks(home: Home): Promise<{ url: string; phoneUrl?: string }> {
  const { sources, http } = loadConfig(home).config;
  const source = Object.keys(sources).find((name) => sources[name]?.type === "web");
  if (!source) {
    checkNameIsFree(home, "web");
    saveSource(home, "web", { type: "web" });
  }
  return withHub(async (hub) => {
    await hub.call("reload", {});
    const { url, fault } = (await hub.call("status", {})).http;
    if (!url) throw new Refusal("unavailable", fault ?? "The HTTP port is not open. See: switchboard status");
    const name = source ?? "web";
    const { people, policies } = await hub.call("listAccess", {});
    if (policies.some((each) => each.source === name && each.policy === "disabled"))
      throw new Refusal("forbidden", `The web chat is disabled. Run: switchboard access policy ${name} allowlist`);
    if (!people.some((each) => each.source === name && each.id === OWNER))
      await hub.call("allow", { source: name, id: OWNER, role: "approver" });
    const link = async (origin: string): Promise<string> =>
      `${origin}/console/login?code=${await hub.call("newSignInCode", {})}`;
    const [publicHost] = http.publicHosts;
    // An address with a name is a proxy or tunnel, with TLS. A bare IP address is this listener.
    const publicOrigin = /^[\d.]+$|^\[/.test(publicHost ?? "")
      ? `http://${publicHost}:${new URL(url).port}`
      : `https://${publicHost}`;
    return { url: await link(url), phoneUrl: publicHost && (await link(publicOrigin)) };
  }, home);
}

export function openInBrowser(url: string): void {
  if (!isInteractive()) return;
  const opener = process.platform === "darwin" ? "open" : process.platform === "win32" ? "explorer" : "xdg-open";
  // With no opener, the link is on the screen.
  spawn(opener, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}

export async function list(options: JsonOption): Promise<void> {
  report(options, await callHub("listSignIns", {}), (signIns) =>
    signIns.length > 0
      ? table(signIns.map(({ id, at, browser }) => [id, new Date(at).toJSON(), browser]))
      : ["No browser is signed in."],
  );
}

export async function revoke(id: string): Promise<void> {
  await callHub("revokeSignIn", { id });
  print(id === "all" ? "Every browser is signed out." : `${id} is signed out.`);
}
