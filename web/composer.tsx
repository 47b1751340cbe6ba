import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { describeSize } from "../src/base/units.ts";
import type { MessageView } from "../src/server/console/views.ts";
import { post, useAction } from "./hub.ts";
import { Problem } from "./parts.tsx";

export interface Intent {
  kind: "quote" | "edit";
  message: MessageView;
}

interface Props {
  session?: string;
  uploadBytes: number;
  intent?: Intent;
  clearIntent(): void;
}

const newId = (): string => crypto.getRandomValues(new Uint32Array(2)).join("");

export function Composer({ session, uploadBytes, intent, clearIntent }: Props): JSX.Element {
  const [text, setText] = useState("");
  const [files, setFiles] = useState<File[]>([]);
  const { run, busy, error } = useAction();
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  // The same for each try at the same draft, so that a lost answer does not send it twice.
  const draftId = useMemo(newId, [text, files, session]);

  useEffect(() => {
    if (intent?.kind === "edit") setText(intent.message.text);
    if (intent) box.current?.focus();
  }, [intent]);
  useEffect(() => {
    const take = (event: DragEvent | ClipboardEvent): void => {
      const added = [...(("dataTransfer" in event ? event.dataTransfer : event.clipboardData)?.files ?? [])];
      if (added.length === 0) return;
      event.preventDefault();
      setFiles((before) => [...before, ...added]);
    };
    const ended = new AbortController();
    addEventListener("dragover", (event) => event.preventDefault(), { signal: ended.signal });
    for (const name of ["drop", "paste"] as const) addEventListener(name, take, { signal: ended.signal });
    return () => ended.abort();
  }, []);

  const send = async (): Promise<void> => {
    if (files.reduce((sum, { size }) => sum + size, 0) > uploadBytes)
      throw new Error(`Files may come to ${describeSize(uploadBytes)} in one message.`);
    const about =
      intent?.kind === "edit"
        ? { id: intent.message.id, revision: draftId }
        : { id: draftId, quote: intent && { id: intent.message.id } };
    const form = new FormData();
    form.set("message", JSON.stringify({ text, session, ...about }));
    for (const file of files) form.append("file", file);
    await post("say", form);
    // Whatever was typed in the meantime stays.
    setText((now) => (now.startsWith(text) ? now.slice(text.length) : now));
    setFiles([]);
    clearIntent();
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    if (!busy && (text.trim() || files.length > 0)) void run(send);
  };

  return (
    <form class="composer" onSubmit={submit}>
      <Problem text={error} />
      {intent && (
        <div class="chip">
          <span>
            {intent.kind === "edit" ? "Editing" : "Quoting"}: {intent.message.text}
          </span>
          <button type="button" class="quiet" onClick={clearIntent}>
            Cancel
          </button>
        </div>
      )}
      {files.map((file, i) => (
        <Attached key={i} file={file} remove={() => setFiles(files.filter((each) => each !== file))} />
      ))}
      <div class="row">
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            setFiles([...files, ...(currentTarget.files ?? [])]);
            currentTarget.value = "";
          }}
        />
        <button type="button" onClick={() => picker.current?.click()}>
          Attach
        </button>
        <textarea
          ref={box}
          aria-label="Message"
          placeholder={`Message ${session ?? "Claude"}`}
          rows={Math.min(6, text.split("\n").length)}
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key === "Enter" && !event.shiftKey && !event.isComposing) submit(event);
            if (event.key === "Escape") clearIntent();
          }}
        />
        <button type="submit" class="primary">
          Send
        </button>
      </div>
    </form>
  );
}

function Attached({ file, remove }: { file: File; remove(): void }): JSX.Element {
  const preview = useMemo(
    () => (/^image\/(?:png|jpeg|gif|webp)$/.test(file.type) ? URL.createObjectURL(file) : undefined),
    [file],
  );
  useEffect(() => () => preview && URL.revokeObjectURL(preview), [preview]);
  return (
    <div class="chip">
      {preview && <img src={preview} alt="" />}
      <span>
        {file.name} ({describeSize(file.size)})
      </span>
      <button type="button" class="quiet" aria-label={`Remove ${file.name}`} onClick={remove}>
        Remove
      </button>
    </div>
  );
}
