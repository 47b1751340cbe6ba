import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { promisify } from "node:util";
import { messageOf, Refusal } from "../../base/errors.ts";
import { within } from "../../base/time.ts";
import { describeSize, MINUTE } from "../../base/units.ts";
import type { Attachment } from "../../sources/source.ts";
import type { Core } from "../core.ts";
import { keepBytes, safeFileName } from "../file-folder.ts";
import type { Hosted } from "../sources/hosted.ts";

export type KeptAttachment = Attachment & { path?: string };

/** Kinds that are fetched before Claude is told, and the name for one that has none. */
const AT_ONCE: Record<string, string> = { photo: "photo.jpg", voice: "voice.ogg", upload: "file" };

/** Resolves with the file's path in the hub's folder. One that is already there is not fetched again. */
export async function download(
  { home, settings }: Core,
  { source, name }: Hosted,
  attachment: KeptAttachment,
): Promise<string> {
  if (attachment.path && existsSync(attachment.path)) return attachment.path;
  const { uploadBytes } = settings.config.limits;
  const checkSize = (size = 0): void => {
    if (size > uploadBytes)
      throw new Refusal("too-large", `It is over ${describeSize(uploadBytes)}, which limits.uploadBytes allows.`);
  };
  if (!source?.download) throw new Refusal("unavailable", `${name} cannot download files now.`);
  checkSize(attachment.size);
  const bytes = await within(MINUTE, source.download(attachment));
  checkSize(bytes.length);
  return (await keepBytes(home, attachment.name ?? AT_ONCE[attachment.kind] ?? attachment.kind, bytes)).path;
}

/** What tells files apart. A platform may give the same file another id each time. */
export function likeness({ name, size }: Attachment): string {
  return `${name} ${size}`;
}

/** A message's files, given those that it had. An edit of an album names only one of them, and some edits name none. */
export function afterEdit(stored: KeptAttachment[], given: Attachment[] | undefined): KeptAttachment[] {
  // Only the hub says where a file is kept.
  const named = given?.map((file) => ({ ...file, path: undefined }));
  if (named && stored.length <= 1) return named;
  return [...stored, ...(named ?? []).filter((file) => !stored.map(likeness).includes(likeness(file)))];
}

/** Fetches pictures and voice. What fails becomes a note, since the message must still get through. */
export async function prepare(
  core: Core,
  hosted: Hosted,
  attachments: KeptAttachment[],
): Promise<{ kept: KeptAttachment[]; notes: string[] }> {
  const results = await Promise.all(
    attachments.map(async (attachment): Promise<[KeptAttachment, string?]> => {
      if (!Object.hasOwn(AT_ONCE, attachment.kind)) return [attachment];
      try {
        const path = await download(core, hosted, attachment);
        return [
          { ...attachment, path },
          attachment.kind === "voice" ? await transcribe(core, hosted, path) : undefined,
        ];
      } catch (error) {
        return [
          attachment,
          `(The ${attachment.kind} could not be fetched: ${messageOf(error)} download_attachment tries again.)`,
        ];
      }
    }),
  );
  return { kept: results.map(([kept]) => kept), notes: results.flatMap(([, note]) => note ?? []) };
}

async function transcribe({ log }: Core, { chatOptions, name }: Hosted, path: string): Promise<string> {
  const [command, ...args] = chatOptions.transcribe ?? [];
  if (!command) return '(A voice message, with no transcript: this source has no "transcribe" command.)';
  const filled = args.some((arg) => arg.includes("{file}"))
    ? args.map((arg) => arg.replaceAll("{file}", () => path))
    : [...args, path];
  try {
    const { stdout } = await promisify(execFile)(command, filled, { timeout: 2 * MINUTE, killSignal: "SIGKILL" });
    return `(Voice transcript) ${stdout.trim()}`;
  } catch (error) {
    log.warn({ source: name }, messageOf(error));
    return "(A voice message. The transcribe command failed; the hub's log says why.)";
  }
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
