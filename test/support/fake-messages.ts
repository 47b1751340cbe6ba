import { randomUUID } from "node:crypto";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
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

/** A database with the Messages app's tables, and an `osascript` that records its arguments. */
export class FakeMessages {
  folder = mkdtempSync(join(tmpdir(), "sb-"));
  dbPath = join(this.folder, "chat.db");
  path = `${this.folder}:${process.env.PATH}`;
  #db = new Sqlite(this.dbPath);
  #echoed = 0;
  #timer = setInterval(() => this.#echo(), 50);

  constructor() {
    this.#db.exec(`pragma journal_mode = wal;
      create table message (ROWID integer primary key autoincrement, guid text, text text, attributedBody blob, date integer, is_from_me integer default 0,
        handle_id integer, service text, account text, item_type integer default 0, associated_message_type integer default 0, thread_originator_guid text);
      create table handle (ROWID integer primary key, id text unique);
      create table chat (ROWID integer primary key, guid text unique, style integer);
      create table attachment (ROWID integer primary key, filename text, mime_type text, transfer_name text);
      create table chat_message_join (chat_id integer, message_id integer);
      create table message_attachment_join (message_id integer, attachment_id integer);`);
    const script = `#!/bin/sh\ncd "${this.folder}"\nif [ -e fail ] && [ "$(tr -cd '\\0' < sent | wc -c)" -ge "$(cat fail)" ]; then rm fail; exit 1; fi\nprintf '%s\\0' "$2" "$3" "$4" >> sent\n`;
    writeFileSync(join(this.folder, "sent"), "");
    writeFileSync(join(this.folder, "osascript"), script, { mode: 0o755 });
    this.say(OWN_ADDRESS, "long ago", { fromMe: 1 });
  }

  say(handle, text, { service = "iMessage", fromMe = 0, tapback = 0, group, file } = {}) {
    const run = (sql, ...params) => this.#db.prepare(sql).run(params).lastInsertRowid;
    const guid = group ?? `${service};-;${handle}`;
    this.#db.transaction(() => {
      run("insert or ignore into handle (id) values (?)", handle);
      run("insert or ignore into chat (guid, style) values (?, ?)", guid, group ? 43 : 45);
      const row = run(
        `insert into message (guid, attributedBody, date, is_from_me, handle_id, service, account, associated_message_type)
         values (?, ?, (unixepoch() - 978307200) * 1000000000, ?, (select ROWID from handle where id = ?), ?, ?, ?)`,
        ...[
          randomUUID(),
          Buffer.isBuffer(text) ? text : attributedBody(text),
          fromMe,
          handle,
          service,
          `E:${OWN_ADDRESS}`,
          tapback,
        ],
      );
      run("insert into chat_message_join select ROWID, ? from chat where guid = ?", row, guid);
      if (file)
        run(
          "insert into message_attachment_join values (?, ?)",
          row,
          run("insert into attachment values (null, ?, 'image/png', ?)", file, file.split("/").at(-1)),
        );
    })();
  }

  get sent() {
    const fields = readFileSync(join(this.folder, "sent"), "utf8").split("\0");
    return Array.from({ length: Math.floor((fields.length - 1) / 3) }, (_, i) => ({
      script: fields[3 * i],
      guid: fields[3 * i + 1],
      text: fields[3 * i + 2],
    }));
  }

  /** What is sent to the self-chat comes back as if received. */
  #echo() {
    for (const { guid, text, script } of existsSync(this.folder) ? this.sent.slice(this.#echoed) : []) {
      this.#echoed++;
      if (guid.endsWith(OWN_ADDRESS))
        this.say(OWN_ADDRESS, ...(script.includes("POSIX") ? ["\ufffc", { file: text }] : [text]));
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
