import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { AuditTable } from "../../../src/hub/access/audit.ts";
import { Database } from "../../../src/hub/db/database.ts";
import { tempFolder } from "../../support/world.ts";

test("pruning drops only old refusals, and a damaged entry does not stop it", async () => {
  const db = new Database(join(tempFolder(), "db"), () => {});
  onTestFinished(() => db.close());
  const audit = new AuditTable(db, (text) => text);
  const entries = { 1: "{damaged", 2: '{"kind":"refusal"}', 3: '{"kind":"access"}', 200000: '{"kind":"refusal"}' };
  await db.write((tx) => {
    for (const [id, entry] of Object.entries(entries)) tx.run("insert into audit values (?, 0, ?)", Number(id), entry);
  });
  await db.write((tx) => audit.prune(tx));
  expect(audit.latest({ limit: 10 }).map(({ id }) => id)).toEqual([200000, 3, 1]);
});
