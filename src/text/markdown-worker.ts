import { parentPort } from "node:worker_threads";
import { parse } from "./parse.ts";

parentPort?.on("message", (text: string) => parentPort?.postMessage(JSON.stringify(parse(text))));
