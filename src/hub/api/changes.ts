import * as z from "zod";
import { method } from "../../link/peer.ts";
import type { Principal } from "../access/principal.ts";
import type { Change, ChangeState } from "../changes/change-table.ts";
import type { Hub } from "../hub.ts";
import { summaryOf } from "../runs/change-line.ts";

export interface ChangeListing {
  id: number;
  project: string;
  state: ChangeState;
  files: string[];
  added: number;
  removed: number;
  /** The commit that it began at. */
  base: string;
  /** The chat that it was made for. */
  chat?: string;
  updatedAt: string;
  /** Once it has been proposed. */
  title?: string;
  /** Once it has been published. */
  branch?: string;
  url?: string;
}

const byId = z.object({ id: z.int() });

/** What conversations have made, and what the owner does with it. */
export function changeMethods({
  changes,
  conversations,
  publishing,
}: Pick<Hub, "changes" | "conversations" | "publishing">) {
  const list = (change: Change): ChangeListing => listingOf({ conversations }, change);
  return {
    listChanges: method(z.object({ limit: z.int().min(1).max(100_000) }), ({ limit }) =>
      changes.table.select("order by updated_at desc, id desc limit ?", limit).map(list),
    ),
    /** Resolves with the path of a file, since a patch may be large and need not be text. */
    writePatch: method(byId, ({ id }) => changes.writePatch(id)),
    actOnChange: method(
      byId.extend({
        action: z.enum(["apply", "undo", "discard", "restore", "publish"]),
        title: z.string().trim().min(1).optional(),
      }),
      async ({ id, action, title }, by: Principal) => {
        const text = await (action === "publish"
          ? publishing.publishAsOwner(id, by, title)
          : action === "apply"
            ? changes.apply(id, by)
            : changes.takeBack(id, action, by));
        return { ...list(changes.find(id)), text };
      },
    ),
  };
}

export function listingOf({ conversations }: Pick<Hub, "conversations">, change: Change): ChangeListing {
  const { id, project, state, files, base, conversation, updatedAt, proposal } = change;
  const { branch, url } = (["published", "merged", "closed"].includes(state) && proposal?.destination) || {};
  const { added, removed } = summaryOf(change);
  const { chat } = conversations.get(conversation) ?? {};
  return {
    id,
    project,
    state,
    files: files.map(({ path }) => path),
    added,
    removed,
    base,
    chat,
    title: proposal?.title,
    branch,
    url,
    updatedAt: new Date(updatedAt).toJSON(),
  };
}
