import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { write } from "./git.ts";
import { tempFolder } from "./world.ts";

export const MIRROR_HOST = "10.99.0.2";
export const MIRROR = `http://${MIRROR_HOST}:8080`;
const OUR_END = "10.99.0.1";

const SERVER = `require("http").createServer(({ url }, response) => {
  const isIndex = url.endsWith("/");
  require("fs").readFile("." + url + (isIndex ? "index.html" : ""), (error, data) =>
    response.writeHead(error ? 404 : 200, { "cache-control": "max-age=600", date: new Date().toUTCString(), "content-type": isIndex ? "text/html" : "application/octet-stream" }).end(data));
}).listen(8080, "0.0.0.0", () => console.log("ready"))`;

/**
 * Serves the package "answer" to npm, pip and cargo. The sandbox refuses this machine's own addresses, so the server has
 * a network namespace of its own. Only for the offline namespace of scripts/test-real-client.
 */
export async function startMirror() {
  const server = spawn("unshare", ["--net", process.execPath, "-e", SERVER], { cwd: makePackages() });
  const ended = once(server, "exit");
  await once(server.stdout, "data");
  const link = `mirror${server.pid}`;
  // Our end's address is on loopback, so that the suites that run beside this one still find themselves offline.
  shell(`ip link add ${link} type veth peer name eth0 netns ${server.pid}
    ip link set ${link} addrgenmode none; ip link set ${link} up
    ip address replace ${OUR_END}/32 dev lo; ip route replace ${MIRROR_HOST} dev ${link} src ${OUR_END}
    ip neighbour flush dev ${link}
    nsenter -t ${server.pid} -n sh -ec 'ip address add ${MIRROR_HOST}/24 dev eth0; ip link set eth0 up'`);
  const stop = () => {
    server.kill();
    return ended;
  };
  onTestFinished(stop);
  return { stop };
}

const shell = (script, cwd?) => execFileSync("sh", ["-ec", script], { cwd });

function makePackages() {
  const folder = tempFolder();
  write(folder, {
    "package/package.json": '{"name":"answer","version":"1.0.0"}',
    "package/index.js": "module.exports = 42;",
    "answer.py": "VALUE = 42\n",
    "answer-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n",
    "answer-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "answer-1.0.dist-info/RECORD": "",
    "answer-1.0.0/Cargo.toml": '[package]\nname = "answer"\nversion = "1.0.0"\n',
    "answer-1.0.0/src/lib.rs": "pub const VALUE: u32 = 42;",
  });
  const wheel = "answer-1.0-py3-none-any.whl";
  shell(
    `tar czf answer.tgz package; tar czf answer.crate answer-1.0.0; python3 -m zipfile -c ${wheel} answer.py *.dist-info`,
    folder,
  );
  const hash = (kind, name, encoding) =>
    createHash(kind)
      .update(readFileSync(join(folder, name)))
      .digest(encoding);
  const dist = { tarball: `${MIRROR}/answer.tgz`, integrity: `sha512-${hash("sha512", "answer.tgz", "base64")}` };
  const crate = { name: "answer", vers: "1.0.0", deps: [], features: {}, cksum: hash("sha256", "answer.crate", "hex") };
  write(folder, {
    "npm/answer": JSON.stringify({ name: "answer", versions: { "1.0.0": { name: "answer", version: "1.0.0", dist } } }),
    "simple/answer/index.html": `<!DOCTYPE html><a href="/${wheel}">${wheel}</a>`,
    "cargo/config.json": JSON.stringify({ dl: `${MIRROR}/{crate}.crate` }),
    "cargo/an/sw/answer": JSON.stringify(crate),
  });
  return folder;
}
