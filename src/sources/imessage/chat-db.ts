import { closeSync, openSync } from "node:fs";
import { pathToFileURL } from "node:url";
import Sqlite from "libsql";
import * as z from "zod";
import { codeOf } from "../../base/errors.ts";

export const DEFAULT_DB_PATH = "~/Library/Messages/chat.db";

const DIRECT = 45;
const GROUP = 43;
const APPLE_EPOCH_MS = 978307200000;

const text = z.string().nullable();
const rowSchema = z.object({
  rowId: z.number(),
  guid: z.string(),
  text,
  blob: text,
  at: z.number().nullable(),
  fromMe: z.number().nullable(),
  service: text,
  handle: text,
  chat: text,
  style: z.number().nullable(),
  tapback: z.number().nullable(),
  itemType: z.number().nullable(),
  quoted: text,
  files: z.array(z.object({ path: text, mime: text, name: text })),
});
export type Row = z.output<typeof rowSchema>;

export const isGroup = ({ style }: Row): boolean => style === GROUP;

/** Not a tapback, a sticker or a change to a group, though those can carry text too. */
export function isWritten({ style, tapback, itemType, fromMe }: Row): boolean {
  return !fromMe && !itemType && (tapback ?? 0) < 1000 && (style === DIRECT || style === GROUP);
}

/** The Messages app's database, read-only. */
export class ChatDb {
  readonly #file: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement>();

  constructor(path: string) {
    try {
      // SQLite would say only that it is unable to open the file.
      closeSync(openSync(path, "r"));
    } catch (error) {
      throw new Error(
        codeOf(error) === "ENOENT"
          ? `${path} does not exist. Open Messages and sign in first.`
          : `${path} cannot be read. In System Settings > Privacy & Security, give Full Disk Access to the program that starts the hub (your terminal, or ${process.execPath}), then run: switchboard restart`,
      );
    }
    this.#file = new Sqlite(`${pathToFileURL(path).href}?mode=ro`);
  }

  lastRowId(): number {
    return z.number().parse(this.#json("select coalesce(max(ROWID), 0) as json from message"));
  }

  /** Dates are nanoseconds, too many for a float, so they are divided in SQL. */
  after(rowId: number): Row[] {
    const sql = `select json_group_array(json_object(
        'rowId', m.id, 'guid', m.guid, 'text', m.text, 'blob', hex(m.attributedBody), 'at', m.date / 1000000 + ${APPLE_EPOCH_MS},
        'fromMe', m.is_from_me, 'service', m.service, 'handle', h.id, 'chat', c.guid, 'style', c.style,
        'tapback', m.associated_message_type, 'itemType', m.item_type, 'quoted', m.thread_originator_guid,
        'files', json((select json_group_array(json_object('path', a.filename, 'mime', a.mime_type, 'name', a.transfer_name))
          from message_attachment_join j join attachment a on a.ROWID = j.attachment_id where j.message_id = m.id))
      )) as json
      from (select ROWID as id, * from message where ROWID > ? order by ROWID limit 100) m
      left join handle h on h.ROWID = m.handle_id
      left join chat_message_join j on j.message_id = m.id
      left join chat c on c.ROWID = j.chat_id`;
    return z
      .array(rowSchema)
      .parse(this.#json(sql, rowId))
      .sort((a, b) => a.rowId - b.rowId);
  }

  /** The accounts that recent messages were sent from. */
  ownAccounts(): string[] {
    const sent =
      "select account from message where is_from_me = 1 and account is not null order by ROWID desc limit 5000";
    return z.array(z.string()).parse(this.#json(`select json_group_array(distinct account) as json from (${sent})`));
  }

  directChats(): string[] {
    return z
      .array(z.string())
      .parse(this.#json(`select json_group_array(guid) as json from chat where style = ${DIRECT}`));
  }

  #json(sql: string, ...params: number[]): unknown {
    const statement = this.#statements.get(sql) ?? this.#file.prepare(sql);
    this.#statements.set(sql, statement);
    return JSON.parse(String((statement.get(params) as { json: unknown }).json));
  }
}
