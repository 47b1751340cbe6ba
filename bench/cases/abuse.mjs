// Plays hostile inputs beside steady ordinary traffic. A row that is past either bound is marked MISSED, and fails the run.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { simulate } from "../../dist/testing.js";
import { ATTACKS } from "../abuse/attacks.mjs";
import { SECRET } from "../abuse/client.mjs";
import { hasNats, NATS_ATTACKS, startNats } from "../abuse/nats.mjs";
import { CLI, FAKE_CHAT, Hub, median, megabytes } from "../harness.mjs";
import { round, show } from "../report.mjs";

const BOUNDS = { stranger: { mb: 300, extraMs: 250 }, authenticated: { mb: 500, extraMs: 1000 } };

const WEBHOOK = { type: "webhook", secretEnv: "SECRET", header: "x-signature" };

export async function abuse() {
  const only = new RegExp(process.env.BENCH_ATTACKS ?? "", "i");
  const chosen = (group) => Object.entries(group).filter(([name]) => only.test(name));
  for (const attacks of ATTACKS.map(chosen)) if (attacks.length > 0) await playAgainstOneHub(attacks);

  if (chosen(NATS_ATTACKS).length === 0) return;
  if (!hasNats) return show("Attacks through NATS", "skipped: no nats-server");
  const nats = await startNats();
  await playAgainstOneHub(chosen(NATS_ATTACKS), nats);
  await nats.stop();
}

async function playAgainstOneHub(attacks, nats) {
  const config = {
    delivery: { window: nats ? 20 : 0 },
    sources: {
      ci: WEBHOOK,
      dropped: WEBHOOK,
      routed: WEBHOOK,
      gitea: { type: "gitea", secretEnv: "SECRET" },
      chat: FAKE_CHAT,
      ...(nats && { forwarded: WEBHOOK, ...nats.sources }),
    },
    routes: [
      { source: "dropped", drop: true },
      { source: "routed", where: { log: "*" } },
      ...(nats ? [{ source: "forwarded", forward: "edge" }] : []),
    ],
  };
  const hub = await Hub.start(config, `SECRET=${SECRET}`);
  await hub.call("allow", { source: "chat", id: "ann", role: "member" });
  await hub.call("addSender", { name: "approver", token: "approver", role: "approver" });
  const claude = await simulate({ command: process.execPath, args: [CLI, "mcp"], env: hub.env, cwd: hub.root });
  const traffic = new Worker(new URL("../abuse/ordinary.mjs", import.meta.url), { workerData: hub.port });
  const ordinaryRequests = async () => {
    traffic.postMessage("report");
    return (await once(traffic, "message"))[0];
  };
  await delay(1000);
  const usualMs = median((await ordinaryRequests()).map(({ ms }) => ms));

  for (const [name, { sizes, prepare, play, isStranger }] of attacks)
    for (const size of sizes) {
      if (prepare) await prepare({ nats }, size).then(ordinaryRequests);
      // This resets the peak that Linux reports.
      writeFileSync(`/proc/${hub.pid}/clear_refs`, "5");
      const outcomes = [await play({ hub, port: hub.port, claude, nats }, size)].flat();
      await delay(200);
      const requests = await ordinaryRequests();
      const peak = megabytes(hub.pid, "VmHWM");
      const extraMs = Math.max(0, ...requests.map(({ ms }) => ms - usualMs));
      const failed = requests.filter((request) => request.failed).length;
      const bound = isStranger ? BOUNDS.stranger : BOUNDS.authenticated;
      const isHarmless = peak < bound.mb && extraMs < bound.extraMs && failed === 0;
      if (!isHarmless) process.exitCode = 1;
      const harm = `${round(peak)} MB, ${round(extraMs)} ms longer${failed > 0 ? `, ${failed} refused` : ""}`;
      show(`${name}: ${size.toLocaleString("en")}`, `${isHarmless ? "" : "MISSED: "}${harm} (${count(outcomes)})`);
    }
  await Promise.all([traffic.terminate(), claude.close()]);
  hub.stop();
}

function count(outcomes) {
  return [...new Set(outcomes)]
    .map((kind) => `${outcomes.filter((each) => each === kind).length} × ${kind}`)
    .join(", ");
}
