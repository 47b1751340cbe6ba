import { expandPath, forbidden, invalid, MIB } from "../../base/index.ts";
import { defineSource, type Place } from "../source.ts";
import { ChatDb, DEFAULT_DB_PATH, DIRECT } from "./chat-db.ts";
import { markText } from "./content.ts";
import { readAttachment } from "./files.ts";
import { guessRegion, normaliseHandle } from "./handles.ts";
import { OWNER, toIncoming } from "./incoming.ts";
import type { ImessageOptions } from "./manifest.ts";
import { endOf, type Recipient, send } from "./send.ts";
import { Watcher } from "./watch.ts";

export default defineSource<ImessageOptions>({
  create({ dbPath, allowSms, owners = [] }, context) {
    if (process.platform !== "darwin" && !dbPath)
      throw invalid("iMessage works only on macOS. Remove this source here.");
    const db = new ChatDb(expandPath(dbPath ?? DEFAULT_DB_PATH));
    const accounts = [...db.ownAccounts(), ...owners];
    const region = guessRegion(accounts.flatMap((account) => normaliseHandle(account) ?? []));
    const handleOf = (given: string): string | undefined => normaliseHandle(given, region);
    const own = accounts.flatMap((account) => handleOf(account) ?? []);

    const recipientOf = ({ kind, id }: Place): Recipient => {
      if (kind === "group") return { id, via: "group" };
      const handles = id === OWNER ? own : [id];
      const theirs = db
        .chats()
        .filter(({ guid, style }) => style === DIRECT && handles.includes(handleOf(endOf(guid)) ?? ""));
      const chat =
        theirs.find(({ guid }) => guid === context.load(`chat ${id}`)) ??
        theirs.find(({ service }) => service === "iMessage") ??
        theirs[0];
      const isText = allowSms && id !== OWNER && /^(?:SMS|RCS)$/.test(chat?.service ?? "");
      return { id: endOf(chat?.guid ?? handles[0] ?? id), via: isText ? "SMS" : "iMessage", isSelf: id === OWNER };
    };

    return {
      pairing: false,
      limits: { text: 10_000 - markText("").length, fileBytes: 100 * MIB },

      async run(signal) {
        if (own.length > 0) await context.admitOwner(OWNER);
        // An upgrade to macOS 26 changes the start of each group's id.
        const guids = db.chats().map(({ guid }) => guid);
        for (const { id } of context.places()) {
          const moved = id.replace(/^\w+;\+;/, "any;+;");
          if (!guids.includes(id) && guids.includes(moved)) await context.moveGroup(id, moved);
        }
        const watcher = new Watcher(db, context, (row) => toIncoming(row, db, { own, handleOf, allowSms }));
        await watcher.start();
        const addresses = [...new Set(own)].join(" or ");
        context.connected(
          addresses ? `write to yourself at ${addresses}` : 'no address of yours was found: list it in "owners"',
        );
        await watcher.follow(signal);
      },

      personId(given, role) {
        const handle = given === OWNER ? OWNER : handleOf(given);
        const fix = "Write a number with its country code, as in +15551234567.";
        if (!handle) throw invalid(`${given} is not an address or a phone number. ${fix}`);
        const id = own.includes(handle) ? OWNER : handle;
        if (role === "approver" && id !== OWNER)
          throw forbidden('On iMessage only the owner approves. If this is you, list it in the source\'s "owners".');
        return id;
      },

      send: async (message) => send(db, context, recipientOf(message.place), message),
      download: (attachment) => readAttachment(db, attachment),
    };
  },
});
