import fc from "fast-check";
import { expect, test } from "vitest";
import { Bench } from "../../support/in-process.ts";

const WINDOW = 3;
const CHATS = ["http:a", "http:b"];
const pick = fc.nat(20);
const step = fc.oneof(
  { weight: 6, arbitrary: fc.record({ do: fc.constant("post"), chat: fc.constantFrom(...CHATS, undefined) }) },
  { weight: 3, arbitrary: fc.record({ do: fc.constant("join"), listening: fc.constantFrom(true, true, false) }) },
  { weight: 8, arbitrary: fc.record({ do: fc.constantFrom("leave", "ack", "ack", "inbox"), who: pick, which: pick }) },
  { weight: 1, arbitrary: fc.record({ do: fc.constant("restart") }) },
  { weight: 1, arbitrary: fc.record({ do: fc.constant("wait") }) },
);

/** The rules as a user would state them. Routing may choose any listener; everything else is predicted. */
class Model {
  events = new Map();
  clients = [];

  held = (client) => [...this.events.values()].filter(({ holder }) => holder === client);

  observePushes() {
    const pushes = this.clients.flatMap((client) =>
      client.events.slice(client.observed ?? 0).map(({ meta }) => ({ client, meta })),
    );
    for (const { client, meta } of pushes) {
      const event = this.events.get(meta.event_id);
      expect(event.state, "only a queued event is pushed").toBe("queued");
      expect(client.info.listening).toBe(true);
      const earlier = [...this.events.values()].find((other) => other.chat === event.chat && other.state === "queued");
      if (event.chat) expect(earlier, "a chat's events are pushed in order").toBe(event);
      Object.assign(event, { state: "pushed", holder: client, attempts: event.attempts + 1 });
      expect(Number(meta.attempt ?? 1)).toBe(event.attempts);
    }
    for (const client of this.clients) {
      client.observed = client.events.length;
      expect(this.held(client).filter(({ state }) => state === "pushed").length).toBeLessThanOrEqual(WINDOW);
      expect(new Set(client.events.map(({ meta }) => meta.event_id)).size, "no session is pushed an event twice").toBe(
        client.events.length,
      );
    }
  }

  async apply(bench, { chat, listening, who, which, ...step }) {
    const client = this.clients[who % this.clients.length];
    if (step.do === "post") {
      const id = await bench.add("text", { chat });
      this.events.set(id, { id, chat, state: "queued", attempts: 0 });
    } else if (step.do === "join") {
      this.clients.push(await bench.join("app", { listening }));
    } else if (step.do === "restart") {
      bench.restart();
      for (const each of this.clients) await bench.rejoin(each);
    } else if (step.do === "wait") {
      await bench.pass(150_000);
    } else if (client && step.do === "leave") {
      for (const event of this.held(client))
        Object.assign(event, { holder: undefined, state: event.attempts >= 3 ? "parked" : "queued" });
      this.clients.splice(this.clients.indexOf(client), 1);
      await bench.leave(client);
    } else if (client && step.do === "ack") {
      const event = this.held(client)[which % this.held(client).length];
      if (!event) return;
      await bench.tool(client, "ack", { event_ids: [event.id] });
      Object.assign(event, { holder: undefined, state: "done" });
    } else if (client) {
      const listed = [...(await bench.tool(client, "inbox")).text.matchAll(/"event_id":"(\w+)"/g)].map((match) =>
        this.events.get(match[1]),
      );
      expect(listed).toEqual(expect.arrayContaining(this.held(client)));
      for (const event of listed) {
        if (event.holder !== client) expect(["queued", "parked"]).toContain(event.state);
        Object.assign(event, {
          state: "seen",
          holder: client,
          attempts: event.attempts + (event.holder === client ? 0 : 1),
        });
      }
    }
  }
}

test("whatever happens, each event has one holder, keeps its order, and is settled exactly once", async () => {
  const property = fc.asyncProperty(fc.array(step, { minLength: 20, maxLength: 60 }), async (steps) => {
    const bench = new Bench({ delivery: { window: WINDOW } });
    const model = new Model();
    try {
      for (const each of steps) {
        await model.apply(bench, each);
        model.observePushes();
        for (const { id, state } of model.events.values()) expect(bench.state(id)).toBe(state);
      }

      for (const client of model.clients) await bench.leave(client);
      const last = await bench.join("app");
      const drained = [];
      for (let ids = [""]; ids.length > 0; drained.push(...ids)) {
        ids = [...(await bench.tool(last, "inbox")).text.matchAll(/"event_id":"(\w+)"/g)].map((match) => match[1]);
        if (ids.length > 0) await bench.tool(last, "ack", { event_ids: ids });
      }
      const open = [...model.events.values()].filter(({ state }) => state !== "done");
      expect(drained.sort()).toEqual(open.map(({ id }) => id).sort());
      expect((await bench.control("status")).events).toMatchObject({
        done: model.events.size,
        queued: 0,
        pushed: 0,
        seen: 0,
        parked: 0,
      });
    } finally {
      bench.close();
    }
  });
  await fc.assert(property, { seed: 20261225, numRuns: 60 });
});
