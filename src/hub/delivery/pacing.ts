export interface Pace {
  /** How many of the waiting events to push now. */
  push: number;
  /** The rest are a backlog: announced, and left for Claude to pull. */
  backlog: boolean;
}

export interface LaneState {
  /** 0: no limit. */
  window: number;
  /** Pushes in this lane that the session has not confirmed. */
  unconfirmed: number;
  /** How many more pushes the link to the session takes now. */
  linkRoom: number;
  waiting: number;
  isWebhook: boolean;
  /** The events were waiting before the session could take any. */
  inherited: boolean;
}

export function pace({ window, unconfirmed, linkRoom, waiting, isWebhook, inherited }: LaneState): Pace {
  const limited = window > 0;
  if (limited && isWebhook && inherited && waiting > window) return { push: 0, backlog: true };
  const push = Math.max(0, Math.min(waiting, linkRoom, limited ? window - unconfirmed : Infinity));
  return { push, backlog: limited && isWebhook && waiting - push > window };
}
