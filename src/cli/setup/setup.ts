import type { Home } from "../../config/home.ts";
import type { HubPeer } from "../client.ts";

export interface SetupOptions {
  json?: boolean;
  /** A secret or token that the service issued. */
  token?: string;
  appToken?: string;
  apiRoot?: string;
  repo?: string;
  poll?: boolean;
  authors?: string;
  url?: string;
  subject?: string;
  edge?: boolean;
  user?: string;
  creds?: string;
  ca?: string;
}

/** What `source add` writes and says for one source. */
export interface Plan {
  entry: Record<string, unknown>;
  /** Variables for `.env`. */
  secrets?: Record<string, string>;
  /** Shown once the source is saved. */
  advice(hubUrl: string): string[];
  /** For --json. */
  facts?: Record<string, string | undefined>;
  /** Goes on with the user, once the source runs. */
  guide?(hub: HubPeer): Promise<void>;
}

export type Setup = (request: { type: string; name: string; home: Home; options: SetupOptions }) => Promise<Plan>;

export function variableFor(name: string, suffix: string): string {
  return `${name.toUpperCase().replace(/\W/g, "_").replace(/^\d/, "_$&")}_${suffix}`;
}
