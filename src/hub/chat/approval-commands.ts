import { count } from "../../base/index.ts";
import { mayReach, parseChatId } from "../access/index.ts";
import type { Approvals } from "../approvals/approvals.ts";
import { isNamed, type StoredGrant } from "../approvals/grants.ts";
import { summarize } from "../approvals/prompt-text.ts";
import type { Command } from "./commands.ts";

/** The commands about permission prompts. */
export function approvalCommands({ prompts, grants }: Approvals): Record<string, Command> {
  return {
    prompts: {
      help: "/prompts: the open permission prompts, and remembered approvals",
      forApprovers: true,
      run(_tx, { chat, only }) {
        const { source, place } = parseChatId(chat);
        if (place.kind === "group") return "Others here may not see prompts, so ask me in a direct chat.";
        const open = prompts.openFor({ source, id: place.id }).map((prompt) => summarize(prompts.view(prompt)));
        const remembered = grants.current().filter(({ sessionName }) => mayReach(only, sessionName));
        return [
          ...(open.length > 0 ? open : ["No prompt is open."]),
          ...(remembered.length > 0 ? ["Remembered approvals:"] : []),
          ...remembered.map((grant) => grants.describe(grant)),
        ].join("\n");
      },
    },
    forget: {
      help: "/forget [NUMBER]: drop all remembered approvals, or one",
      takes: "argument",
      forApprovers: true,
      run(tx, { who, only }, name) {
        const isMeant = (grant: StoredGrant): boolean =>
          mayReach(only, grant.sessionName) && isNamed(grant, name || undefined);
        return `Forgot ${count(grants.forget(tx, who, isMeant), "remembered approval")}.`;
      },
    },
  };
}
