import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { describeSize } from "../../../src/base/units.ts";
import type { Overview } from "../../../src/server/console/views/overview.ts";
import { type Draft, draftOf, EMPTY_DRAFT } from "../../data/drafts.ts";
import { forgetFile, keepFile } from "../../data/files.ts";
import { send } from "../../data/pending.ts";
import { linkTo } from "../../data/route.ts";
import { useStore } from "../../data/store.ts";
import { ErrorText } from "../../parts/basics.tsx";
import { isSendKey, TextBox } from "../../parts/text-box.tsx";
import { Attached, useDroppedFiles } from "./attachments.tsx";

export function Composer({ session, overview }: { session: string; overview: Overview }): JSX.Element {
  const main = draftOf(session);
  const { editing } = useStore(main);
  const draft = draftOf(session, editing?.id);
  const { text, files, quote } = useStore(draft);
  const [failure, setFailure] = useState<string>();
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);

  const change = (fields: Partial<Draft>): void => {
    draft.update((before) => ({ ...before, ...fields }));
    setFailure(undefined);
  };
  const attach = (added: File[]): void => change({ files: [...draft.value.files, ...added.map(keepFile)] });
  const clear = (): void => {
    draft.set(EMPTY_DRAFT);
    main.update((before) => ({ ...before, editing: undefined }));
  };
  const cancel = (): void => {
    if (editing) {
      files.forEach(forgetFile);
      clear();
    } else change({ quote: undefined });
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    const { text, files, quote } = draft.value;
    if (!text.trim() && files.length === 0) return;
    const used = session && !editing && files.length === 0 ? sessionToUse(text, overview) : undefined;
    const tooLarge = findExcess(draft.value, overview.limits);
    setFailure(tooLarge);
    if (tooLarge) return;
    if (used === undefined) send({ session, text, files, quote, edits: editing });
    else location.assign(linkTo("chat", { session: used }));
    clear();
  };

  useDroppedFiles(attach);
  const about = editing ?? quote;
  useEffect(() => void (about && box.current?.focus()), [about?.id, Boolean(editing)]);

  return (
    <form class="composer stack" onSubmit={submit}>
      <ErrorText text={failure} />
      {about && (
        <div class="chip">
          <span>
            {editing ? "Editing" : "Quoting"}: {about.text}
          </span>
          <button type="button" class="quiet" onClick={cancel}>
            Cancel
          </button>
        </div>
      )}
      {files.map((file) => (
        <Attached
          key={file.id}
          file={file}
          remove={() => {
            forgetFile(file);
            change({ files: files.filter((each) => each !== file) });
          }}
        />
      ))}
      <div class="row">
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            attach([...(currentTarget.files ?? [])]);
            currentTarget.value = "";
          }}
        />
        <button type="button" onClick={() => picker.current?.click()}>
          Attach
        </button>
        <TextBox
          box={box}
          label="Message"
          placeholder={`Message ${session || "Claude"}`}
          value={text}
          onChange={(typed) => change({ text: typed })}
          onKeyDown={(event) => {
            if (isSendKey(event)) submit(event);
            if (event.key === "Escape" && !event.isComposing) cancel();
          }}
        />
        <button type="submit" class="primary">
          Send
        </button>
      </div>
    </form>
  );
}

/** A conversation with one session always goes to it, so there `/use NAME` opens another conversation. */
function sessionToUse(text: string, { targets }: Overview): string | undefined {
  const wanted = /^\/use +(.+)$/i.exec(text.trim())?.[1]?.toLowerCase();
  return targets.find(({ name }) => name.toLowerCase() === wanted)?.name ?? (wanted === "auto" ? "" : undefined);
}

function findExcess({ text, files }: Draft, { messageBytes, uploadBytes }: Overview["limits"]): string | undefined {
  if (new Blob([text]).size > messageBytes)
    return `That is over ${describeSize(messageBytes)}. Shorten it, or send it as a file.`;
  if (files.reduce((sum, { size }) => sum + size, 0) > uploadBytes)
    return `Files may come to ${describeSize(uploadBytes)} in one message. Remove some.`;
  return undefined;
}
