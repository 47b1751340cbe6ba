import { parse } from "dotenv";
import { invalid } from "../base/errors.ts";
import { readText, writeText } from "../base/files.ts";
import type { Home } from "./home.ts";

/** The variables in the home's `.env`. */
export function readSecrets(home: Home): Record<string, string> {
  return parse(readText(home.secrets) ?? "");
}

/** Appends, since the last line for a variable wins. Whatever else the file holds stays as it is. */
export function addSecrets(home: Home, secrets: Record<string, string>): void {
  const lines = Object.entries(secrets).map(([variable, value]) => {
    const line = ["", "'", "`"]
      .map((quote) => `${variable}=${quote}${value}${quote}`)
      .find((each) => parse(each)[variable] === value);
    if (!line) throw invalid(`The value for ${variable} cannot be written to .env. Set it in the environment.`);
    return `${line}\n`;
  });
  if (lines.length > 0)
    writeText(home.secrets, (readText(home.secrets) ?? "").replace(/[^\n]$/, "$&\n") + lines.join(""));
}
