import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { createChannel } from "switchboard-channel";

const { PORT = 8790, TOKEN = crypto.randomUUID() } = process.env;
const channel = createChannel({
  name: "webhook",
  instructions: "Alerts arrive as <channel> tags. Nobody reads replies.",
});

createServer(async (request, response) => {
  if (request.headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(403).end();
  await channel.push(await text(request), { path: request.url });
  response.end("pushed\n");
}).listen(Number(PORT), "127.0.0.1");

await channel.start();
