import { invalid, jsonOrText, LARGE_BYTES, tooLarge } from "../../../base/index.ts";

const MAX_FORM_FIELDS = 1000;
const PAYLOAD_FIELD = "payload=";
const [PERCENT, PLUS, SPACE, TAB, LF, CR] = Buffer.from("%+ \t\n\r");

/** A body is told by its content, since curl calls everything a form. Call this only once the request is verified. */
export function parseBody(raw: Buffer, contentType: string, hasTemplate: boolean): unknown {
  if (raw.length > LARGE_BYTES && isBinary(raw))
    throw tooLarge("The body is large, and much of it is not text. Send JSON or UTF-8 text.");
  const text = new TextDecoder().decode(formPayload(raw) ?? raw);
  if (!text.trim()) throw invalid("The body is empty.");
  // A line such as `level=error msg="disk full"` is text, unless a template expects fields.
  const isForm =
    /^application\/x-www-form-urlencoded/i.test(contentType) &&
    /^[\w.%+[\]-]{1,200}=/.test(text) &&
    (hasTemplate || !/\s/.test(text.trimEnd()));
  return isForm ? parseForm(text.trimEnd()) : jsonOrText(text);
}

/** Stored as JSON, a control character takes six bytes. */
function isBinary(raw: Buffer): boolean {
  let controls = 0;
  for (let at = 0; at < raw.length; at++) {
    const byte = raw[at] as number;
    if (byte < 0x20 && byte !== TAB && byte !== LF && byte !== CR) controls++;
  }
  return controls > raw.length / 4;
}

/** The JSON that a forge sends in a form's `payload` field. Whatever follows that field is not looked at. */
export function formPayload(raw: Buffer): Buffer | undefined {
  if (raw.toString("latin1", 0, PAYLOAD_FIELD.length) !== PAYLOAD_FIELD) return undefined;
  const end = raw.indexOf("&");
  return decode(raw.subarray(PAYLOAD_FIELD.length, end < 0 ? undefined : end));
}

function parseForm(text: string): Record<string, string | string[]> {
  const entries = text.split("&", MAX_FORM_FIELDS + 1);
  if (entries.length > MAX_FORM_FIELDS)
    throw tooLarge(`The form has more than ${MAX_FORM_FIELDS} fields. Send JSON instead.`);
  const fields = new Map<string, string | string[]>();
  for (const entry of entries.filter(Boolean)) {
    const [encodedName = ""] = entry.split("=", 1);
    const name = decode(Buffer.from(encodedName)).toString();
    const value = decode(Buffer.from(entry.slice(encodedName.length + 1))).toString();
    const earlier = fields.get(name);
    fields.set(name, earlier === undefined ? value : [earlier, value].flat());
  }
  return Object.fromEntries(fields);
}

/** Not URLSearchParams, which takes 30 times the text's size in memory when it is full of plus signs. */
function decode(encoded: Buffer): Buffer {
  const decoded = Buffer.allocUnsafe(encoded.length);
  let length = 0;
  for (let at = 0; at < encoded.length; at++) {
    const byte = encoded[at];
    const escaped = byte === PERCENT ? hexValue(encoded[at + 1]) * 16 + hexValue(encoded[at + 2]) : Number.NaN;
    if (escaped >= 0) at += 2;
    decoded[length++] = escaped >= 0 ? escaped : ((byte === PLUS ? SPACE : byte) as number);
  }
  return decoded.subarray(0, length);
}

const HEX_VALUES = Array.from({ length: 256 }, (_, byte) => Number.parseInt(String.fromCharCode(byte), 16));

const hexValue = (byte = 0): number => HEX_VALUES[byte] as number;
