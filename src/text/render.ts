import type { Markup } from "./passage.ts";
import type { Mark, Run } from "./runs.ts";

interface Dialect {
  escape(text: string, inCode: boolean): string;
  wrap(mark: Mark, inner: string): string;
}

export const escapeHtml = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Chat Markdown has no longer fence to fall back on, so backticks in code are parted by a zero-width space. */
const partFences = (text: string): string => text.replace(/``(?=`)/g, "`\u200b`\u200b");

/** A delimiter works only when it touches the text. */
function surround(delimiter: string, inner: string): string {
  const core = inner.trim();
  return core ? inner.replace(core, () => delimiter + core + delimiter) : inner;
}

const quoteLines = (inner: string): string => `> ${inner.replaceAll("\n", "\n> ")}`;

const DIALECTS: Record<Markup, Dialect> = {
  plain: {
    escape: (text) => text,
    wrap: ({ type, detail }, inner) =>
      type === "link" ? `${inner} (${detail})` : type === "quote" ? quoteLines(inner) : inner,
  },
  telegram: {
    escape: escapeHtml,
    wrap({ type, detail = "" }, inner) {
      if (type === "link") return `<a href="${escapeHtml(detail).replaceAll('"', "&quot;")}">${inner}</a>`;
      if (type === "block")
        return detail ? `<pre><code class="language-${detail}">${inner}</code></pre>` : `<pre>${inner}</pre>`;
      const tag = { bold: "b", italic: "i", strike: "s", code: "code", quote: "blockquote" }[type];
      return `<${tag}>${inner}</${tag}>`;
    },
  },
  markdown: {
    // An address is left alone, as a backslash would become part of it.
    escape: (text, inCode) =>
      inCode
        ? partFences(text)
        : text.replace(/https?:\/\/[^\s`<>[\]|]+|([\\`*_~|[\]<]|^[#>-])/gm, (match, special) =>
            special ? `\\${match}` : match,
          ),
    wrap({ type, detail = "" }, inner) {
      if (type === "link") return `[${inner}](${detail.replaceAll("(", "%28").replaceAll(")", "%29")})`;
      if (type === "block") return `\`\`\`${detail}\n${inner}\n\`\`\``;
      if (type === "code") return inner.includes("`") ? `\`\` ${inner} \`\`` : `\`${inner}\``;
      return type === "quote" ? quoteLines(inner) : surround({ bold: "**", italic: "*", strike: "~~" }[type], inner);
    },
  },
  slack: {
    escape: (text) => escapeHtml(partFences(text)),
    wrap({ type, detail = "" }, inner) {
      if (type === "link") return `<${escapeHtml(detail).replaceAll("|", "%7C")}|${inner}>`;
      if (type === "block") return `\`\`\`\n${inner}\n\`\`\``;
      return type === "quote"
        ? quoteLines(inner)
        : surround({ bold: "*", italic: "_", strike: "~", code: "`" }[type], inner);
    },
  },
};

export function render(runs: readonly Run[], markup: Markup, depth = 0): string {
  const dialect = DIALECTS[markup];
  const groups: { mark?: Mark; runs: Run[] }[] = [];
  for (const run of runs) {
    const last = groups.at(-1);
    if (last && last.mark === run.marks[depth]) last.runs.push(run);
    else groups.push({ mark: run.marks[depth], runs: [run] });
  }
  return groups
    .map(({ mark, runs: group }) => {
      if (mark) return dialect.wrap(mark, render(group, markup, depth + 1));
      const inCode = group[0]?.marks.some(({ type }) => type === "code" || type === "block") ?? false;
      return dialect.escape(group.map(({ text }) => text).join(""), inCode);
    })
    .join("");
}
