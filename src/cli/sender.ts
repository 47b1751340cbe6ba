import { type AccountOptions, accountParams, describeScope } from "./access.ts";
import { callHub, withHub } from "./client.ts";
import { curlLines } from "./curl.ts";
import { type JsonOption, print, report, table } from "./output.ts";

export async function add(name: string, options: JsonOption & AccountOptions & { token?: string }): Promise<void> {
  await withHub(async (hub) => {
    const find = async () => (await hub.call("listSenders", {})).find((each) => each.name === name);
    const params = { name, ...accountParams(options) };
    const { token: given, approver, person, sessions } = options;
    const isChange = given === undefined && (approver ?? person ?? sessions) !== undefined && (await find());
    const token = isChange
      ? void (await hub.call("changeSender", params))
      : (await hub.call("addSender", { ...params, token: given })).token;
    const sender = await find();
    const { http, faults } = await hub.call("status", {});
    const scope = describeScope(sender ?? {});
    const may = `${name} may now send messages${sender?.role === "approver" ? " and answer permission prompts" : ""}${scope && ` (${scope})`}.`;
    report(options, { name, token }, () => [
      ...(token ? [`${may} The token is shown only once:`, `  ${token}`] : [`${may} The token stays the same.`]),
      ...(token && http.url
        ? ["Read replies in one terminal, and send from another:", ...curlLines(http.url, token)]
        : []),
      ...faults.map((fault) => `Fault: ${fault}`),
    ]);
  });
}

export async function list(options: JsonOption): Promise<void> {
  report(options, await callHub("listSenders", {}), (senders) =>
    senders.length > 0
      ? table(senders.map(({ name, role, ...scope }) => [name, role, describeScope(scope)]))
      : ["No senders. Add one with: switchboard sender add NAME"],
  );
}

export async function remove(name: string): Promise<void> {
  await callHub("removeSender", { name });
  print(`${name} is removed. The token no longer works, and their waiting messages are filtered.`);
}
