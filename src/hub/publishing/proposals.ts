import { randomUUID } from "node:crypto";
import { conflict, DAY, describeSize, joinLines } from "../../base/index.ts";
import { newRequestId } from "../../link/dialogs.ts";
import { excerpt } from "../../protocol/event.ts";
import { revealExceptEmoji } from "../../protocol/permission.ts";
import { hubFor, type Principal } from "../access/index.ts";
import type { Card } from "../approvals/prompt-table.ts";
import { demandOf } from "../approvals/rules.ts";
import { type Change, type Destination, type Proposal, pullKey } from "../changes/change-table.ts";
import type { Diff } from "../changes/diff-message.ts";
import { diffMessage, MAX_PATCH_BYTES, showablePatch } from "../changes/diff-message.ts";
import type { Tx } from "../db/index.ts";
import { hostedRef } from "../events/index.ts";
import { describeFiles, listFiles, summaryOf } from "../runs/change-line.ts";
import { checkOf, latest, unedited } from "../workspaces/workspace-table.ts";
import type { OpenWorkspace } from "../workspaces/workspaces.ts";
import { describeDestination, findDestination, isOwnBranch } from "./destination.ts";
import { findSecret, MAX_SCANNED_BYTES, pointedOut } from "./inspect.ts";
import type { Publisher, PublishingUses } from "./publisher.ts";

const RECIPIENT = { name: "publish", waitsMs: 7 * DAY };

export interface Wish {
  title?: string;
  body?: string;
  /** Left out for Claude. The owner needs no approval. */
  by?: Principal;
  isApproved?: boolean;
  /** A chat that wants to hear what becomes of it. */
  chat?: string;
}

/** Turns a change into one commit with a destination, and gets that approved. */
export class Proposals {
  constructor(
    private readonly uses: PublishingUses,
    private readonly publisher: Publisher,
  ) {
    const { db, changes, prompts } = uses;
    prompts.recipients.set(RECIPIENT.name, {
      presence: ({ card }) => (card && changes.table.get(card.change) ? "here" : "gone"),
      take: ({ key }, { behavior, text }) =>
        db.write((tx) => {
          const [change] = changes.table.select("where state = 'proposed' and proposal ->> 'key' = ?", key);
          if (!change) throw conflict("That proposal has been withdrawn.");
          return behavior === "allow" ? publisher.approve(tx, change) : this.#denied(tx, change, text);
        }),
    });
    changes.onEdit = (tx, change) => this.#withdraw(tx, change, "Withdrawn: the change has been edited since.");
  }

