import { DAY } from "../../../base/index.ts";
import type { Provider } from "../provider.ts";
import { linearSignature } from "../request/verify.ts";
import { all, commas, dotted, words } from "../summary/fields.ts";
import { outline } from "../summary/outline.ts";

export const linear: Provider = {
  verify: linearSignature,
  proof: "the Linear-Signature header and a webhookTimestamp from the last minute",
  idHeaders: ["linear-delivery"],
  replayMs: DAY,
  read(body) {
    const data = body.at("issueData", "data");
    const [type, action] = [body.text("type") || "unknown", body.text("action")];
    const key = data.text("identifier", "issue.identifier") || all`${data.text("team.key")}-${data.text("number")}`;
    const told = ["id", "type", "action", "title", "name", "body", "description", "issue", "user", "actor"];
    const rest = ["Issue", "Comment"].includes(type) ? undefined : outline(data.keys().length > 0 ? data : body, told);
    return {
      kind: dotted(type, action),
      subject: data.text("issueId", "id"),
      lines: [
        words(
          "Linear",
          type,
          action.replace(/^(?:create|update|remove)$/, "$&d"),
          all`by ${body.text("actor.name", "data.user.name")}`,
          data.has("issue") ? "on" : "",
          key,
          all`"${data.text("title", "issue.title", "name")}"`,
        ),
        commas([
          data.text("state.name"),
          data.text("priorityLabel"),
          all`assigned to ${data.text("assignee.name")}`,
          all`changed ${commas(body.at("updatedFrom").keys())}`,
          all`id ${data.text("issueId", "id")}`,
        ]),
        ...(rest?.lines ?? []),
      ],
      prose: data.whole("body", "description"),
      link: body.link("url", "data.url") || rest?.link,
    };
  },
};
