import { randomUUID } from "node:crypto";
import { invalid, MIB } from "../../base/index.ts";
import { defineSource, type IncomingMessage, type Receipt, type Source } from "../source.ts";

/** The account that a link signs in as, unless it names a person. */
export const OWNER = "owner";

/** One spelling for each name, however it was typed. */
export function webAccountId(given: string): string {
  const id = given.normalize("NFKC").trim().toLowerCase();
  if (/^[\p{L}\p{N}][\p{L}\p{N}_.@-]{0,63}$/u.test(id)) return id;
  throw invalid("A person's name in the console is up to 64 letters, digits and _.@-");
}

export interface Typed extends Partial<Pick<IncomingMessage, "id" | "revision" | "quote">> {
  account: string;
  text: string;
  session?: string;
  files: File[];
}

export interface WebSource extends Source {
  say(typed: Typed): Promise<Receipt>;
}

/** The console's chat. The page shows the hub's own history, so sending and editing have nothing left to do. */
export default defineSource({
  create(_options, context): WebSource {
    const uploads = new Map<string, File>();
    context.connected("the chat in `switchboard console`");
    return {
      markup: "markdown",
      limits: { fileBytes: 100 * MIB },
      pairing: false,
      personId: webAccountId,
      send: async ({ nonce }) => nonce,
      edit: async () => {},
      react: async () => {},

      async download({ id }) {
        const file = uploads.get(id);
        if (!file) throw new Error("The upload is no longer kept.");
        return new Uint8Array(await file.arrayBuffer());
      },

      async say({ id = randomUUID(), account, session, files, ...rest }) {
        const attachments = files.map((file) => {
          const attachment = { id: randomUUID(), kind: "upload", name: file.name, mime: file.type, size: file.size };
          uploads.set(attachment.id, file);
          return attachment;
        });
        const message = { ...rest, id, sender: { id: account }, thread: session, to: session };
        try {
          return await context.accept({ ...message, attachments: files.length > 0 ? attachments : undefined });
        } finally {
          for (const attachment of attachments) uploads.delete(attachment.id);
        }
      },
    };
  },
});
