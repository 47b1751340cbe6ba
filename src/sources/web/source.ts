import { randomUUID } from "node:crypto";
import { MIB } from "../../base/units.ts";
import { defineSource, type IncomingMessage, type Receipt, type Source } from "../source.ts";

/** The only person in the web chat: whoever has signed in to the console. */
export const OWNER = "owner";

export interface Typed extends Partial<Pick<IncomingMessage, "id" | "revision" | "quote">> {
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
      send: async ({ nonce }) => nonce,
      edit: async () => {},
      react: async () => {},

      async download({ id }) {
        const file = uploads.get(id);
        if (!file) throw new Error("The upload is no longer kept.");
        return new Uint8Array(await file.arrayBuffer());
      },

      async say({ id = randomUUID(), session, files, ...rest }) {
        const attachments = files.map((file) => {
          const attachment = { id: randomUUID(), kind: "upload", name: file.name, mime: file.type, size: file.size };
          uploads.set(attachment.id, file);
          return attachment;
        });
        try {
          return await context.accept({
            ...rest,
            id,
            sender: { id: OWNER },
            thread: session,
            to: session,
            attachments: files.length > 0 ? attachments : undefined,
          });
        } finally {
          for (const attachment of attachments) uploads.delete(attachment.id);
        }
      },
    };
  },
});
