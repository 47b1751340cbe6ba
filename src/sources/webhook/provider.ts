import type { CodeRef } from "../source.ts";
import type { WebhookOptions } from "./manifest.ts";
import type { Verifier } from "./request/verify.ts";
import type { Fields } from "./summary/fields.ts";

/** A source's options, with what it has learnt. */
export type ReadOptions = WebhookOptions & {
  /** The ids that `access allow` admits now. They add to whoever else is admitted. */
  allowed?(): string[];
  /** The ids that earlier readings gave as `outsideIssue`. */
  outsideIssues?: string[];
  /** The token's account. The description and the diff of its pull requests pass the gate. */
  ownId?: string;
  /** It belongs to a review that mentions Claude. */
  isReviewAddressed?: boolean;
};

/** What one service's webhooks need, beyond what they all share. */
export interface Provider {
  verify: Verifier;
  /** What a sender must get right, for the 401. */
  proof: string;
  /** Whether it takes a basic password. Some clients send one only when a 401 asks for it. */
  takesPassword?(options: WebhookOptions): boolean;
  /** The first of these that is present names the kind of event. */
  kindHeaders?: string[];
  /** The first of these that is present identifies the delivery. */
  idHeaders?: string[];
  /** How long the same bytes count as a replay. Left out where the id is signed, or where repeats are meant. */
  replayMs?: number;
  /** The default for `events`. Left out: all. */
  defaultEvents?: string[];
  /** May change `body`, to take out what Claude must not read. `event` comes from the kind header, or is "". */
  read(body: Fields, event: string, options: ReadOptions): Reading;
}

/** What a payload says. An empty string stands for a value that it lacks. */
export interface Reading {
  /** Dotted, from general to particular: `workflow_run.completed.failure`. "ping" makes no event. */
  kind: string;
  /** Claude reads these, then the start of `prose`, then `link`. */
  lines: string[];
  /** All that a person wrote, such as a comment. */
  prose?: string;
  link?: string;
  /** Identifies the event, however it arrives. */
  key?: string;
  /** The one thing, such as a run, whose state this reports. A later state replaces an earlier one. */
  stateOf?: string;
  /** Grows from each state of that thing to the next. Left out, the order of arrival decides. */
  order?: number;
  /** What it is about, such as a pull request. Default: `stateOf`. */
  subject?: string;
  repository?: string;
  branch?: string;
  code?: CodeRef;
  /** Why its author does not pass the gate. */
  refused?: string;
  /** The id of an issue that has just entered a private repository from outside. Later payloads will not say so. */
  outsideIssue?: string;
  /** Set when `prose` was written on a forge, where it may mention Claude. */
  post?: Post;
  /** It is about a pull request whose description has our signature. */
  isOwnRequest?: boolean;
  /** The id of the run or pipeline whose failure it reports. */
  failedRun?: number;
  /** The forge reports the same outcome in another event, for the whole run. */
  isRepeat?: boolean;
}

export type Summary = Omit<Reading, "kind">;

/** A comment or a review, or the description of an issue or pull request. */
export interface Post {
  /** Unique in its thread. */
  id: string;
  author: { id: string; name: string };
  isComment: boolean;
  /** Just written, and not edited or deleted. */
  isNew: boolean;
  /** Set for a review. */
  verdict?: string;
  /** Set for a comment on a line: the id of its thread, and the file and line in words. */
  line?: { thread: string; place: string };
  /** Left out where no answer can be posted. */
  thread?: {
    /** `owner/name#12`, or `group/name!12` for a merge request. */
    id: string;
    isPublic: boolean;
    /** What a comment's issue or pull request says, if the gate left it in. */
    description: string;
  };
}