  /** Resolves with what to tell whoever wished it. */
  propose(id: number, wish: Wish): Promise<string> {
    const { db, settings, audit, changes, projects, prompts, registry, forges } = this.uses;
    return changes.use(id, async (found, workspace) => {
      const refuse = (why: string): never => cannotPublish(id, why);
      const project = projects.inFolder(workspace.row.folder) ?? refuse("Its project has been removed.");
      const session = hostedRef(found.conversation, project);
      if (project.settings.publish === "off") refuse(`projects.${project.name}.publish is "off".`);
      if (found.files.length === 0) refuse("It is empty.");
      if (found.state === "publishing" || !changes.isCurrent(found, workspace)) refuse(`It is ${found.state} already.`);
      if (wish.by && registry.get(found.conversation)?.busy)
        refuse("Claude is still working on it. Wait for the turn to end.");

      // Claude's words may tell of a private chat, so those that were denied or withdrawn never leave without a card.
      const mayReuse = !wish.isApproved || found.state === "proposed" || found.proposal?.approvedAt;
      const words = wish.title || !mayReuse ? wish : found.proposal;
      const title = excerpt(words?.title ?? `Update ${listFiles(found.files.map(({ path }) => path))}`, 200);
      const body = (words?.body ?? "").replaceAll("\0", "").trim();
      // A push that was given up on may have arrived. The same files then go to the same branch as the same commit.
      const newName = `${slugOf(title)}-${found.tree.slice(0, 4)}${id}`;
      const { destination, parent } = await findDestination(forges, workspace, newName);
      if (parent !== found.base) await this.#moveOnto(id, workspace, parent, !wish.by);
      const change = changes.find(id);
      const { tree, files } = change;
      if (files.length === 0) refuse("The branch has these edits already.");

      const { patch, commit } = await this.#commit(change, workspace, `${title}\n\n${body}`.trim());

      const check = checkOf(project.settings.check, workspace.row, tree);
      const facts = { destination, check, pointedOut: pointedOut(files) };
      const proposal = { key: randomUUID(), title, body, ...facts, ...this.#history(change, destination, wish) };
      const input = JSON.stringify({ title, body, branch: destination.branch, files: files.map(({ path }) => path) });
      const call = { sessionName: project.name, toolName: "publish", input, isPreview: false };
      const { deny, quorum, people } = demandOf(settings.config.permissions.rules, call);
      const isSafe = isOwnBranch(destination.branch) && check?.result === "passed" && proposal.pointedOut.length === 0;
      const isApproved =
        wish.isApproved || (project.settings.publish === "auto" && isSafe && !deny && quorum === 1 && !people);
      if (!isApproved && deny) refuse("A rule in Switchboard's config forbids it.");
      if (!isApproved && !prompts.canAsk(session))
        refuse(`Nobody can approve it. The hub's owner can run: switchboard changes publish ${id}`);
      const card = isApproved ? undefined : cardOf(change, proposal, await diffMessage(this.uses, patch, id));

      const where = describeDestination(destination);
      await db.write((tx) => {
        this.#withdraw(tx, changes.find(id), "Withdrawn: it has been proposed anew.");
        changes.table.change(tx, id, { state: "proposed", proposal, commitId: commit });
        if (card) this.publisher.log(tx, change, `Change ${id} waits for approval to be published.`);
        const request = { requestId: newRequestId(), toolName: "publish", description: "", preview: input };
        const prompt = { key: proposal.key, request, input, card, recipient: RECIPIENT };
        if (card) return prompts.open(tx, session, { ...prompt, grounds: { reasons: [], asksEachTime: true } });
        audit.add(tx, "verdict", wish.by ?? hubFor("switchboard"), `Change ${id} goes to ${where}, with no prompt.`);
        this.publisher.approve(tx, changes.find(id));
      });
      return `Change ${id} ${card ? "waits for approval to go" : "is on its way"} to ${where}. ${describeCheck(proposal)}`;
    });
  }

  /** Makes the commit that would leave, unless it is too large to review or holds a secret. */
  async #commit(change: Change, workspace: OpenWorkspace, message: string): Promise<{ patch: string; commit: string }> {
    const { id, base, tree, updatedAt } = change;
    const { snapshots } = workspace.files;
    const refuseSize = (what: string): never =>
      cannotPublish(id, `${what} Leave out generated files, or use: switchboard changes apply ${id}`);
    const patch =
      (await showablePatch(snapshots, change)) ??
      refuseSize(`Its diff is over ${describeSize(MAX_PATCH_BYTES)}, which nobody can review.`);
    const whole =
      (await snapshots.textPatch(base, tree, MAX_SCANNED_BYTES)) ??
      refuseSize(
        `With its binary files, its diff is over ${describeSize(MAX_SCANNED_BYTES)}, too much to scan for secrets.`,
      );
    const secret = findSecret(whole, message, workspace.row, this.uses.settings.maskOurs);
    if (secret) cannotPublish(id, `There is what looks like a secret in ${excerpt(secret, 200)}. Take that out.`);
    const commit = await snapshots.commit(tree, base, message, updatedAt);
    await snapshots.git(["update-ref", `refs/commits/${commit}`, commit]);
    return { patch, commit };
  }

