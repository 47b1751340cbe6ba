import { isSigned } from "../../../forges/signature.ts";
import type { IncomingMessage } from "../../source.ts";
import type { WebhookOptions } from "../options.ts";
import type { Reading } from "../provider.ts";
import { all, paragraph, passage } from "../summary/wording.ts";

/** Whether something newly written asks for Claude. */
export function isMention({ post, prose = "" }: Reading, { mention }: WebhookOptions): boolean {
  return Boolean(mention && post?.isNew && contains(prose, mention));
}

/** Why a comment is not for Claude, whoever wrote it. */
export function whyIgnored({ post, prose = "" }: Reading, { mention }: WebhookOptions): string | undefined {
  if (!post?.isComment) return undefined;
  if (isSigned(prose)) return "Switchboard posted this comment itself.";
  return mention && !contains(prose, mention) ? `It does not mention ${mention}.` : undefined;
}

/** As a whole word, in any letter case, and outside quoted lines, which are someone else's words. */
function contains(prose: string, mention: string): boolean {
  const literal = mention.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`(?<![\\w-])${literal}(?![\\w-])`, "i").test(prose.replace(/^ {0,3}>.*$/gm, ""));
}

/** A mention as a chat message in its issue or pull request. Undefined where no answer can be posted. */
export function asMessage({ post, lines, prose = "", link = "", ...reading }: Reading): IncomingMessage | undefined {
  if (!post?.thread) return undefined;
  const { id, isPublic, description } = post.thread;
  return {
    id: post.id,
    sender: post.author,
    group: id,
    mentioned: true,
    text: paragraph(...lines, prose, link, all`\nIts description:\n${passage(description)}`),
    repository: reading.repository || undefined,
    branch: reading.branch || undefined,
    code: reading.code,
    meta: { event: reading.kind, visibility: isPublic ? "public: anyone can read your reply" : "private" },
  };
}
