// Runs `npm ci` unless node_modules holds what the lockfile names, so that a fresh clone needs no set-up.
// Plain JavaScript, because tsx is one of the things that it installs.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const readJson = (path) => JSON.parse(readFileSync(join(root, path), "utf8"));

function isInstalled([folder, { version, optional }]) {
  // Optional packages are mostly builds for other platforms.
  if (!existsSync(join(root, folder, "package.json"))) return optional === true;
  return readJson(join(folder, "package.json")).version === version;
}

const locked = Object.entries(readJson("package-lock.json").packages).filter(([folder]) => folder !== "");
// npm writes this file last, so an interrupted install lacks it.
const finished = existsSync(join(root, "node_modules/.package-lock.json"));

if (!finished || !locked.every(isInstalled)) {
  console.error("Installing dependencies with npm ci");
  // The flags of a calling npm are inherited. No package needs its install script, and our `prepare` would lead back here.
  const flags = ["--global=false", "--location=project", "--dry-run=false", "--include=dev", "--ignore-scripts"];
  const { status, error } = spawnSync("npm", ["ci", ...flags, "--no-audit", "--no-fund"], {
    cwd: root,
    // On Windows npm is a batch file, which only a shell can start.
    shell: process.platform === "win32",
    // npm advises --allow-scripts for a global install, and refuses it in a project.
    env: { ...process.env, npm_config_allow_scripts: undefined },
    // Standard output belongs to the caller: `npm pack` prints the tarball's name there.
    stdio: ["ignore", 2, 2],
  });
  if (error) console.error(`Could not run npm: ${error.message}`);
  process.exitCode = status ?? 1;
}
