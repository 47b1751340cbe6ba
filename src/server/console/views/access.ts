import * as z from "zod";
import { notFound } from "../../../base/index.ts";
import { publicOrigin } from "../../../config/schema.ts";
import { HTTP } from "../../../hub/access/index.ts";
import { nameBrowser } from "../../../hub/access/sign-ins.ts";
import { accessMethods } from "../../../hub/api/access.ts";
import { accountChange, changedAccount } from "../../../hub/api/account-change.ts";
import type { Hub } from "../../../hub/hub.ts";
import { method } from "../../../link/peer.ts";
import { noParams } from "../../../link/session-messages.ts";
import type { Browser } from "../browser.ts";
import { Subscriptions } from "../push/subscriptions.ts";

const namedChange = accountChange.extend({ source: z.string(), id: z.string() });

/** What the Access view asks. It makes no tokens for senders. */
export function accessViewMethods(hub: Hub) {
  const { db, people, pairings, access, settings, signIns } = hub;
  const { listAccess, pair, remove, removeGroup, setPolicy, revokeSignIn, newSignInCode } = accessMethods(hub);
  return {
    ...{ pair, remove, removeGroup, setPolicy, revokeSignIn, newSignInCode },
    listAccess: method(noParams, async (none, by: Browser) => {
      const subscribed = new Set(new Subscriptions(hub).all().map((each) => each.signIn));
      const { source, id } = by.account;
      return {
        ...(await listAccess.run(none, by)),
        owner: { source, id },
        senders: people.all().filter((account) => account.source === HTTP),
        publicOrigin: publicOrigin(settings.config.http.publicHosts, hub.http.address.url ?? ""),
        allowsAnonymous: settings.config.http.allowAnonymous,
        browsers: signIns.list().map((each) => ({
          ...each,
          browser: nameBrowser(each.browser),
          isThis: each.id === by.signIn,
          getsPushes: subscribed.has(each.id),
        })),
      };
    }),
    changeAccount: method(namedChange, ({ source, id, ...change }, by: Browser) =>
      db.write((tx) => {
        if (!people.find(source, id)) throw notFound(`${source}:${id} no longer has access.`);
        // A source may refuse a role to an account, as iMessage does for SMS.
        if (change.role) hub.sources.get(source)?.source?.personId?.(id, change.role);
        access.allow(tx, changedAccount(hub, source, id, change), by);
      }),
    ),
    decline: method(z.object({ code: z.string() }), ({ code }, by: Browser) =>
      db.write((tx) => {
        const { source, person } = pairings.find(code);
        pairings.remove(tx, source, person);
        access.record(tx, by, `Declined the request of ${source}:${person}.`);
      }),
    ),
  };
}
