import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import Sqlite from "libsql";

export const OWN_ADDRESS = "Owner@Example.com";

export function attributedBody(text) {
  const bytes = Buffer.from(text);
  const width = bytes.length < 128 ? 0 : bytes.length < 32768 ? 2 : 4;
  const length = Buffer.alloc(1 + width, width === 0 ? bytes.length : 0x80 + width / 2);
  if (width > 0) length.writeUIntLE(bytes.length, 1, width);
  return Buffer.concat([
    Buffer.from("\x04\x0bstreamtyped\x81\xe8\x03\x84\x08NSString\x01\x94\x84\x01\x2b", "latin1"),
    length,
    bytes,
    Buffer.from([0x86, 0x84]),
  ]);
}

/** Nanoseconds since 2001, as SQL, from epoch milliseconds. */
const APPLE_DATE = "(cast(? as integer) - 978307200000) * 1000000";

/** A database with the Messages app's tables, an `osascript` that records its arguments, and a `sips`. */
export class FakeMessages {
  folder = mkdtempSync(join(tmpdir(), "sb-"));
  dbPath = join(this.folder, "chat.db");
  path = `${this.folder}:${process.env.PATH}`;
  /** The columns of the row that Messages writes for each send, or undefined for no row. */
  outcome = { is_sent: 1 };
  /** What the guids of direct chats begin with: "any" from macOS 26, and their service before. */
  prefix = undefined;
  #db = new Sqlite(this.dbPath);
  #recorded = 0;
  #timer = setInterval(() => this.#record(), 20);

  constructor() {
    this.#db.exec(`pragma journal_mode = wal;
      create table message (ROWID integer primary key autoincrement, guid text, text text, attributedBody blob, date integer, is_from_me integer default 0,
        handle_id integer, service text, account text, item_type integer default 0, associated_message_type integer default 0, thread_originator_guid text,
        subject text, date_edited integer default 0, is_sent integer default 0, error integer default 0, balloon_bundle_id text, cache_has_attachments integer default 0);
      create table handle (ROWID integer primary key, id text unique);
      create table chat (ROWID integer primary key, guid text unique, style integer, service_name text);
      create table attachment (ROWID integer primary key, filename text, mime_type text, transfer_name text);
      create table chat_message_join (chat_id integer, message_id integer);
      create table message_attachment_join (message_id integer, attachment_id integer);`);
    const script = `#!/bin/sh\ncd "${this.folder}"\nif [ -e fail ] && [ "$(tr -cd '\\0' < sent | wc -c)" -ge "$(cat fail)" ]; then rm fail; exit 1; fi\ncase "$4" in "any;-;"*) echo "Can't get chat id. (-1728)" >&2; exit 1;; esac\nprintf '%s\\0' "$2" "$4" "$5" >> sent\n`;
    writeFileSync(join(this.folder, "sent"), "");
    writeFileSync(join(this.folder, "osascript"), script, { mode: 0o755 });
    const sips = `#!/bin/sh\n[ "$1 $2 $3 $5" = "-s format jpeg --out" ] && [ -s "$4" ] && { printf 'jpeg of '; cat "$4"; } > "$6"\n`;
    writeFileSync(join(this.folder, "sips"), sips, { mode: 0o755 });
    this.say(OWN_ADDRESS, "long ago", { fromMe: 1 });
  }

