import { useEffect, useState } from "preact/hooks";
import type { ParamsOf, ResultOf } from "../src/link/peer.ts";
import type { ConsoleApi } from "../src/server/console/api.ts";

/** The page's line to the hub. */

export type Result<Name extends keyof ConsoleApi> = ResultOf<ConsoleApi[Name]>;
export type Connection = "online" | "offline" | "signed-out";

const RETRY_MS = 1000;
const news = new EventTarget();
let connection: Connection = "online";

function setConnection(next: Connection): void {
  connection = next;
  news.dispatchEvent(new Event("connection"));
}

export async function post<Answer>(path: string, body: BodyInit): Promise<Answer> {
  const response = await fetch(`/console/${path}`, { method: "POST", body }).catch(() => undefined);
  setConnection(!response || response.status === 502 ? "offline" : response.status === 401 ? "signed-out" : "online");
  if (!response || connection === "offline") throw new Error("The hub cannot be reached.");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export function call<Name extends keyof ConsoleApi>(
  name: Name,
  params: ParamsOf<ConsoleApi[Name]>,
): Promise<Result<Name>> {
  return post(`api/${name}`, JSON.stringify(params));
}

export function refresh(): void {
  news.dispatchEvent(new Event("changed"));
}

/** The browser's own retry gives up on an error page, as a proxy sends while the hub restarts. */
export function listen(): void {
  const stream = new EventSource("/console/live");
  stream.onmessage = refresh;
  stream.onerror = () => {
    stream.close();
    refresh();
    if (connection !== "signed-out") setTimeout(listen, RETRY_MS);
  };
}

export function useConnection(): Connection {
  const [state, setState] = useState(connection);
  useEffect(() => {
    const update = (): void => setState(connection);
    update();
    news.addEventListener("connection", update);
    return () => news.removeEventListener("connection", update);
  }, []);
  return state;
}

/** The answer to a call, kept up to date. One request runs at a time, so an old answer never replaces a newer one. */
export function useLive<Name extends keyof ConsoleApi>(
  name: Name,
  params: ParamsOf<ConsoleApi[Name]>,
): { data?: Result<Name>; error?: string } {
  const [state, setState] = useState<{ data?: Result<Name>; error?: string }>({});
  const key = JSON.stringify(params);
  useEffect(() => {
    let [wanted, loading, gone] = [false, false, false];
    const load = async (): Promise<void> => {
      wanted = true;
      if (loading) return;
      loading = true;
      while (wanted && !gone) {
        wanted = false;
        await call(name, JSON.parse(key)).then(
          (data) => gone || setState({ data }),
          (error: Error) => gone || connection !== "online" || setState({ error: error.message }),
        );
      }
      loading = false;
    };
    void load();
    news.addEventListener("changed", load);
    return () => {
      gone = true;
      news.removeEventListener("changed", load);
    };
  }, [name, key]);
  return state;
}

/** Runs what a button does, and keeps why it failed. */
export function useAction(): { run(work: () => Promise<unknown>): Promise<void>; busy: boolean; error?: string } {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  return {
    ...state,
    async run(work) {
      setState({ busy: true });
      const error = await work().then(
        () => undefined,
        (failure: Error) => failure.message,
      );
      setState({ busy: false, error });
      refresh();
    },
  };
}
