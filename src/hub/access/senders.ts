/** The people who come in over HTTP, known by their tokens. */

import { conflict, invalid, sameName } from "../../base/index.ts";
import type { Tx } from "../db/index.ts";
import type { Access } from "./access.ts";
import { ANONYMOUS, HTTP } from "./chat-id.ts";
import { hashToken, newToken, type PeopleTable, type Person } from "./people.ts";
import type { Principal } from "./principal.ts";

type Uses = { people: PeopleTable; access: Access };
type Sender = Pick<Person, "role" | "person" | "sessions">;

/** Returns the token. The checks run in the transaction, so of two calls for one name only the first succeeds. */
export function addSender(tx: Tx, uses: Uses, account: Person, by: Principal, token = newToken()): string {
  const { people, access } = uses;
  const name = account.id;
  if (!/^[\p{L}\p{N}][\p{L}\p{N}_.@-]{0,63}$/u.test(name) || sameName(name, ANONYMOUS))
    throw invalid(`A sender's name is up to 64 letters, digits and _.@-, and is not "${ANONYMOUS}".`);
  if (!/^[\x21-\x7e]{1,512}$/.test(token))
    throw invalid("A token must fit in a header: ASCII, with no spaces. Leave out --token to get a random one.");
  const owner = people.idWithToken(token);
  if (owner !== undefined && owner !== name)
    throw conflict(`The sender "${owner}" has that token. Choose another, or leave out --token.`);
  const taken = listSenders(people).find((sender) => sameName(sender.name, name))?.name;
  // Running the same command again, or with another role, is harmless. Replacing a token unasked is not.
  if (taken && owner !== name)
    throw conflict(`The sender "${taken}" exists. To replace its token, first run: switchboard sender remove ${taken}`);
  access.allow(tx, account, by, hashToken(token));
  return token;
}

export function listSenders(people: PeopleTable): (Sender & { name: string })[] {
  const senders = people.all().filter(({ source }) => source === HTTP);
  return senders.map(({ id, role, person, sessions }) => ({ name: id, role, person, sessions }));
}