  /** Returns the new row's guid. With `chatless`, `putInChat` finishes the row. Other options are its columns. */
  say(handle, text, { service = "iMessage", fromMe = 0, group, file, at = Date.now(), chatless, ...columns } = {}) {
    const guid = randomUUID();
    this.#db.transaction(() => {
      this.#run("insert or ignore into handle (id) values (?)", handle);
      this.#run(
        `insert into message (guid, attributedBody, date, is_from_me, handle_id, service, account)
         values (?, ?, ${APPLE_DATE}, ?, (select ROWID from handle where id = ?), ?, ?)`,
        ...[guid, Buffer.isBuffer(text) ? text : attributedBody(text), at, fromMe, handle, service, `E:${OWN_ADDRESS}`],
      );
      this.update(guid, columns);
      if (!chatless) this.putInChat(guid, group ?? `${this.prefix ?? service};-;${handle}`, service);
      if (file) this.attach(guid, file);
    })();
    return guid;
  }

  update(guid, columns) {
    for (const [name, value] of Object.entries(columns))
      this.#run(`update message set ${name} = ? where guid = ?`, value, guid);
  }

  edit(guid, text, at = Date.now()) {
    const sql = `update message set attributedBody = ?, date_edited = ${APPLE_DATE} where guid = ?`;
    this.#run(sql, attributedBody(text), at, guid);
  }

  putInChat(guid, chat, service = "iMessage") {
    this.#run("insert or ignore into chat (guid, style) values (?, ?)", chat, chat.includes(";+;") ? 43 : 45);
    this.#run("update chat set service_name = ? where guid = ?", service, chat);
    const sql =
      "insert into chat_message_join select c.ROWID, m.ROWID from chat c, message m where c.guid = ? and m.guid = ?";
    this.#run(sql, chat, guid);
  }

  attach(guid, { path = null, mime = null, name = path && basename(path) }) {
    const file = this.#run("insert into attachment values (null, ?, ?, ?)", path, mime, name);
    this.#run("insert into message_attachment_join select ROWID, ? from message where guid = ?", file, guid);
  }

  /** Messages has fetched the file of that name. Returns its path. */
  finishDownload(name, bytes) {
    const path = join(this.folder, name);
    writeFileSync(path, bytes);
    this.#run("update attachment set filename = ? where transfer_name = ?", path, name);
    return path;
  }

  upgradeToMacOs26() {
    this.prefix = "any";
    this.#run("update chat set guid = 'any' || substr(guid, instr(guid, ';'))");
  }

  #run(sql, ...params) {
    return this.#db.prepare(sql).run(params).lastInsertRowid;
  }

  get sent() {
    const fields = readFileSync(join(this.folder, "sent"), "utf8").split("\0");
    return Array.from({ length: Math.floor((fields.length - 1) / 3) }, (_, i) => ({
      script: fields[3 * i],
      guid: fields[3 * i + 1],
      text: fields[3 * i + 2],
    }));
  }

  /**
   * Writes the row of each send. The sandbox fails a file from outside the app's own folder. In the self-chat the row
   * is blank, and a copy comes back as if received.
   */
  #record() {
    for (const { guid, text, script } of existsSync(this.folder) ? this.sent.slice(this.#recorded) : []) {
      this.#recorded++;
      if (!this.outcome) continue;
      const handle = guid.split(";").at(-1);
      const file = script.includes("POSIX") ? { path: text } : undefined;
      const body = file ? "\ufffc" : text;
      const outcome = file && !text.includes("/Library/Messages/Attachments/") ? { error: 25 } : this.outcome;
      const group = script.includes("chat id") ? guid : undefined;
      const service = /service type = (\w+)/.exec(script)?.[1];
      const isSelf = handle === OWN_ADDRESS;
      this.lastSent = this.say(handle, isSelf ? "" : body, { fromMe: 1, group, service, file, ...outcome });
      if (isSelf && !outcome.error) this.say(handle, body, { file });
    }
  }

  close() {
    clearInterval(this.#timer);
    rmSync(this.folder, { recursive: true, force: true });
  }

  get driver() {
    const handleOf = (person) => (person === "me" ? OWN_ADDRESS : person);
    return {
      entry: { type: "imessage", dbPath: this.dbPath },
      people: { approver: "me", member: "+12025550102", stranger: "+12025550103" },
      say: (person, text) => this.say(handleOf(person), text),
      sentTo: (person) => this.sent.filter(({ guid }) => guid.endsWith(handleOf(person))),
      failSend: (successes) => writeFileSync(join(this.folder, "fail"), String(3 * (this.sent.length + successes))),
      close: () => this.close(),
    };
  }
}
