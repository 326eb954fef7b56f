import { accessSync, constants, existsSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";
import { cacheDir } from "../install/cache.ts";
import { findProgram } from "../install/host.ts";
import { messageOf, run } from "../processes.ts";
import { ownCgroups } from "./cgroups.ts";
import { KUBERNETES_SERVICE_IP, NODE_IP } from "./network.ts";

const INIT_SCRIPT = fileURLToPath(new URL("init.sh", import.meta.url));
const UNSHARE_FLAGS = ["--net", "--mount", "--uts", "--ipc", "--cgroup", "--pid", "--kill-child", "--mount-proc"];
/** init.sh mounts empty folders over these. */
const HIDDEN_FOLDERS = /^\/(run|var\/log|var\/lib)\//;

/** The command line that runs `argv` in new namespaces, set up for a kubelet. */
export function inNewNamespaces(busybox: string, argv: string[]): string[] {
  return ["unshare", ...UNSHARE_FLAGS, "sh", INIT_SCRIPT, busybox, `${NODE_IP} ${KUBERNETES_SERVICE_IP}`, ...argv];
}

export const inNetworkOf = (pid: number, argv: string[]) => ["nsenter", `--target=${pid}`, "--net", "--", ...argv];

/** Why the real kubelet cannot run here, if it cannot. */
export async function findKubeletObstacle(): Promise<string | undefined> {
  if (process.getuid?.() !== 0) return "it needs root";
  if (existsSync("/sys/fs/cgroup/cgroup.controllers")) return "it has been tried only with cgroup v1, and this is v2";
  if (!findProgram("mount")) return "it needs the mount program";

  const cgroups = ownCgroups();
  const missing = ["cpu", "cpuacct", "cpuset", "devices", "memory", "pids"].find(
    (controller) => !cgroups.some((folder) => folder.split("/")[4]?.split(",").includes(controller)),
  );
  if (missing) return `this cgroup layout is untried: it has no ${missing} hierarchy under /sys/fs/cgroup`;

  const needed = [INIT_SCRIPT, process.execPath, cacheDir(), tmpdir()].map((path) => `${realpathSync(path)}/`);
  const hidden = needed.find((path) => HIDDEN_FOLDERS.test(path));
  if (hidden) return `its private /run, /var/lib and /var/log would hide ${hidden}`;

  try {
    for (const folder of cgroups) accessSync(folder, constants.W_OK);
    await run("unshare", [...UNSHARE_FLAGS, "true"]);
    return undefined;
  } catch (error) {
    return `it needs cgroups and namespaces of its own (${messageOf(error)})`;
  }
}
