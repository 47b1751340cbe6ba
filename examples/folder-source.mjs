import { appendFile, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { defineSource } from "switchboard-channel";
import * as z from "zod";

// A chat made of files: NUMBER.PERSON.txt is a message, and PERSON.log gets the answers.
export default defineSource({
  options: z.object({ folder: z.string() }),
  create: ({ folder }, context) => ({
    async run(signal) {
      for (;;) {
        for (const file of (await readdir(folder)).sort()) {
          const [, id, person] = /^(\d+)\.(\w+)\.txt$/.exec(file) ?? [];
          if (!id || !person) continue;
          await context.accept({ id, sender: { id: person }, text: await readFile(join(folder, file), "utf8") });
          await rm(join(folder, file)); // Only now that it is stored.
        }
        context.connected(folder);
        await delay(200, undefined, { signal });
      }
    },
    async send({ place, text }) {
      await appendFile(join(folder, `${place.id}.log`), `${JSON.stringify(text)}\n`);
      return undefined;
    },
  }),
});
