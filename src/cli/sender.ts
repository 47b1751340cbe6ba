import { withHub } from "./client.ts";
import { curlLines } from "./curl.ts";
import { type JsonOption, print, report, table } from "./output.ts";

export async function add(name: string, options: JsonOption & { approver?: boolean; token?: string }): Promise<void> {
  await withHub(async (hub) => {
    const { token } = await hub.call("addSender", {
      name,
      role: options.approver ? "approver" : "member",
      token: options.token,
    });
    const { http, faults } = await hub.call("status", {});
    report(options, { name, token }, () => [
      `${name} may now send messages${options.approver ? " and answer permission prompts" : ""}. The token is shown only once:`,
      `  ${token}`,
      ...(http.url ? ["Read replies in one terminal, and send from another:", ...curlLines(http.url, token)] : []),
      ...faults.map((fault) => `Fault: ${fault}`),
    ]);
  });
}

export async function list(options: JsonOption): Promise<void> {
  report(options, await withHub((hub) => hub.call("listSenders", {})), (senders) =>
    senders.length > 0
      ? table(senders.map(({ name, role }) => [name, role]))
      : ["No senders. Add one with: switchboard sender add NAME"],
  );
}

export async function remove(name: string): Promise<void> {
  await withHub((hub) => hub.call("removeSender", { name }));
  print(`${name} is removed. The token no longer works, and their waiting messages are filtered.`);
}
