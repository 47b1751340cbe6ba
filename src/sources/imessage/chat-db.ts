import { closeSync, openSync } from "node:fs";
import { pathToFileURL } from "node:url";
import Sqlite from "libsql";
import * as z from "zod";
import { codeOf, obtain } from "../../base/index.ts";

export const DEFAULT_DB_PATH = "~/Library/Messages/chat.db";

/** The `style` of a chat between two people. A group has 43. */
export const DIRECT = 45;

const APPLE_EPOCH_MS = 978307200000;
/** A message can be edited for 15 minutes, so only this many of the latest are watched for edits. */
const EDITABLE_ROWS = 500;

const GIVE_ACCESS = `In System Settings > Privacy & Security, give Full Disk Access to the program that starts the hub (your terminal, or ${process.execPath}), then run: switchboard restart`;

const text = z.string().nullable();
const number = z.number().nullable();
const fileSchema = z.object({ path: text, mime: text, name: text });
const chatsSchema = z.array(z.object({ guid: z.string(), style: number, service: text }));
const rowSchema = z.object({
  rowId: z.number(),
  guid: z.string(),
  subject: text,
  text,
  /** `attributedBody`, in hex. */
  blob: text,
  /** Epoch milliseconds. */
  at: number,
  editedAt: number,
  fromMe: number,
  isSent: number,
  error: number,
  service: text,
  handle: text,
  chat: text,
  style: number,
  /** From 1000 up, it is a tapback or the like on another message. */
  reaction: number,
  /** Other than 0, it is a note from Messages, such as that someone left. */
  itemType: number,
  /** The bundle id of the iMessage app that drew it. */
  app: text,
  quoted: text,
  hasFiles: number,
  files: z.array(fileSchema),
});
export type Row = z.output<typeof rowSchema>;
export type FileRow = z.output<typeof fileSchema>;

/** Dates are nanoseconds, too many for a float, so they are divided in SQL. */
const epochMs = (column: string): string => `nullif(${column}, 0) / 1000000 + ${APPLE_EPOCH_MS}`;

/** The Messages app's database, read-only. */
export class ChatDb {
  readonly #file: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();
  readonly #columns: string[];

  constructor(path: string) {
    try {
      // SQLite would say only that it is unable to open the file.
      closeSync(openSync(path, "r"));
    } catch (error) {
      if (codeOf(error) === "ENOENT") throw new Error(`${path} does not exist. Open Messages and sign in first.`);
      throw new Error(`${path} cannot be read. ${GIVE_ACCESS}`);
    }
    this.#file = new Sqlite(`${pathToFileURL(path).href}?mode=ro`);
    this.#columns = this.#strings("select json_group_array(name) as json from pragma_table_info('message')");
  }

  get recordsSends(): boolean {
    return this.#columns.includes("is_sent");
  }

  lastRowId(): number {
    return z.number().parse(this.#json("select coalesce(max(ROWID), 0) as json from message"));
  }

  after(rowId: number): Row[] {
    return this.#rows("m.ROWID > ? order by m.ROWID limit 100", rowId);
  }

  withIds(rowIds: number[]): Row[] {
    return this.#rows("m.ROWID in (select value from json_each(?))", JSON.stringify(rowIds));
  }

  withGuid(guid: string): Row | undefined {
    return this.#rows("m.guid = ?", guid)[0];
  }

  editedUpTo(rowId: number): Row[] {
    return this.#rows(`m.ROWID between ? and ? and ${this.#column("date_edited")} > 0`, rowId - EDITABLE_ROWS, rowId);
  }

  sentAfter(rowId: number): Row[] {
    return this.#rows("m.ROWID > ? and m.is_from_me = 1", rowId);
  }

  /** The accounts that recent messages were sent from. */
  ownAccounts(): string[] {
    const sent =
      "select account from message where is_from_me = 1 and account is not null order by ROWID desc limit 5000";
    return this.#strings(`select json_group_array(distinct account) as json from (${sent})`);
  }

  /** From macOS 26 every guid begins with "any", so only `service` tells iMessage from SMS. */
  chats(): z.output<typeof chatsSchema> {
    const chat = "json_object('guid', guid, 'style', style, 'service', service_name)";
    return chatsSchema.parse(this.#json(`select json_group_array(${chat}) as json from chat`));
  }

  /** The columns differ by version of macOS. One that is missing reads as null. */
  #column(name: string): string {
    return this.#columns.includes(name) ? `m.${name}` : "null";
  }

  #rows(condition: string, ...params: (number | string)[]): Row[] {
    const sql = `select json_group_array(json_object(
        'rowId', m.id, 'guid', m.guid, 'subject', ${this.#column("subject")}, 'text', m.text, 'blob', hex(m.attributedBody),
        'at', ${epochMs("m.date")}, 'editedAt', ${epochMs(this.#column("date_edited"))},
        'fromMe', m.is_from_me, 'isSent', ${this.#column("is_sent")}, 'error', ${this.#column("error")},
        'service', m.service, 'handle', h.id, 'chat', c.guid, 'style', c.style,
        'reaction', m.associated_message_type, 'itemType', m.item_type, 'app', ${this.#column("balloon_bundle_id")},
        'quoted', ${this.#column("thread_originator_guid")}, 'hasFiles', ${this.#column("cache_has_attachments")},
        'files', json((select json_group_array(json_object('path', filename, 'mime', mime_type, 'name', transfer_name))
          from (select a.* from message_attachment_join j join attachment a on a.ROWID = j.attachment_id
            where j.message_id = m.id order by a.ROWID)))
      )) as json
      from (select m.ROWID as id, * from message m where ${condition}) m
      left join handle h on h.ROWID = m.handle_id
      left join chat_message_join j on j.message_id = m.id
      left join chat c on c.ROWID = j.chat_id`;
    const rows = z.array(rowSchema).parse(this.#json(sql, ...params));
    return rows.sort((a, b) => a.rowId - b.rowId);
  }

  #strings(sql: string): string[] {
    return z.array(z.string()).parse(this.#json(sql));
  }

  #json(sql: string, ...params: (number | string)[]): unknown {
    const statement = obtain(this.#statements, sql, () => this.#file.prepare(sql));
    return JSON.parse(String((statement.get(params) as { json: unknown }).json));
  }
}
