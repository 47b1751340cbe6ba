const STRING_CLASS = Buffer.from("NSString");
const TEXT_FOLLOWS = Buffer.from([0x84, 0x01, 0x2b]);

/** After 0x81 the length takes two bytes, and after 0x82 four, little-endian. Any other byte is the length. */
const LENGTH_BYTES: Record<number, number> = { 129: 2, 130: 4 };

/** The text in Apple's typedstream archive of a message. Undefined if it is not laid out as expected. */
export function decodeAttributedBody(blob: Buffer): string | undefined {
  const classAt = blob.indexOf(STRING_CLASS);
  const markAt = classAt < 0 ? -1 : blob.indexOf(TEXT_FOLLOWS, classAt);
  const at = markAt + TEXT_FOLLOWS.length;
  const first = blob[at];
  if (markAt < 0 || first === undefined) return undefined;
  const width = LENGTH_BYTES[first] ?? 0;
  const start = at + 1 + width;
  if (start > blob.length) return undefined;
  const end = start + (width > 0 ? blob.readUIntLE(at + 1, width) : first);
  return end <= blob.length ? blob.toString("utf8", start, end) : undefined;
}
