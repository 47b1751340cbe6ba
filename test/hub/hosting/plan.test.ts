import { expect, test } from "vitest";
import { plan } from "../../../src/hub/hosting/plan.ts";

// Each conversation has a folder of its own, unless the row gives one.
const work = (id, more) => ({ project: "app", conversation: id, folder: id, isFromPerson: true, lastSeq: 9, ...more });
const webhook = (id, more) => work(id, { isFromPerson: false, ...more });
const idle = (id, more) => ({ conversation: id, folder: id, phase: "running", isBusy: false, idleSince: 0, ...more });
const busy = (id, more) => idle(id, { isBusy: true, ...more });
const fault = (more) => ({
  project: "app",
  conversation: "",
  detail: { code: "crash" },
  raisedAt: 50,
  retryAt: 200,
  ...more,
});
const overran = (throughSeq) =>
  fault({ conversation: "a", detail: { code: "overran", throughSeq }, retryAt: undefined });
const shared = { folder: "app" };

test.each([
  ["work starts while there are slots", {}, [work("a"), work("b"), work("c")], "start a, start b, c waits for slot"],
  ["an idle process takes its own work", { running: [idle("a")] }, [work("a")], "deliver a"],
  [
    "a person adds to their turn",
    { running: [busy("a"), busy("b")] },
    [work("c"), work("a")],
    "c waits for slot, deliver a",
  ],
  ["a webhook joins a turn that holds nobody up", { running: [busy("a")] }, [webhook("a")], "deliver a"],
  [
    "but not one whose slot is wanted",
    { running: [busy("a"), busy("b")] },
    [work("c"), webhook("a")],
    "c waits for slot, a waits for own-turn",
  ],
  [
    "nor one whose folder is",
    { running: [busy("a", shared)] },
    [work("b", shared), webhook("a", shared)],
    "b waits for folder, a waits for own-turn",
  ],
  ["one turn starts in a folder", {}, [work("a", shared), work("b", shared)], "start a, b waits for folder"],
  ["an idle process holds no folder", { running: [idle("a", shared)] }, [work("b", shared)], "start b"],
  [
    "the longest idle makes room",
    { running: [idle("a", { idleSince: 5 }), idle("b")] },
    [work("c")],
    "end b, c waits for ending",
  ],
  [
    "but not one that has just been given work",
    { running: [idle("a"), busy("b")] },
    [work("a"), work("c")],
    "deliver a, c waits for slot",
  ],
  [
    "later work does not keep the slot that earlier work needs",
    { running: [idle("a"), busy("b")] },
    [work("c"), work("a")],
    "end a, c waits for ending, a waits for ending",
  ],
  [
    "a process on its way out is room enough",
    { running: [idle("a"), idle("b", { phase: "finishing" })] },
    [work("c")],
    "c waits for ending",
  ],
  [
    "a conversation waits for its last process",
    { running: [busy("a", { phase: "finishing" })] },
    [work("a")],
    "a waits for ending",
  ],
  [
    "an outdated process is replaced",
    { running: [idle("a", { isOutdated: true })] },
    [work("a")],
    "end a, a waits for ending",
  ],
  ["but not in the middle of a turn", { running: [busy("a", { isOutdated: true })] }, [work("a")], "deliver a"],
  [
    "a project's fault holds only that project",
    { faults: [fault()] },
    [work("a"), work("b", { project: "web" })],
    "a waits for fault, start b",
  ],
  [
    "a conversation's fault holds only it",
    { faults: [fault({ conversation: "a" })] },
    [work("a"), work("b")],
    "a waits for fault, start b",
  ],
  [
    "work on other code needs a new process",
    { running: [idle("a")] },
    [work("a", { needsFetch: true })],
    "end a, a waits for ending",
  ],
  ["and joins no turn", { running: [busy("a")] }, [work("a", { needsFetch: true })], "a waits for own-turn"],
  ["a pause ends", { faults: [fault({ retryAt: 100 })] }, [work("a")], "start a"],
  ["also when the clock is set back", { faults: [fault({ raisedAt: 150 })] }, [work("a")], "start a"],
  [
    "a fault with no time to retry holds on",
    { faults: [fault({ retryAt: undefined })] },
    [work("a")],
    "a waits for fault",
  ],
  ["a turn that overran waits", { faults: [overran(9)] }, [work("a")], "a waits for fault"],
  ["until something newer comes", { faults: [overran(8)] }, [work("a")], "start a"],
])("%s", (_name, snapshot, waiting, expected) => {
  const steps = plan({ now: 100, maxSessions: 2, faults: [], running: [], waiting, ...snapshot });
  const words = steps.map(({ step, work, conversation = work.conversation, why }) =>
    why ? `${conversation} waits for ${why.wait}` : `${step} ${conversation}`,
  );
  expect(words.join(", ")).toBe(expected);
});
