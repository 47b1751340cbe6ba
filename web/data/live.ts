import { useEffect, useState } from "preact/hooks";
import { SECOND } from "../../src/base/units.ts";
import type { Topic } from "../../src/server/console/topics.ts";
import { describeFailure } from "./errors.ts";
import { call, connection, isPassing, type Name, type Params, type Result } from "./hub.ts";
import { changes } from "./stream.ts";

export interface Live<Data> {
  data?: Data;
  error?: string;
}

const RETRY_MS = 2 * SECOND;
const MAX_KEPT = 40;

/** What was loaded last, to be shown again while the hub is away. */
const kept = new Map<string, unknown>();

function keep(name: string, data: unknown): void {
  kept.delete(name);
  kept.set(name, data);
  for (const oldest of [...kept.keys()].slice(0, -MAX_KEPT)) kept.delete(oldest);
}

/**
 * Data that is loaded again whenever one of its topics changes. What was loaded for another `key` is never returned.
 * One request runs at a time, so an old answer cannot replace a newer one. With `keptAs`, it outlives the view.
 */
export function useLoaded<Data>(
  key: string,
  topics: readonly Topic[],
  load: () => Promise<Data>,
  keptAs = "",
): Live<Data> {
  const [state, setState] = useState<Live<Data> & { key?: string }>({});
  const recall = (): Data | undefined => kept.get(keptAs) as Data | undefined;
  useEffect(() => {
    let [isWanted, isLoading, isGone] = [false, false, false];
    const attempt = async (): Promise<number> => {
      const start = Date.now();
      try {
        const data = await load();
        if (keptAs && !isGone) keep(keptAs, data);
        if (!isGone) setState({ key, data });
        // A slow query, such as a search during a storm of events, must not keep the hub busy.
        return Math.min(RETRY_MS, 3 * (Date.now() - start));
      } catch (error) {
        if (isPassing(error)) isWanted = true;
        else kept.delete(keptAs);
        // Data that is on screen stays there, under the banner that says that the hub is away.
        if (!isGone)
          setState((old) => {
            const data = isPassing(error) && ((old.key === key && old.data) || recall());
            return data ? { key, data } : { key, error: describeFailure(error) };
          });
        return RETRY_MS;
      }
    };
    const refresh = async (): Promise<void> => {
      isWanted = true;
      if (isLoading) return;
      isLoading = true;
      while (isWanted && !isGone) {
        isWanted = false;
        const pause = await attempt();
        if (isWanted) await new Promise((resolve) => setTimeout(resolve, pause));
      }
      isLoading = false;
    };
    void refresh();
    const unlisten = changes.listen(() => changes.value.some((topic) => topics.includes(topic)) && refresh());
    return () => {
      isGone = true;
      unlisten();
    };
  }, [key]);
  return state.key === key ? state : { data: connection.value === "offline" ? recall() : undefined };
}

/** The answer to a call, kept up to date. */
export function useLive<Method extends Name>(
  name: Method,
  params: Params<Method>,
  topics: readonly Topic[] = ["records", "overview"],
): Live<Result<Method>> {
  const key = JSON.stringify([name, params]);
  return useLoaded(key, topics, () => call(name, params), key);
}

export interface Action {
  run(work: () => Promise<unknown>): Promise<void>;
  isBusy: boolean;
  error?: string;
}

/** Runs what a button does, and keeps why it failed. */
export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "run">>({ isBusy: false });
  return {
    ...state,
    async run(work) {
      setState({ isBusy: true });
      setState({ isBusy: false, error: await work().then(() => undefined, describeFailure) });
    },
  };
}
