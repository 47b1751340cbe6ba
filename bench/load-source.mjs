import { rmSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";

/** Builds these files of src/ into this process, and resolves with what they export. */
export async function loadSource(...files) {
  const outfile = resolve(`dist/bench-${process.hrtime.bigint()}.js`);
  const contents = files.map((file) => `export * from "./src/${file}";`).join("");
  await build({
    stdin: { contents, resolveDir: "." },
    outfile,
    bundle: true,
    packages: "external",
    format: "esm",
    mainFields: ["module", "main"],
    platform: "node",
  });
  return import(outfile).finally(() => rmSync(outfile));
}