  /** Who hears of it, and how many pushes in a row this makes with no word from a person. */
  #history({ conversation, base }: Change, to: Destination, wish: Wish): Pick<Proposal, "chats" | "unattended"> {
    const { changes, conversations, outbox } = this.uses;
    const { chat, joinedBy, heardAt = 0 } = conversations.get(conversation) ?? {};
    const { chats = [], unattended = 0, approvedAt = 0 } = changes.table.pushedAs(base)?.proposal ?? {};
    const onPull = changes.table.latestOn(pullKey(to.where, to.pullRequest ?? 0))?.proposal?.chats ?? [];
    const turns = wish.by || heardAt > approvedAt ? 0 : unattended + 1;
    const all = [...chats, ...onPull, chat, joinedBy, wish.chat].filter((each) => each !== undefined);
    return { chats: [...new Set(all)].filter((each) => outbox.takesNotices(each)), unattended: turns };
  }

  /** Only Claude can mend a conflict or run the check again, so only for it does the wish end here. */
  async #moveOnto(id: number, workspace: OpenWorkspace, head: string, isClaude: boolean): Promise<void> {
    const { db, changes, workspaces } = this.uses;
    const { snapshots } = workspace.files;
    const before = latest(workspace.row);
    const headTree = await snapshots.treeOf(head);
    const { tree, conflicts } = await snapshots.moveEdits(before.headTree, before.tree, headTree);
    const moved = `The branch has moved to commit ${head.slice(0, 12)}`;
    if (conflicts.length > 0 && !isClaude) {
      const why = `${moved}, which conflicts in ${listFiles(conflicts)}.`;
      cannotPublish(id, `${why} Ask Claude to publish it, and to mend that.`);
    }
    await workspace.rewind({ history: [unedited({ head, headTree }), { head, headTree, tree }], takenBack: [] });
    await changes.follow(workspace);
    const news = `${moved}, and your edits have been moved onto it.`;
    if (!isClaude) return db.write((tx) => workspaces.table.addNote(tx, workspace.row.conversation, news));
    const mend = conflicts.length > 0 ? `Mend the conflict markers in ${listFiles(conflicts, 20)}. ` : "";
    if (tree !== before.tree) cannotPublish(id, `${news} ${mend}Run the check, and publish again.`);
  }

  #denied(tx: Tx, change: Change, text = ""): void {
    const { changes, workspaces } = this.uses;
    const { pullRequest } = change.proposal?.destination ?? {};
    const news = `Change ${change.id} was not approved, and is kept. ${text}`.trim();
    changes.table.change(tx, change.id, { state: "open" });
    workspaces.table.addNote(tx, change.conversation, news);
    const next = `${pullRequest ? `Pull request ${pullRequest}` : "The work"} needs a person. For a new card: /publish ${change.id}`;
    this.publisher.tell(tx, change, `${news}\n${next}`);
    this.publisher.log(tx, change, `Change ${change.id} was not approved.`);
  }

  #withdraw(tx: Tx, { state, proposal }: Change, why: string): void {
    if (state === "proposed" && proposal) this.uses.prompts.withdraw(tx, proposal.key, why);
  }
}

function describeCheck({ check }: Proposal): string {
  if (!check) return "The project has no check command, so nothing was seen to pass.";
  const result = { passed: "PASSED", failed: "FAILED", unseen: "was NOT SEEN to run" }[check.result];
  return `The check ${result} on these files: ${check.command}`;
}

/** Claude's own words are set as code, so that they cannot pass for the hub's. */
function cardOf(change: Change, proposal: Proposal, diff: Diff): Card {
  const { title, body, destination, pointedOut } = proposal;
  const facts = [
    `To ${revealExceptEmoji(describeDestination(destination))}.`,
    `${describeFiles(summaryOf(change, 10))}.`,
    describeCheck(proposal),
    pointedOut.length > 0 &&
      `Look closely, as CI or an agent will run these, or no diff shows them: ${listFiles(pointedOut, 20)}`,
  ];
  const words = { code: revealExceptEmoji(`${title}\n\n${body}`.trim()) };
  const passages = [words, { text: joinLines(facts) }, ...diff.passages];
  return { change: change.id, passages, files: diff.files };
}

function cannotPublish(id: number, why: string): never {
  throw conflict(`Change ${id} cannot be published. ${why}`);
}

function slugOf(title: string): string {
  const words = title.toLowerCase().match(/[a-z\d]+/g) ?? ["change"];
  return words.slice(0, 5).join("-").slice(0, 40);
}
