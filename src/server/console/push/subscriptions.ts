import type { VapidKeys } from "web-push";
import * as z from "zod";
import { SIGN_IN_MS } from "../../../hub/access/sign-ins.ts";
import { readJson, type Tx } from "../../../hub/db/index.ts";
import type { Hub } from "../../../hub/hub.ts";
import { checkEndpoint } from "./endpoint.ts";

const base64Of = (bytes: number) =>
  z.string().refine((text) => /^[\w-]+=*$/.test(text) && Buffer.from(text, "base64url").length === bytes, {
    error: `must be ${bytes} bytes in base64url`,
  });

/** What a browser's `PushSubscription.toJSON()` gives. */
export const subscriptionSchema = z.object({
  endpoint: z.string().max(2000),
  keys: z.object({ p256dh: base64Of(65), auth: base64Of(16) }),
});
export type Subscription = z.output<typeof subscriptionSchema>;

interface Subscriber {
  signIn: string;
  subscription: Subscription;
  /** Why the latest push failed. */
  failure: string | null;
}

/** Where each signed-in browser takes its pushes. A subscription is deleted with its sign-in. */
export class Subscriptions {
  constructor(private readonly uses: Pick<Hub, "db" | "now">) {}

  all(): Subscriber[] {
    const sql = `select sign_in as signIn, subscription, problem as failure from push_subscriptions
      join sign_ins on id = sign_in where at > ?`;
    const rows = this.uses.db.all<Subscriber & { subscription: string }>(sql, this.uses.now() - SIGN_IN_MS);
    const read = rows.map((row) => ({ ...row, subscription: readJson<Subscription>(row.subscription) }));
    return read.filter((row): row is (typeof read)[number] & Subscriber => row.subscription !== undefined);
  }

  find(signIn: string): Subscriber | undefined {
    return this.all().find((each) => each.signIn === signIn);
  }

  save(tx: Tx, signIn: string, subscription: Subscription): void {
    checkEndpoint(subscription.endpoint);
    // A browser that signs in again keeps its endpoint, and must not be told everything twice.
    for (const other of this.all())
      if (other.subscription.endpoint === subscription.endpoint) this.remove(tx, other.signIn);
    tx.run("replace into push_subscriptions values (?, ?, null)", signIn, JSON.stringify(subscription));
  }

  remove(tx: Tx, signIn: string): void {
    tx.run("delete from push_subscriptions where sign_in = ?", signIn);
  }

  setFailure(tx: Tx, signIn: string, failure: string | null): void {
    tx.run("update push_subscriptions set problem = ? where sign_in = ?", failure, signIn);
  }

  /** The pair that signs pushes (RFC 8292). It never changes, since every subscription is bound to the public key. */
  async keys(): Promise<VapidKeys> {
    const { db } = this.uses;
    const { generateVAPIDKeys } = await import("web-push");
    return db.write((tx) => {
      const [stored] = db.all<VapidKeys>("select public_key as publicKey, private_key as privateKey from push_keys");
      const keys = stored ?? generateVAPIDKeys();
      if (!stored) tx.run("insert into push_keys values (?, ?)", keys.publicKey, keys.privateKey);
      return keys;
    });
  }
}
