import { decodeText, describeSize, invalid, tooLarge } from "../base/index.ts";
import { findHome } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { callHub } from "./client.ts";
import { type JsonOption, report } from "./output.ts";

export async function send(words: string[], options: JsonOption & { to?: string }): Promise<void> {
  const text = words.length > 0 && words.join() !== "-" ? words.join(" ") : await readInput();
  const sent = await callHub("send", { text, to: options.to });
  report(options, sent, ({ id, state, note }) => [`${id} ${state}`, note]);
}

async function readInput(): Promise<string> {
  if (process.stdin.isTTY)
    throw invalid('Give the message as an argument or pipe it in: switchboard send "build failed"');
  const { messageBytes } = loadConfig(findHome()).config.limits;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > messageBytes)
      throw tooLarge(`The input is over ${describeSize(messageBytes)}. Pipe it through tail, or send a file's path.`);
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks), "The input");
}
