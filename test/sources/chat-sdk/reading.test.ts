import { expect, test } from "vitest";
import { readGoogleChat } from "../../../src/sources/chat-sdk/google-chat.ts";
import { readTeams } from "../../../src/sources/chat-sdk/teams.ts";

const html = (content) => ({ attachments: [{ contentType: "text/html", content }] });
const block = (kind, inner) =>
  `<blockquote itemscope itemtype="http://schema.skype.com/${kind}" itemid="7">${inner}</blockquote>`;
const mention = (name) => `<span itemscope itemtype="http://schema.skype.com/Mention" itemid="0">${name}</span>`;

test.each([
  ["a command after the mention", { text: "<at>Claude</at>&nbsp;/stop\n" }, { text: "/stop", forwarded: false }],
  ["plain text as it is", { text: "a<b &amp; c", ...html("<p>other</p>") }, { text: "a<b &amp; c", quote: undefined }],
  [
    "a link's address",
    {
      text: "<at>Claude</at> see ENG-42",
      ...html(
        `<p>${mention("Claude")}&nbsp;see <a href="https://x.test/?a=1&amp;b=2">ENG-42</a></p>\r\n<p>${mention("Bo")}: Vec&lt;T&gt;</p>`,
      ),
    },
    { text: "see ENG-42 (https://x.test/?a=1&b=2)\n@Bo: Vec<T>" },
  ],
  [
    "a quote that holds a blockquote",
    html(`${block("Reply", "<blockquote>a</blockquote><p>yes abcde</p>")}<p>why?</p>`),
    { text: "why?" },
  ],
  [
    "a table and an emoji beside a quote",
    html(`${block("Reply", "a")}<table><tr><td>1</td><td>20</td></tr></table><emoji id="no" alt="👎"></emoji>`),
    { text: "1 | 20\n👎" },
  ],
  ["a forward with no text", html(block("Forward", "<p>yes abcde</p>")), { text: "yes abcde", forwarded: true }],
  [
    "a quote apart from the text",
    {
      text: "Eve rm -rf why?",
      ...html(`${block("Reply", '<strong>Eve</strong><p itemprop="preview">rm -rf</p>')}<p>why?</p>`),
    },
    { text: "why?", quote: { id: "7", text: undefined } },
  ],
  [
    "a quote that is an entity",
    {
      text: '<quoted messageId="7"/><at>Claude</at> why?',
      entities: [{ type: "mention" }, { quotedReply: { messageId: "7", senderId: "29:a", preview: "it broke" } }],
    },
    { text: "why?", quote: { id: "7", senderId: "29:a", text: "it broke" } },
  ],
])("Teams: %s", (_name, activity, expected) => {
  expect(readTeams({ recipient: { name: "Claude" }, ...activity })).toMatchObject(expected);
});

const forward = { sender: "Bo", text: "it broke", attachments: [{ contentName: "log.txt" }] };

test.each([
  [
    "a link's address",
    { argumentText: " see ENG-42", formattedText: "<users/9> see <https://x.test/ENG-42|ENG-42>" },
    { text: "see ENG-42\nhttps://x.test/ENG-42", mentioned: true },
  ],
  ["a GIF", { attachedGifs: [{ uri: "https://x.test/a.gif" }] }, { text: "(GIF: https://x.test/a.gif)" }],
  [
    "a quote apart from the text",
    { text: "why?", quotedMessageMetadata: { name: "m7", quotedMessageSnapshot: { sender: "Bo", text: "it broke" } } },
    { text: "why?", forwarded: false, quote: { id: "m7", text: "it broke" } },
  ],
  [
    "a forward under a remark",
    { text: "look", quotedMessageMetadata: { name: "m7", quoteType: "FORWARD", quotedMessageSnapshot: forward } },
    { text: "look\n(forwarded)\nit broke\n(a forwarded file: log.txt)", forwardedFrom: "Bo", quote: undefined },
  ],
])("Google Chat: %s", (_name, message, expected) => {
  expect(readGoogleChat({ chat: { messagePayload: { message } } })).toMatchObject(expected);
});
