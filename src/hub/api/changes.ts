import * as z from "zod";
import { method } from "../../link/peer.ts";
import type { Principal } from "../access/index.ts";
import { type Change, isPublished } from "../changes/change-table.ts";
import type { Hub } from "../hub.ts";
import { summaryOf } from "../runs/change-line.ts";

export interface ChangeListing extends Pick<Change, "id" | "project" | "state" | "base"> {
  files: string[];
  added: number;
  removed: number;
  /** The chat that it was made for, or else the pull request or the source. */
  chat?: string;
  about?: string;
  updatedAt: string;
  /** Once it has been proposed. */
  title?: string;
  /** Once it has been published. */
  branch?: string;
  url?: string;
}

const byId = z.object({ id: z.int() });
const actParams = byId.extend({
  action: z.enum(["apply", "undo", "discard", "restore", "publish"]),
  title: z.string().trim().min(1).optional(),
});

/** What conversations have made, and what the owner does with it. */
export function changeMethods(hub: Hub) {
  const { changes, publishing } = hub;
  const list = (change: Change): ChangeListing => listingOf(hub, change);
  const act = ({ id, action, title }: z.output<typeof actParams>, by: Principal): Promise<string> => {
    if (action === "publish") return publishing.publishAsOwner(id, by, title);
    return action === "apply" ? changes.apply(id, by) : changes.takeBack(id, action, by);
  };
  return {
    listChanges: method(z.object({ limit: z.int().min(1).max(100_000) }), ({ limit }) =>
      changes.table.select("order by updated_at desc, id desc limit ?", limit).map(list),
    ),
    /** Resolves with the path of a file, since a patch may be large and need not be text. */
    writePatch: method(byId, ({ id }) => changes.writePatch(id)),
    actOnChange: method(actParams, async (params, by: Principal) => {
      const text = await act(params, by);
      return { ...list(changes.find(params.id)), text };
    }),
  };
}

export function listingOf({ conversations }: Hub, change: Change): ChangeListing {
  const { id, project, state, base, proposal } = change;
  const { branch, url } = (isPublished(change) && proposal?.destination) || {};
  const { added, removed } = summaryOf(change);
  const { chat } = conversations.get(change.conversation) ?? {};
  const files = change.files.map(({ path }) => path);
  const updatedAt = new Date(change.updatedAt).toJSON();
  const [about, title] = [conversations.about(change.conversation), proposal?.title];
  return { id, project, state, files, added, removed, base, chat, about, title, branch, url, updatedAt };
}
