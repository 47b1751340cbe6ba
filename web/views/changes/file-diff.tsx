import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { call, type Result } from "../../data/hub.ts";
import { useLoaded } from "../../data/live.ts";
import { Badge, ErrorText } from "../../parts/basics.tsx";
import { LINES_AT_ONCE, Patch } from "./patch.tsx";
import { Size } from "./size.tsx";

interface Props {
  id: number;
  tree: string;
  since?: string;
  file: Result<"showChange">["files"][number];
  isPointedOut: boolean;
  isEager: boolean;
}

/** A file that is only scrolled past is not asked for. */
const DWELL_MS = 100;
const LINE_PX = 20;

/** One file of a change. Its diff is loaded when it comes into view. */
export function FileDiff({ id, tree, since, file, isPointedOut, isEager }: Props): JSX.Element {
  const { path, name, added, removed, isBinary } = file;
  const box = useRef<HTMLDetailsElement>(null);
  const [isWanted, setWanted] = useState(isEager);
  useEffect(() => {
    if (isWanted || !box.current) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const observer = new IntersectionObserver(
      (entries) => {
        clearTimeout(timer);
        if (entries.at(-1)?.isIntersecting) timer = setTimeout(() => setWanted(true), DWELL_MS);
      },
      { root: box.current.closest(".page"), rootMargin: "600px" },
    );
    observer.observe(box.current);
    return () => {
      clearTimeout(timer);
      observer.disconnect();
    };
  }, [isWanted]);
  const { data: patch, error } = useLoaded(JSON.stringify([id, tree, since, path, isWanted]), [], async () =>
    isWanted ? call("diffFile", { id, tree, since, path }) : undefined,
  );
  return (
    <details ref={box} class="file-diff" open>
      <summary>
        <span class="grow path">{name}</span>
        {isPointedOut && <Badge tone="wait">look closely</Badge>}
        {!isBinary && <Size added={added} removed={removed} />}
      </summary>
      {error ? (
        <ErrorText text={error} />
      ) : patch === undefined ? (
        <p class="soft note" style={{ height: `${LINE_PX * (2 + Math.min(added + removed, LINES_AT_ONCE))}px` }}>
          Loading…
        </p>
      ) : patch === null ? (
        <p class="warning">
          This diff is too large to show. The hub's owner can read it with <code>switchboard changes diff {id}</code>.
        </p>
      ) : (
        <Patch text={patch} path={path} />
      )}
    </details>
  );
}
