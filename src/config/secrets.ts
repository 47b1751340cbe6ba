import { parse } from "dotenv";
import { readText } from "../base/files.ts";
import type { Home } from "./home.ts";

/** The variables in the home's `.env`. */
export function readSecrets(home: Home): Record<string, string> {
  return parse(readText(home.secrets) ?? "");
}
