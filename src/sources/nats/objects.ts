import { createHash } from "node:crypto";
import type { JetStreamManager } from "@nats-io/jetstream";
import type { ObjectInfo } from "@nats-io/obj";
import { Refusal } from "../../base/errors.ts";

/** Not the client's `getBlob`, which waits for chunks that are missing. An object's chunks have a subject of their own. */
export async function readObject({ streams }: JetStreamManager, object: ObjectInfo): Promise<Uint8Array> {
  const { name, bucket, nuid, size, digest } = object;
  const [bytes, hash] = [Buffer.allocUnsafe(size), createHash("sha256")];
  for (let [filled, seq] = [0, 1]; filled < size; ) {
    const query = { seq, next_by_subj: `$O.${bucket}.C.${nuid}` };
    const chunk = await streams.getMessage(`OBJ_${bucket}`, query);
    if (!chunk) break;
    const data = Buffer.from(chunk.data);
    hash.update(data);
    filled += data.copy(bytes, filled);
    seq = chunk.seq + 1;
  }
  if (hash.digest().equals(Buffer.from(digest.replace("SHA-256=", ""), "base64url"))) return bytes;
  throw new Refusal("invalid", `The object ${name} is damaged or incomplete.`);
}
