// Prints each exported declaration, and each that those refer to, from the built type files.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const { exports: entries } = JSON.parse(readFileSync("package.json", "utf8"));

function readTypes(path) {
  const text = readFileSync(path, "utf8").replace(/\s*\/\*\*[\s\S]*?\*\//g, "");
  const [declared, imported] = [new Map(), new Map()];
  for (const statement of text.split(/\n(?=[a-z])/)) {
    const [, names, from] = /^(?:import|export)(?: type)? \{([^}]*)\} from "(\.[^"]*)\.ts"/.exec(statement) ?? [];
    for (const name of names?.match(/\w+(?=\s*(?:,|$))/g) ?? [])
      imported.set(name, join(dirname(path), `${from}.d.ts`));
    const name = /^(?:export )?(?:declare )?(?:interface|type|class|function|const) (\w+)/.exec(statement)?.[1];
    if (name) declared.set(name, statement.trim().replace(/^(?:export )?(?:declare )?/, ""));
  }
  return { declared, imported };
}

function collect(path, name, found) {
  const { declared, imported } = readTypes(path);
  if (imported.has(name)) return collect(imported.get(name), name, found);
  if (!declared.has(name) || found.has(declared.get(name))) return;
  found.add(declared.get(name));
  for (const word of new Set(declared.get(name).match(/\b[A-Z]\w*/g))) collect(path, word, found);
}

for (const [entry, { types }] of Object.entries(entries)) {
  const names = [...readTypes(types).imported.keys()].sort();
  const found = new Set();
  for (const name of names) collect(types, name, found);
  console.log(`// "${entry}" exports: ${names.join(", ")}\n\n${[...found].sort().join("\n\n")}\n`);
}
