import type { KnownBlock } from "@slack/web-api";
import { fetchBytes } from "../../base/fetch.ts";
import { invalid, MIB, MINUTE } from "../../base/index.ts";
import { escapeHtml } from "../../text/formatter.ts";
import { Connection, neverGiveUp } from "../connection.ts";
import type { BotOptions } from "../manifest.ts";
import { type Button, defineSource, type Place } from "../source.ts";
import { explain, refusalOf, Slack } from "./api.ts";
import { SLACK_MRKDWN } from "./format.ts";
import { slackSocket } from "./socket.ts";

/** Slack takes an emoji's name. */
const EMOJI_NAMES: Record<string, string> = {
  "👀": "eyes",
  "👍": "+1",
  "👎": "-1",
  "✅": "white_check_mark",
  "❌": "x",
  "❤": "heart",
  "🎉": "tada",
  "🔥": "fire",
  "🤔": "thinking_face",
  "🙏": "pray",
  "👌": "ok_hand",
  "🚀": "rocket",
  "⚠": "warning",
  "💯": "100",
};

/** Nothing in the text is turned into a mention, and no address in it is fetched. */
const AS_GIVEN = { parse: "none", link_names: false } as const;
const NO_PREVIEWS = { unfurl_links: false, unfurl_media: false };

export default defineSource<BotOptions & { appTokenEnv?: string }>({
  create({ tokenEnv = "SLACK_BOT_TOKEN", appTokenEnv = "SLACK_APP_TOKEN", apiRoot }, context) {
    const token = context.secret(tokenEnv);
    const slack = new Slack(token, apiRoot);
    const connect = slackSocket(slack, context.secret(appTokenEnv), context);
    const { web } = slack;
    const inChannel = <Result>(place: Place, call: (channel: string) => Promise<Result>): Promise<Result> =>
      slack.channelOf(place).then(call).catch(explain);

    return {
      markup: SLACK_MRKDWN,
      // A message with buttons has its text in a section block, which takes no more than this.
      limits: { text: 3000, fileBytes: 100 * MIB },
      buttons: true,

      run: (signal) => Connection.keep("Slack", signal, connect).catch(explain).catch(neverGiveUp),

      personId(given) {
        if (/^[UW][A-Z\d]*\d[A-Z\d]*$/i.test(given) || /^[UW][A-Z]+$/.test(given)) return given.toUpperCase();
        // An app that posts with no member id, as an incoming webhook does, is known by its bot id.
        if (/^B[A-Z]*\d[A-Z\d]*$/.test(given)) return given;
        throw invalid(
          `${given} is not a Slack member id, such as U012AB3CD. Their profile's menu has "Copy member ID".`,
        );
      },

      send: ({ place, text, plain, replyTo, file, buttons, signal }) =>
        inChannel(place, async (channel) => {
          const client = slack.until(signal);
          const thread_ts = place.thread ?? (/^\d+\.\d+$/.test(replyTo ?? "") ? replyTo : undefined);
          if (file) {
            const upload = { channel_id: channel, file: file.path, filename: file.name };
            await client.filesUploadV2(thread_ts ? { ...upload, thread_ts } : upload);
            return undefined;
          }
          const safe = plain ? escapeHtml(text) : text;
          const blocks = buttons && withButtons(safe, buttons);
          const message = { ...AS_GIVEN, ...NO_PREVIEWS, channel, thread_ts, text: safe, blocks };
          return (await client.chat.postMessage(message)).ts;
        }),

      async edit(place, ts, text, plain) {
        const change = { ...AS_GIVEN, ts, text: plain ? escapeHtml(text) : text, blocks: [] };
        await inChannel(place, (channel) => web.chat.update({ ...change, channel }));
      },

      async react(place, timestamp, emoji) {
        const name = /^:?([\w+-]+):?$/.exec(emoji)?.[1] ?? EMOJI_NAMES[emoji.replaceAll("\ufe0f", "")];
        if (!name) throw invalid("On Slack, give this emoji by its name, such as :sparkles:.");
        const unlessRepeated = (error: unknown) => refusalOf(error) === "already_reacted" || Promise.reject(error);
        await inChannel(place, (channel) => web.reactions.add({ channel, timestamp, name }).catch(unlessRepeated));
      },

      async download({ id, mime }) {
        const url = (await web.files.info({ file: id }).catch(explain)).file?.url_private ?? "";
        // A file that is kept elsewhere has an address of its sender's choosing, which must not get our token.
        const isSlack =
          /^https:\/\/[\w.-]+\.slack\.com\//.test(url) || (apiRoot && url.startsWith(`${new URL(apiRoot).origin}/`));
        if (!isSlack) throw new Error("That file is not kept by Slack.");
        const bytes = await fetchBytes(url, MINUTE, { authorization: `Bearer ${token}` });
        const isLoginPage =
          !mime?.startsWith("text/") && /^<!doctype html/i.test(Buffer.from(bytes.subarray(0, 20)).toString());
        if (isLoginPage) throw new Error("Slack sent its login page. The app needs the files:read scope.");
        return bytes;
      },
    };
  },
});

function withButtons(text: string, buttons: Button[]): KnownBlock[] {
  const toButton = ({ label, data }: Button) =>
    ({ type: "button", text: { type: "plain_text", text: label }, action_id: data, value: data }) as const;
  return [
    // Verbatim, or Slack would turn a bare @channel into a ping.
    { type: "section", text: { type: "mrkdwn", text, verbatim: true } },
    { type: "actions", elements: buttons.map(toButton) },
  ];
}
