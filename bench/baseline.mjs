// The least that a channel can do: each POST becomes a notification, with no storage and no authentication.
import { createServer } from "node:http";

createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const params = { content: Buffer.concat(chunks).toString(), meta: { path: request.url, method: request.method } };
    process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method: "notifications/claude/channel", params })}\n`);
    response.end("ok\n");
  });
}).listen(0, "127.0.0.1", function () {
  console.error(this.address().port);
});
