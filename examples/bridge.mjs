import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createChannel, defineTool } from "switchboard-channel";
import * as z from "zod";

const { PORT = 8791, OWNER_TOKEN = crypto.randomUUID(), GUEST_TOKEN = crypto.randomUUID() } = process.env;
const people = new Map([
  [`Bearer ${OWNER_TOKEN}`, "owner"],
  [`Bearer ${GUEST_TOKEN}`, "guest"],
]);
/** @type {Record<string, string[]>} */
const unread = { owner: [], guest: [] };

const reply = defineTool({
  description: "Answer a sender.",
  input: z.object({ user: z.enum(["owner", "guest"]), text: z.string() }),
  run: ({ user, text }) => `queued (${unread[user]?.push(text)} unread)`,
});

const channel = createChannel({
  name: "bridge",
  instructions: "Messages arrive as <channel user=...> tags. Senders see only what you send with the reply tool.",
  tools: { reply },
  relay: {
    isApprover: (user) => user === "owner",
    onRequest: ({ requestId, toolName, preview }) =>
      void unread.owner?.push(`${toolName} ${preview}: yes ${requestId}?`),
  },
});

// POST sends a message or a verdict. GET reads replies and prompts.
createServer(async (request, response) => {
  const user = people.get(request.headers.authorization ?? "");
  if (!user) return response.writeHead(403).end();
  if (request.method === "GET") return response.end(unread[user]?.splice(0).join("\n"));
  const message = await text(request);
  const outcome = await channel.answer(user, message);
  if (outcome === "chat") await channel.push(message, { user });
  response.end(outcome);
}).listen(Number(PORT), "127.0.0.1");

await channel.start();
