import { type Formatter, MARKDOWN, PLAIN } from "../text/formatter.ts";
import { SLACK_MRKDWN } from "./slack/format.ts";
import type { Markup } from "./source.ts";
import { TELEGRAM_HTML } from "./telegram/format.ts";

/** The names that sources may give as their `markup`. A new platform gives its own formatter, and needs none. */
const NAMED = { plain: PLAIN, markdown: MARKDOWN, telegram: TELEGRAM_HTML, slack: SLACK_MRKDWN };

export const formatterOf = (markup: Markup = "plain"): Formatter =>
  typeof markup === "string" ? NAMED[markup] : markup;
