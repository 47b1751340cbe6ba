import type { Attachment } from "../../sources/source.ts";
import { safeFileName } from "../home/file-folder.ts";
import type { KeptAttachment } from "../outbox/history.ts";

/** Kinds that are fetched before Claude is told, and the name for one that has none. */
const AT_ONCE: Record<string, string> = { photo: "photo.jpg", voice: "voice.ogg", upload: "file" };

export function needsFetching({ kind, path }: KeptAttachment): boolean {
  // A transcript is not stored, so a voice message that is already here is transcribed again after an edit.
  return Object.hasOwn(AT_ONCE, kind) && (!path || kind === "voice");
}

export const fileNameOf = ({ name, kind }: Attachment): string => name ?? AT_ONCE[kind] ?? kind;

/** What tells files apart. A platform may give the same file another id each time. */
export const likeness = ({ name, size }: Attachment): string => `${name} ${size}`;

/**
 * A message's files, given those that it had. An edit of an album names only one of them, an edit in the console only
 * its new uploads, and some edits name none.
 */
export function afterEdit(stored: KeptAttachment[], given: Attachment[] | undefined): KeptAttachment[] {
  // Only the hub says where a file is kept.
  const named = given?.map((file) => ({ ...file, path: undefined }));
  if (named?.some(({ kind }) => kind === "upload")) return [...stored, ...named];
  if (named && stored.length <= 1) return named;
  return [...stored, ...(named ?? []).filter((file) => !stored.map(likeness).includes(likeness(file)))];
}

/** Paths go only here, since a sender could type a false one into the text. */
export function attachmentMeta(seq: number, attachments: KeptAttachment[]): Record<string, unknown> {
  const [first] = attachments;
  if (!first) return {};
  const isImage = ({ kind, mime }: KeptAttachment): boolean => kind === "photo" || /^image\//.test(mime ?? "");
  const several = attachments.length > 1;
  return {
    image_path: attachments.find((each) => each.path && isImage(each))?.path,
    file_path: attachments.find((each) => each.path && !isImage(each))?.path,
    attachment_kind: first.kind,
    attachment_file_id: `m${seq}`,
    attachment_name: first.name && safeFileName(first.name),
    attachment_mime: first.mime,
    attachment_size: first.size,
    attachment_count: attachments.length,
    attachments: several
      ? attachments.map(({ path, name, kind }) => path ?? safeFileName(name ?? kind)).join("; ")
      : undefined,
  };
}
