import { LRUCache } from "lru-cache";
import type { Attachment } from "../source.ts";
import type { Adapter, AdapterFile } from "./adapter.ts";

const KINDS: Record<string, string> = { image: "photo", audio: "voice", video: "video" };

export const hasContent = ({ data, fetchData }: AdapterFile): boolean => Boolean(data ?? fetchData);

/** The hub may ask for a file long after its message came, so an attachment's id holds what finds it again. */
export class Files {
  /** The latest files that the adapter could not find again from their id. */
  readonly #inMemory = new LRUCache<string, AdapterFile>({ max: 50 });

  constructor(private readonly adapter: Adapter) {}

  /** `key` is different for each file. */
  describe(file: AdapterFile, key: string): Attachment {
    const { data, fetchData, ...stored } = file;
    const id = JSON.stringify({ ...stored, key });
    if (!this.adapter.rehydrateAttachment?.(stored).fetchData) this.#inMemory.set(id, file);
    return { id, kind: KINDS[file.type] ?? "document", name: file.name, mime: file.mimeType, size: file.size };
  }

  async download({ id }: Attachment): Promise<Uint8Array> {
    const file = this.#inMemory.get(id) ?? this.adapter.rehydrateAttachment?.(JSON.parse(id));
    const content = file?.data ?? (await file?.fetchData?.());
    if (!content) throw new Error(`The ${this.adapter.name} adapter no longer has this file. Ask for it again.`);
    return new Uint8Array(content instanceof Blob ? await content.arrayBuffer() : content);
  }
}
