import { randomUUID } from "node:crypto";
import { Changes, conflict, deadline, jsonOrText, SECOND } from "../../base/index.ts";
import { askDialog, DIALOG_TOOLS } from "../../link/dialogs.ts";
import type { AnsweredPrompt, PromptDetails } from "../../link/session-messages.ts";
import { type Decision, limitPreview, MAX_INPUT_LENGTH, type PermissionRequest } from "../../protocol/permission.ts";
import type { HubClient } from "../hub-client.ts";
import { type Call, CallsInProgress, showsInput } from "./calls.ts";
import type { Turn } from "./turn.ts";

const AT_TERMINAL = "Settled at the terminal.";
/** Claude Code relays a prompt and calls its hook at about the same moment. Each waits this long for the other. */
const PAIRING_MS = SECOND / 2;

interface Open {
  key: string;
  request: PermissionRequest;
  /** The call that a hook reported for it. */
  call?: Call;
  /** Claude Code does not know its id, so the answer goes back through the hook. */
  byHook: boolean;
  isReported: boolean;
  /** Wakes the hook that waits for it. */
  onClose?(answer?: AnsweredPrompt): void;
}

/** The dialogs that are open at the terminal and on approvers' phones at once. */
export class Dialogs {
  readonly calls = new CallsInProgress();
  readonly #open = new Set<Open>();
  readonly #news = new Changes();

  constructor(
    private readonly hub: HubClient,
    private readonly currentTurn: () => Turn | undefined,
  ) {}

  /** With `awaitsHook`, the hub is told once the hook has given the real input, or has failed to. */
  relay(request: PermissionRequest, awaitsHook: boolean): void {
    const open = this.#add(request, false);
    if (awaitsHook) setTimeout(() => this.#report(open), PAIRING_MS);
    else this.#report(open);
    this.#news.announce("relayed");
  }

  /** Takes the hub's verdict. Returns the request if Claude Code must be sent it, and not one of our hooks. */
  answered(answer: AnsweredPrompt): PermissionRequest | undefined {
    const open = [...this.#open].findLast(({ request }) => request.requestId === answer.requestId);
    if (!open || Date.now() > (answer.expiresAt ?? Infinity)) throw conflict("The verdict came too late.");
    this.#close(open, answer);
    this.hub.deliver("closePrompt", { key: open.key, outcome: "Answered.", took: answer.behavior });
    return open.byHook ? undefined : open.request;
  }

  /** The call has run, so its dialog is over. Other dialogs for the same tool may still be open. */
  toolEnded(call: Call): void {
    this.calls.remove(call);
    this.#settle(this.#matching(call).slice(0, 1), AT_TERMINAL);
  }

  /** With `spareAgents`, the dialogs of subagents stay open, since those may be running in the background. */
  closeAll(outcome: string, spareAgents: boolean): void {
    const ended = [...this.#open].filter(({ call }) => !(spareAgents && call?.byAgent));
    this.#settle(ended, outcome);
    this.calls.clear(spareAgents);
  }

  /** Runs while the terminal's dialog is open. `cancelled` fires if the terminal says no. */
  async attend(call: Call, cancelled: AbortSignal): Promise<Decision | undefined> {
    if (DIALOG_TOOLS.includes(call.tool)) {
      return askDialog(call.tool, jsonOrText(call.input), async (request, details) => {
        if (!(await this.hub.tell("canAsk", {}))) return undefined;
        const open = this.#add(request, true);
        this.#report(open, details);
        return this.#wait(open, call, cancelled);
      });
    }
    this.calls.add(call);
    const unpaired = (): Open[] => this.#matching(call).filter((open) => !open.call);
    // With no relayed prompt there may be no dialog either, and waiting for long would hold Claude up.
    await this.#news.until("relayed", deadline(PAIRING_MS), () => unpaired().length > 0);
    const [open, ...others] = unpaired();
    if (!open) return undefined;
    // A verdict goes to the relayed id, so approvers must never be shown the input of a call that only looks like it.
    const { preview } = open.request;
    const isCertain = this.calls.isOnlyFit(call, preview) && others.every(({ request }) => request.preview === preview);
    this.#report(open, {}, isCertain ? call.input : undefined);
    await this.#wait(open, call, cancelled);
    return undefined;
  }

  #wait(open: Open, call: Call, cancelled: AbortSignal): Promise<AnsweredPrompt | undefined> {
    open.call = call;
    return new Promise((resolve) => {
      open.onClose = resolve;
      const settle = (): void => this.#settle([open], AT_TERMINAL);
      if (cancelled.aborted) settle();
      cancelled.addEventListener("abort", settle);
    });
  }

  #add(request: PermissionRequest, byHook: boolean): Open {
    const open: Open = { key: randomUUID(), request, byHook, isReported: false };
    this.#open.add(open);
    return open;
  }

  #close(open: Open, answer?: AnsweredPrompt): void {
    this.#open.delete(open);
    if (open.call) this.calls.remove(open.call);
    open.onClose?.(answer);
  }

  #report(open: Open, details: PromptDetails = {}, input?: string): void {
    if (open.isReported) return;
    open.isReported = true;
    const turn = this.currentTurn();
    this.hub.deliver("prompt", {
      key: open.key,
      // The hub would not keep more, and need not be made to read it.
      request: { ...open.request, preview: limitPreview(open.request.preview) },
      input: input && input.length <= MAX_INPUT_LENGTH ? input : undefined,
      details: { ...details, fromTerminal: turn?.fromTerminal ?? false },
      events: turn && [...turn.seen].slice(-100),
    });
  }

  #settle(dialogs: Open[], outcome: string): void {
    for (const open of dialogs.filter((each) => this.#open.has(each))) {
      this.#report(open);
      this.#close(open);
      this.hub.deliver("closePrompt", { key: open.key, outcome });
    }
  }

  /** The dialogs that may be for this call, with any that certainly is in front. */
  #matching({ tool, input }: Call): Open[] {
    const isExact = ({ call, request }: Open): boolean => (call?.input ?? request.preview) === input;
    const ofTool = [...this.#open].filter(({ request }) => request.toolName === tool);
    const alike = ofTool.filter((open) => !isExact(open) && (open.byHook || showsInput(open.request.preview, input)));
    return [...ofTool.filter(isExact), ...alike];
  }
}
