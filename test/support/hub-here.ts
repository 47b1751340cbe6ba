import { vi } from "vitest";
import { createHome } from "../../src/config/home.ts";
import { controlMethods } from "../../src/hub/api/control.ts";
import { serveLink } from "../../src/hub/api/link-server.ts";
import { takeLock } from "../../src/hub/db/lock.ts";
import { createHub } from "../../src/hub/hub.ts";
import { Listener } from "../../src/server/listener.ts";

/**
 * Runs a hub in the test's own process, with its real socket, port and sources, so that sessions and commands reach it
 * as they reach any hub. That saves loading the hub's code again for each test. It cannot be killed, and it stands
 * still while the test blocks, as in `execSync`.
 */
export async function serveHere(home, env) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  createHome(home);
  const unlock = takeLock(home.lock);
  if (!unlock) throw new Error("A hub is already running.");
  const hub = createHub(home);
  const listener = new Listener(hub);
  hub.settings.onChange = async () => {
    await hub.applySettings();
    await listener.sync();
  };
  hub.settings.watch();
  await hub.settings.onChange();

  let stopped;
  const stop = () => {
    stopped ??= (async () => {
      listener.close();
      await Promise.all([hub.stop(), link.close()]);
      hub.db.close();
      unlock();
    })();
    return stopped;
  };
  const link = await serveLink(
    hub,
    controlMethods(hub, () => setImmediate(stop)),
  );
  hub.start();
  hub.log.info("started");
  return { hub, stop };
}
