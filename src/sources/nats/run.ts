import type { Federation } from "../federation.ts";
import type { SourceContext } from "../source.ts";
import type { Status } from "./status.ts";
import type { Streams } from "./streams.ts";

/** What the edge's and the worker's loops share, until one of them fails and the source is run again. */
export interface Run {
  streams: Streams;
  federation: Federation;
  context: SourceContext;
  status: Status;
  signal: AbortSignal;
}
