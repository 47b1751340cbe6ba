// Lets `npm start` and `npm test` work in a fresh clone.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules/esbuild")) {
  // The flags override what an outer `npm install --global` or `npm pack --dry-run` passes down in the environment.
  const command = "npm ci --ignore-scripts --include=dev --global=false --location=project --prefix=. --dry-run=false";
  if (spawnSync(command, { shell: true, stdio: ["ignore", 2, 2] }).status !== 0) {
    console.error("The build tools could not be installed. For a global install from a git URL, add --install-links.");
    process.exit(1);
  }
}
