import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { builtFile, SECOND, serially, within } from "../base/index.ts";

const IDLE_MS = SECOND;
const DEADLINE_MS = 10 * SECOND;
const resourceLimits = { maxOldGenerationSizeMb: 48, maxYoungGenerationSizeMb: 8 };

const inTurn = serially();
let worker: Worker | undefined;
let idleTimer: NodeJS.Timeout | undefined;

/**
 * Resolves with the text's tree as JSON. Rejects if the parser refuses the text, or runs out of time or memory.
 * Texts take turns on one thread, so the memory limit holds for all of them together.
 */
export function parseInThread(text: string): Promise<string> {
  return inTurn(async () => {
    clearTimeout(idleTimer);
    // The error listener also covers a thread that fails while idle, which would otherwise end the process.
    worker ??= new Worker(builtFile("markdown-worker.js"), { resourceLimits, execArgv: [] }).on("error", endThread);
    worker.postMessage(text);
    try {
      const [json] = await within(DEADLINE_MS, once(worker, "message"));
      worker?.unref();
      idleTimer = setTimeout(endThread, IDLE_MS).unref();
      return json as string;
    } catch (error) {
      await endThread();
      throw error;
    }
  });
}

async function endThread(): Promise<void> {
  const ending = worker;
  worker = undefined;
  await ending?.terminate();
}
