// Lets `npm start` and `npm test` work in a fresh clone.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules/esbuild")) {
  // The flags override what an outer `npm install --global` or `npm pack --dry-run` passes down in the environment.
  execSync("npm ci --ignore-scripts --include=dev --global=false --location=project --prefix=. --dry-run=false", {
    stdio: ["ignore", 2, 2],
  });
}
