import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { expect, test } from "vitest";

/** The names in the first column of each table in the architecture page, in order. */
const [top, inHub] = readFileSync("docs/architecture.md", "utf8")
  .split(/^\| In /m)
  .slice(1)
  .map((table) =>
    [...table.split("\n\n")[0].matchAll(/^\| (`.*?`) \|/gm)].flatMap(([, names]) =>
      names.replaceAll("`", "").split(", "),
    ),
  );

test.each([
  ["src", [...top, "index.ts"]],
  ["src/hub", inHub],
])("in %s, imports run one way, as the architecture page says", (root, layers) => {
  expect(readdirSync(root).sort()).toEqual(layers.toSorted());
  const rank = (path) => layers.indexOf(relative(root, path).split(sep)[0]);
  const backwards = readdirSync(root, { recursive: true })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => join(root, file))
    .flatMap((file) =>
      [...readFileSync(file, "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g)].map(([, target]) => [
        file,
        join(dirname(file), target),
      ]),
    )
    .filter(([file, target]) => rank(target) > rank(file));
  expect(backwards).toEqual([]);
});
