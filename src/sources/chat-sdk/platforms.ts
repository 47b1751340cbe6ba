import { invalid, MIB, valueAt } from "../../base/index.ts";
import { type Formatter, LIGHT_MARKUP, MARKDOWN, partFences } from "../../text/formatter.ts";
import type { IncomingMessage, Source } from "../source.ts";
import type { Adapter } from "./adapter.ts";
import { readGoogleChat } from "./google-chat.ts";
import type { Feature } from "./manifest.ts";
import { readTeams } from "./teams.ts";
import { readWhatsApp, readWhatsAppWebhook, WHATSAPP_MEDIA_BYTES } from "./whatsapp.ts";

/** What the SDK's interface does not say about a platform. */
export interface Platform {
  /** It proves who wrote each message. */
  trustSenders: boolean;
  supports: Feature[];
  limits: NonNullable<Source["limits"]>;
  maxButtons?: number;
  /**
   * The hub writes this markup, and the adapter sends it as it is. Without it the adapter converts Markdown, which
   * can change a command: WhatsApp's adapter rewrites double asterisks even in code.
   */
  markup?: Formatter;
  /** Settings without which the adapter starts, and then cannot work. */
  required?: string[];
  /** The bot may write only for so long after a person's last message. */
  replyWindowHours?: number;
  personId?(given: string): string;
  /** What the adapter's reading of a message loses. Null if the message is for another bot. */
  read?(raw: unknown, adapter: Adapter): Partial<IncomingMessage> | null;
  /** What the adapter leaves unread in a verified webhook. */
  readWebhook?(body: Uint8Array): {
    /** Messages that it did not hand over, as its `parseMessage` takes them. */
    skipped: unknown[];
    /** Reports of messages that the platform took and then did not deliver. */
    undelivered: string[];
  };
}

const UNKNOWN: Platform = { trustSenders: false, supports: [], limits: { text: 1500, fileBytes: 10 * MIB } };

const whatsapp: Platform = {
  trustSenders: true,
  supports: ["buttons", "files", "reactions"],
  limits: { text: 4000, fileBytes: 100 * MIB, fileBytesByType: WHATSAPP_MEDIA_BYTES, typingMs: 25_000 },
  maxButtons: 3,
  markup: LIGHT_MARKUP,
  replyWindowHours: 24,
  personId(given) {
    const id = /^[+\d\s().-]+$/.test(given) ? given.replace(/\D/g, "") : given;
    if (id.startsWith("0")) throw invalid("Give the number with its country code, as in +15551234567.");
    return id;
  },
  read: readWhatsApp,
  readWebhook: readWhatsAppWebhook,
};

const teams: Platform = {
  trustSenders: true,
  supports: ["buttons", "edits"],
  limits: { ...UNKNOWN.limits, text: 6000, typingMs: 3000 },
  maxButtons: 6,
  // Teams also reads HTML in Markdown, so text is always escaped. Otherwise Vec<T> would lose its end.
  markup: { escape: MARKDOWN.escape, wrap: MARKDOWN.wrap },
  // With no password, Microsoft's library tries to sign in as the machine itself.
  required: ["appId", "appPassword"],
  read: readTeams,
};

const gchat: Platform = {
  trustSenders: true,
  supports: ["buttons", "edits"],
  limits: { ...UNKNOWN.limits, text: 4000 },
  markup: {
    ...LIGHT_MARKUP,
    // A zero-width space keeps <users/all> from calling everyone, and <address|label> from hiding an address.
    escape: (text, inCode) => (inCode ? partFences(text) : text.replace(/<(?=users\/|\w+:)/g, "<\u200b")),
  },
  read: readGoogleChat,
};

const KNOWN = new Map(Object.entries({ whatsapp, teams, gchat }));

export function platformOf(adapter: Adapter): Platform {
  const platform = KNOWN.get(adapter.name) ?? UNKNOWN;
  // With this setting of Google Chat's adapter, anyone who can reach the hub can write as anyone.
  return valueAt(adapter, "disableSignatureVerification") ? { ...platform, trustSenders: false } : platform;
}
