import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { ToolCall, ToolResult } from "../agents/claude/events.ts";
import { expandPath, isInside } from "../base/index.ts";
import { type Bounds, mayReach, mayRead, mayWrite, opensClosed } from "./bounds.ts";
import { hostIn, pathIn, READERS, SHELLS } from "./screen.ts";

/** Something that confinement stopped, by the setting under `confine` that would allow it. No setting allows the rest. */
export interface Blocked {
  setting?: "domains" | "read" | "write";
  what: string;
}

/** What stopped this call. A hidden file looks missing from inside, so only this side can tell. */
export function findBlocked({ tool, input, result, isError }: ToolCall & ToolResult, bounds: Bounds): Blocked[] {
  const path = (setting: "read" | "write", what: string): Blocked[] => {
    if ((setting === "read" ? mayRead : mayWrite)(bounds, what)) return [];
    const isClosed = opensClosed([what], bounds.closed) !== undefined;
    const shown = isInside(bounds.userHome, what) ? join("~", relative(bounds.userHome, what)) : what;
    return [{ setting: isClosed ? undefined : setting, what: shown }];
  };
  const domain = (host: string): Blocked[] =>
    mayReach(bounds, host) || !mayReach({ ...bounds, domains: [host] }, host)
      ? [{ what: host }]
      : [{ setting: "domains", what: host }];

  if (tool === "WebFetch") return isError && !mayReach(bounds, hostIn(input)) ? domain(hostIn(input)) : [];
  if (!SHELLS.includes(tool)) {
    const given = isError ? pathIn(input) : undefined;
    return given ? path(READERS.includes(tool) ? "read" : "write", expandPath(given, bounds.folder)) : [];
  }
  const lines = result.slice(-20_000).split("\n");
  return lines.flatMap((line): Blocked[] => {
    const [, host] = /deny network-outbound ([\w.-]+):\d+/.exec(line) ?? [];
    if (host) return domain(host);
    const [named] = /(?<![\w:/.])\/[^\s:'"‘’`,)]+/.exec(line.replace(/^\S*sh: /, "")) ?? [];
    if (!named) return [];
    if (/Read-only file system/i.test(line)) return path("write", named);
    // In a command, ~ is the conversation's own home.
    const meant = isInside(bounds.home, named) ? join(bounds.userHome, relative(bounds.home, named)) : named;
    const isHidden = /No such file or directory|Operation not permitted/i.test(line) && existsSync(meant);
    return isHidden ? path("read", meant) : [];
  });
}

export function describeBlocked(project: string, { setting, what }: Blocked): string {
  if (!setting) return `The sandbox kept Claude from ${what}, which no setting allows.`;
  const verb = { domains: "reaching", read: "reading", write: "writing to" }[setting];
  return `The sandbox kept Claude from ${verb} ${what}. To allow it, add that to projects.${project}.confine.${setting}.`;
}
