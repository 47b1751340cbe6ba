import MarkdownIt from "markdown-it";
import { joinLines } from "../../../base/index.ts";
import { isSigned } from "../../../forges/signature.ts";
import type { IncomingMessage } from "../../source.ts";
import type { WebhookOptions } from "../manifest.ts";
import type { Reading, ReadOptions } from "../provider.ts";
import { all, passage } from "../summary/fields.ts";

const markdown = new MarkdownIt({ html: true });

/** Whether something newly written is for Claude to answer. */
export function isAddressed({ post, prose = "", isOwnRequest }: Reading, options: ReadOptions): boolean {
  const { mention, isReviewAddressed, replyTokenEnv } = options;
  if (!post?.isNew || !prose.trim()) return false;
  if ((post.line || post.verdict) && (isOwnRequest || isReviewAddressed)) return true;
  return mention
    ? addresses(prose, mention)
    : Boolean(replyTokenEnv && (post.line || (post.isComment && isOwnRequest)));
}

/** Why it is not for Claude, whoever wrote it. */
export function whyIgnored(reading: Reading, options: WebhookOptions, addressed: boolean): string | undefined {
  const { post, prose = "" } = reading;
  const { mention, replyTokenEnv } = options;
  if (post?.isNew && !post.isComment && isSigned(prose)) return "Switchboard opened this itself.";
  if (!post?.isComment) return undefined;
  if (isSigned(prose)) return "Switchboard posted this comment itself.";
  // Each comment on a line makes one, and so does our answer to it.
  if (replyTokenEnv && post.verdict === "commented" && !prose.trim()) return "This review has no words of its own.";
  return mention && !addressed && !addresses(prose, mention) ? `It does not mention ${mention}.` : undefined;
}

/** As a whole word, in any letter case, and outside code, HTML comments and quoted lines, which are someone else's words. */
function addresses(prose: string, mention: string): boolean {
  const word = new RegExp(`(?<![\\w-])${mention.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(?![\\w-])`, "i");
  if (!word.test(prose)) return false;
  const html = markdown.render(prose.replace(/^ {0,3}>.*$/gm, ""));
  const shown = html.replace(/<!--.*?(?:-->|$)|<(code|pre|blockquote)\b.*?(?:<\/\1>|$)|<[^<>]*>/gis, " ");
  return word.test(markdown.utils.unescapeAll(shown));
}

/** As a chat message in its issue or pull request. Undefined where no answer can be posted. */
export function asMessage({ post, lines, prose = "", link = "", ...reading }: Reading): IncomingMessage | undefined {
  if (!post?.thread) return undefined;
  const { id, isPublic, description } = post.thread;
  return {
    id: post.id,
    sender: post.author,
    group: id,
    thread: post.line?.thread || undefined,
    mentioned: true,
    text: joinLines([...lines, prose, link, all`\nIts description:\n${passage(description)}`]),
    repository: reading.repository || undefined,
    branch: reading.branch || undefined,
    code: reading.code,
    meta: { event: reading.kind, visibility: isPublic ? "public: anyone can read your reply" : "private" },
  };
}
