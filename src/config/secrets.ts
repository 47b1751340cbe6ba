import { parse } from "dotenv";
import { attempt, invalid, readText, writeText } from "../base/index.ts";
import type { Home } from "./home.ts";

/** The variables in the home's `.env`. */
export const readSecrets = (home: Home): Record<string, string> => parse(readText(home.secrets) ?? "");

/** Appends, since the last line for a variable wins. Whatever else the file holds stays as it is. */
export function addSecrets(home: Home, secrets: Record<string, string>): void {
  const lines = Object.entries(secrets).map(([variable, value]) => {
    const spellings = ["", "'", "`"].map((quote) => `${variable}=${quote}${value}${quote}`);
    const line = spellings.find((each) => parse(each)[variable] === value);
    if (!line) throw invalid(`The value for ${variable} cannot be written to .env. Set it in the environment.`);
    return `${line}\n`;
  });
  if (lines.length > 0)
    writeText(home.secrets, (readText(home.secrets) ?? "").replace(/[^\n]$/, "$&\n") + lines.join(""));
}

/** The proxy settings in the home's .env that `env` lacks. Programs read these names in either letter case. */
export function proxyVariables(home: Home, env: NodeJS.ProcessEnv): Record<string, string> {
  // The hub shows an unreadable .env as a fault once it runs.
  const file = attempt(() => readSecrets(home)) ?? {};
  return Object.fromEntries(
    ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"].flatMap((name) => {
      const spellings = [name, name.toLowerCase()];
      const value = spellings.map((each) => file[each]).find(Boolean);
      return value && !spellings.some((each) => env[each]) ? spellings.map((each) => [each, value]) : [];
    }),
  );
}
