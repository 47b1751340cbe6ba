import { conflict, raise, unavailable } from "../../base/index.ts";
import { method, type Peer } from "../../link/peer.ts";
import { type HubApi, noParams, type SessionApi, toHub } from "../../link/session-messages.ts";
import { describeSkew, OUR_VERSIONS } from "../../link/versions.ts";
import type { Hub } from "../hub.ts";
import type { TerminalDriver } from "../terminals/driver.ts";

/** What `switchboard mcp` may ask of the hub, on one connection. */
export function sessionMethods(hub: Hub, peer: Peer<SessionApi>): HubApi {
  const { db, now, terminals, terminalTurns, runTool, approvals, isStopping } = hub;
  const { prompts } = approvals;
  let driver: TerminalDriver | undefined;
  let refusal: string | undefined = "A session must greet the hub first.";
  const joined = (): TerminalDriver => driver ?? raise(unavailable("This session has not joined the hub."));

  return {
    greet: method(toHub.greet, ({ versions }) => {
      refusal = describeSkew(OUR_VERSIONS, versions);
      return OUR_VERSIONS;
    }),
    join: method(toHub.join, async ({ session: info, pushed }) => {
      if (refusal) {
        // Its user would otherwise just stop getting events. A session shows an id once, however often it tries again.
        const notice = { content: `Tell the user: ${refusal}`, meta: { event_id: "version-mismatch" } };
        if (info.listening && info.ready) peer.call("push", { events: [notice] }).catch(() => {});
        throw conflict(refusal);
      }
      const result = await terminals.join(info, peer, pushed);
      driver = result.driver;
      // When it is the hub that leaves, sessions keep what they hold.
      void peer.closed.then(() => isStopping() || terminals.leave(result.driver));
      return { name: driver.session.name, settled: result.settled };
    }),
    update: method(toHub.update, (state) => {
      joined().update(state, now());
      db.writeLater(() => {});
    }),
    tool: method(toHub.tool, ({ key, name, input }) => runTool(name, input, { session: joined().session, key })),
    prompt: method(toHub.prompt, (asked) => db.write((tx) => prompts.open(tx, joined().session.ref, asked))),
    closePrompt: method(toHub.closePrompt, ({ key, outcome, took }) =>
      db.write((tx) => prompts.withdraw(tx, key, outcome, took)),
    ),
    canAsk: method(noParams, () => prompts.canAsk(joined().session)),
    receipt: method(toHub.receipt, ({ ids }) => db.write((tx) => terminalTurns.receipt(tx, joined().session, ids))),
    turnEnded: method(toHub.turnEnded, (report) =>
      db.write((tx) => {
        if (report.outcome === "cleared") approvals.conversationEnded(tx, joined().session.id);
        return terminalTurns.ended(tx, joined().session, report);
      }),
    ),
  };
}
