import { expandPath, invalid } from "../../base/index.ts";
import type { Setup } from "../setup.ts";
import { ChatDb, DEFAULT_DB_PATH } from "./chat-db.ts";

export const setUp: Setup = async ({ name }) => {
  if (process.platform !== "darwin") throw invalid("iMessage works only on macOS.");
  const accounts = new ChatDb(expandPath(DEFAULT_DB_PATH))
    .ownAccounts()
    .map((account) => account.replace(/^[ep]:/i, ""));
  return {
    entry: { type: "imessage" },
    advice: () => [
      `Write to yourself in Messages${accounts.length > 0 ? `, at ${accounts.filter(Boolean).join(" or ")}` : ""}. For another address of yours, list it in the source's "owners".`,
      "At the first reply, macOS asks whether Messages may be controlled.",
      `To let someone else in: switchboard access allow ${name} +15551234567`,
    ],
  };
};
