import { MIGRATIONS } from "../db/migrations/index.ts";
import { openMigrated } from "../db/open.ts";

/** Takes from a restored database the access that has been withdrawn or narrowed in the `current` one. */
export function keepRemovals(restored: string, current: string): void {
  openMigrated(current, MIGRATIONS).close();
  const file = openMigrated(restored, MIGRATIONS);
  try {
    file.prepare("attach ? as latest").run([current]);
    // `added_at` tells a person from a later holder of the same name.
    file.exec(`
      delete from main.people where (source, id, added_at) not in (select source, id, added_at from latest.people);
      replace into main.people select * from latest.people where (source, id) in (select source, id from main.people);
      delete from main.grants where id not in (select id from latest.grants)`);
    for (const table of ["groups", "source_access", "sign_ins", "closed_mailboxes"])
      file.exec(`delete from main.${table}; insert into main.${table} select * from latest.${table}`);
    file.exec("detach latest; pragma wal_checkpoint(truncate)");
  } finally {
    file.close();
  }
}
