import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { expect, test } from "vitest";

/** Each folder may import only from those before it. */
const LAYERS = {
  src: "base protocol git agents channel text forges sources config confinement link session hub server testing cli index.ts",
  "src/hub": `db home access sources events outbox sessions routing approvals runs faults workspaces changes chat tools federation retention
    terminals hosting publishing parts.ts hub.ts api`,
};

/** Each relative import under `root`, as the file that has it and the file that it names. */
const importsIn = (root) =>
  readdirSync(root, { recursive: true })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => join(root, file))
    .flatMap((file) =>
      [...readFileSync(file, "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g)].map(([, target]) => [
        file,
        join(dirname(file), target),
      ]),
    );

test.each(Object.entries(LAYERS))("in %s, imports run one way", (root, names) => {
  const layers = names.split(/\s+/);
  expect(readdirSync(root).sort()).toEqual(layers.toSorted());
  const rank = (path) => layers.indexOf(relative(root, path).split(sep)[0]);
  expect(importsIn(root).filter(([file, target]) => rank(target) > rank(file))).toEqual([]);
});

test("no two folders of the hub import each other, even by way of one that lies inside", () => {
  const top = (path) => relative("src/hub", path).split(sep)[0];
  const pairs = new Set(importsIn("src/hub").map((ends) => ends.map(top).join(" ")));
  const mutual = [...pairs].map((pair) => pair.split(" ")).filter(([a, b]) => a !== b && pairs.has(`${b} ${a}`));
  expect(mutual).toEqual([]);
});

test("only src/agents knows how Claude Code's process talks", () => {
  const outside = importsIn("src").filter(([file]) => !file.startsWith(join("src", "agents")));
  expect(outside.filter(([, target]) => /agents.claude.(?:protocol|process)\.ts$/.test(target))).toEqual([]);
});

test("each folder of tests mirrors one of the source, apart from those for the whole product", () => {
  const files = readdirSync("test", { recursive: true }).filter((file) => file.endsWith(".test.ts"));
  const folders = new Set(files.map(dirname));
  expect([...folders].filter((folder) => folder === "." || !existsSync(join("src", folder)))).toEqual(["whole"]);
});
