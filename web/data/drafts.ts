import type { PromptView } from "../../src/hub/approvals/prompt-view.ts";
import type { FileRef } from "./files.ts";
import { saved } from "./saved.ts";
import type { Store } from "./store.ts";

export interface MessageRef {
  id: string;
  text: string;
}

export interface Draft {
  text: string;
  files: FileRef[];
  quote?: MessageRef;
  /** The message that is being edited. The edit has a draft of its own, so that this one is kept meanwhile. */
  editing?: MessageRef;
}

export const EMPTY_DRAFT: Draft = { text: "", files: [] };

/** The draft of a conversation, or of an edit of one message in it. */
export function draftOf(session: string, editedId?: string): Store<Draft> {
  return saved(`draft ${JSON.stringify([session, editedId])}`, EMPTY_DRAFT);
}

export function startEditing(session: string, editing: MessageRef): void {
  draftOf(session, editing.id).update((draft) => ({ ...draft, text: draft.text || editing.text }));
  draftOf(session).update((draft) => ({ ...draft, editing }));
}

export interface AnswerDraft {
  words: string;
  /** Indexes of the ticked choices. */
  chosen: number[];
}

export const EMPTY_ANSWER: AnswerDraft = { words: "", chosen: [] };

/** What has been typed and ticked on a card. It goes by what is asked, since a restart asks again under a new id. */
export function answerDraftOf({ title, requestId, card, blocks, question }: PromptView): Store<AnswerDraft> {
  const asked = JSON.stringify([title.replace(requestId, ""), card?.change ?? blocks, question]);
  let hash = 0;
  for (let i = 0; i < asked.length; i++) hash = (Math.imul(hash, 31) + asked.charCodeAt(i)) | 0;
  return saved(`answer ${asked.length} ${hash}`, EMPTY_ANSWER);
}
