import * as z from "zod";
import { forbidden, MIB, maskTokens, notFound } from "../../../base/index.ts";
import { isWithin, mayReach } from "../../../hub/access/index.ts";
import { changeMethods, listingOf } from "../../../hub/api/changes.ts";
import { CHANGE_STATES, type Change } from "../../../hub/changes/change-table.ts";
import { visiblePatch } from "../../../hub/changes/diff-message.ts";
import type { Hub } from "../../../hub/hub.ts";
import { describeDestination } from "../../../hub/publishing/destination.ts";
import { pointedOut } from "../../../hub/publishing/inspect.ts";
import { takeBack } from "../../../hub/workspaces/take-back.ts";
import { checkOf } from "../../../hub/workspaces/workspace-table.ts";
import { method } from "../../../link/peer.ts";
import { revealExceptEmoji } from "../../../protocol/permission.ts";
import { type Browser, chatOf, mayJoin, requireRole } from "../browser.ts";

/** Those that wait for a person come first. */
const WAITING_FIRST = "state = 'proposed' desc, state = 'open' desc, updated_at desc";

const byId = z.object({ id: z.int() });
const tree = z.string().regex(/^[\da-f]{40,64}$/);
const diffParams = byId.extend({ tree, since: tree.optional(), path: z.string() });

/** What the Changes view asks. An approver sees those of their projects, and a member those of their own conversations. */
export function changeViewMethods(hub: Hub) {
  const { settings, changes, conversations, projects, workspaces, runs, prompts, publishing } = hub;
  const { actOnChange } = changeMethods(hub);
  const maySee = ({ account }: Browser, { project, conversation }: Change): boolean => {
    const { joinedBy = "", chat = joinedBy } = conversations.get(conversation) ?? {};
    return mayReach(account.sessions, project) && (account.role === "approver" || isWithin(chat, chatOf(account)));
  };
  const find = (id: number, by: Browser): Change => {
    const change = changes.find(id);
    if (!maySee(by, change)) throw forbidden(`Change ${id} is not yours.`);
    return change;
  };
  const list = (change: Change) => {
    const { chat: _, title, ...listing } = listingOf(hub, change);
    return { ...listing, title: title && revealExceptEmoji(title) };
  };

  return {
    listChanges: method(z.object({ state: z.enum(CHANGE_STATES).optional() }), ({ state }, by: Browser) =>
      changes.table
        .select(`where ?1 is null or state = ?1 order by ${WAITING_FIRST}`, state ?? null)
        .filter((change) => maySee(by, change))
        .map((change) => ({
          ...list(change),
          files: change.files.slice(0, 3).map(({ path }) => revealExceptEmoji(path)),
          fileCount: change.files.length,
        })),
    ),

    /** `since` is a `tree` that the reader has seen. With it, `files` are only those that have changed from that. */
    showChange: method(byId.extend({ since: tree.optional() }), async ({ id, since }, by: Browser) => {
      const change = find(id, by);
      const { conversation, tree, proposal, state } = change;
      const workspace = workspaces.table.get(conversation);
      const snapshots = workspace && workspaces.filesOf(workspace).snapshots;
      const newer = since && (await snapshots?.changedFiles(since, tree).catch(() => undefined));
      const proposed = ["open", "applied", "discarded"].includes(state) ? undefined : proposal;
      const check = checkOf(projects.named(change.project)?.settings.check, workspace, tree);
      const newest = changes.table.of(conversation)?.id;
      const prompt = proposal && prompts.table.find(proposal.key);
      return {
        ...list(change),
        tree,
        files: (newer || change.files).map((file) => ({ ...file, name: revealExceptEmoji(file.path) })),
        since: newer ? since : undefined,
        pointedOut: pointedOut(change.files).map(revealExceptEmoji),
        takeBacks: (["undo", "discard", "restore"] as const).filter((how) => workspace && takeBack(how, workspace)),
        next: newest === id ? undefined : newest,
        running: runs.table.open(conversation)[0]?.id,
        check: proposed ? proposed.check : check,
        body: proposed && revealExceptEmoji(proposed.body),
        destination: proposed && revealExceptEmoji(describeDestination(proposed.destination)),
        ci: proposed?.ci,
        trouble: proposed?.trouble,
        prompt: prompt && !prompt.outcome && prompts.isFor(prompt, by.account) ? prompt.id : undefined,
        lastRun: runs.table.latest({ change: id, limit: 1 })[0]?.id,
        mayCarryOn: mayJoin(by.account, conversations.get(conversation)),
      };
    }),

    /** Null if the patch is too large to show. */
    diffFile: method(diffParams, async ({ id, tree, since, path }, by: Browser) => {
      const { conversation, base } = find(id, by);
      const workspace = workspaces.table.get(conversation);
      if (!workspace) throw notFound(`Change ${id} is no longer kept.`);
      await workspaces.obtainCommit(workspace, base);
      const patch = await workspaces.filesOf(workspace).snapshots.readablePatch(since ?? base, tree, [path]);
      return patch.length > MIB ? null : visiblePatch(maskTokens(settings.maskOurs(patch)));
    }),

    /** Publishing from here makes a card, so that rules and quorums apply, and the destination is seen first. */
    actOnChange: method(actOnChange.params, async (params, by: Browser) => {
      const { id, action, title } = params;
      find(id, by);
      if (action === "apply") requireRole(by, "approver");
      if (action === "publish") return publishing.propose(id, { by, title, chat: chatOf(by.account) });
      return (await actOnChange.run(params, by)).text;
    }),
  };
}
