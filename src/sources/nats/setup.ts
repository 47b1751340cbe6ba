import * as z from "zod";
import { expandPath, invalid, validate } from "../../base/index.ts";
import { checked, type Setup, variableFor } from "../setup.ts";
import { natsOptions } from "./options.ts";
import { connectToServer, Streams } from "./streams.ts";

type Flags = Partial<Record<"url" | "subject" | "user" | "creds" | "ca", string>> & { edge?: boolean };

export const setUp: Setup<Flags> = async ({ name, flags }) => {
  const { url, subject = "switchboard.events", edge, token, user, creds, ca } = flags;
  if (!url) throw invalid("Give the server with --url, as in --url nats://nats.example:4222");
  const variable = variableFor(name, user ? "NATS_PASSWORD" : "NATS_TOKEN");
  const entry = {
    type: "nats",
    url,
    subject,
    user,
    consume: edge ? false : undefined,
    [user ? "passwordEnv" : "tokenEnv"]: token && variable,
    credsFile: creds && expandPath(creds),
    tls: ca && { caFile: expandPath(ca) },
  };
  const options = validate(z.object(natsOptions), entry, "nats");
  const connecting = connectToServer(options, () => token ?? "");
  const connection = await checked(connecting, token ?? "");
  await checked(new Streams(connection, options).ensureEvents().finally(() => connection.close()));
  return {
    entry,
    secrets: token ? { [variable]: token } : {},
    advice: () => [
      edge
        ? `Now add a route for what to hand over, such as { "source": "http", "forward": "${name}" }.`
        : `Sessions on this machine now share the events on ${subject}.`,
      "A single NATS server needs `jetstream { sync_interval: always }` in its config, to keep events through a power cut.",
    ],
  };
};
