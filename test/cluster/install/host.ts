import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";

const CONDA_CLIENTS = ["micromamba", "mamba", "conda"];
/** Beyond these, which every Debian has, the cluster brings its own programs: `ip` is busybox's, `openssl` conda's. */
const UTIL_LINUX = ["setpriv", "unshare", "nsenter"];

/** The host cannot run the test cluster, as opposed to a cluster that should have started and did not. */
export class UnfitHost extends Error {}

export interface Host {
  platform: string;
  arch: string;
  /** The text of /etc/os-release. */
  osRelease: string;
  has(program: string): boolean;
}

/** The package clients that an install is about to use. A filled cache needs neither. */
export interface Clients {
  conda?: boolean;
  apt?: boolean;
}

export function findProgram(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

export const findConda = () => CONDA_CLIENTS.map(findProgram).find(Boolean);

export const thisHost = (): Host => ({
  platform: process.platform,
  arch: process.arch,
  osRelease: existsSync("/etc/os-release") ? readFileSync("/etc/os-release", "utf8") : "",
  has: (program) => findProgram(program) !== undefined,
});

/** Everything that the test cluster needs and `host` lacks. */
export function unmetNeeds(host: Host, { conda, apt }: Clients): string[] {
  if (host.platform !== "linux" || host.arch !== "x64") {
    return [
      `Debian or a relative on x86-64, with micromamba, mamba or conda. This is ${host.platform} on ${host.arch}.`,
    ];
  }
  const needs: string[] = [];
  // Fedora and Arch package apt too, but it has no Debian sources there.
  const isDebian = /^ID(_LIKE)?=.*\b(debian|ubuntu)\b/m.test(host.osRelease) && host.has("apt-get") && host.has("dpkg");
  if (apt && !isDebian) needs.push("Debian or a relative, whose apt-get and dpkg fetch containerd and the registry.");
  if (conda && !CONDA_CLIENTS.some((name) => host.has(name))) {
    needs.push("micromamba, mamba or conda on the PATH, to fetch Kubernetes and Helm. micromamba is a single file.");
  }
  const missing = UTIL_LINUX.filter((name) => !host.has(name));
  if (missing.length > 0) needs.push(`${missing.join(", ")}, from util-linux.`);
  return needs;
}

export function checkHost(clients: Clients = {}): void {
  const needs = unmetNeeds(thisHost(), clients);
  if (needs.length > 0) throw new UnfitHost(["The test cluster needs:", ...needs].join("\n  - "));
}
