// Every frame is a recorded one, with this run's values in place of the recorded ones.
import { randomUUID } from "node:crypto";
import { sessionId } from "./state.mjs";
import { readTranscript } from "./transcripts.mjs";

const transcripts = new Map();
const asked = new Map();
export const input = { isClosed: false };

/** The frames of a transcript that have this type, subtype or state. */
export function recorded(name, kind) {
  if (!transcripts.has(name)) transcripts.set(name, readTranscript(name));
  const frames = transcripts
    .get(name)
    .filter(({ type, subtype, state, request }) => [type, subtype, state, request?.subtype].includes(kind));
  if (frames.length === 0) throw new Error(`The transcript "${name}" has no ${kind}.`);
  return frames;
}

export function write(frame, values) {
  const ids = { uuid: frame.uuid && randomUUID(), session_id: frame.session_id && sessionId };
  process.stdout.write(`${JSON.stringify({ ...frame, ...ids, ...values })}\n`);
}

/** Writes the first such frame. */
export const replay = (name, kind, values) => write(recorded(name, kind)[0], values);

/** Resolves with the host's answer, or with nothing if none can come. */
export function ask(frame, values) {
  const request_id = randomUUID();
  write(frame, { request_id, request: { ...frame.request, ...values } });
  return input.isClosed ? undefined : new Promise((resolve) => asked.set(request_id, resolve));
}

export function takeAnswer(frame) {
  const { request_id, response } = frame.response;
  if (!asked.has(request_id)) return;
  replay("tool-asked", "control_response", { response: frame.response });
  asked.get(request_id)(response);
  asked.delete(request_id);
}

export function dropRequests() {
  for (const [request_id, resolve] of asked) {
    if (!input.isClosed) replay("interrupt", "control_cancel_request", { request_id });
    resolve();
  }
  asked.clear();
}
