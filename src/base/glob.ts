/** Whether `text` matches, in any letter case. Only `*` is special, so `dependabot[bot]` means just that. */
export function matchesGlob(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.toLowerCase().split("*");
  const subject = text.toLowerCase();
  const last = rest.pop();
  if (last === undefined) return subject === first;
  if (!subject.startsWith(first)) return false;
  let at = first.length;
  for (const part of rest) {
    const found = subject.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return subject.length - at >= last.length && subject.endsWith(last);
}

/** A kind such as `issues.opened` matches itself, `issues`, and globs over either. */
export function matchesKind(patterns: readonly string[], kind: string): boolean {
  return patterns.some((pattern) => matchesGlob(pattern, kind) || matchesGlob(`${pattern}.*`, kind));
}

/** Names of sessions, projects and sources match in any letter case. */
export const sameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
