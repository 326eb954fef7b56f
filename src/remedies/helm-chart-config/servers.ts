// What the Nodes reveal of the k3s servers. A server without an agent has no Node, so nothing here is complete.
import type { Node } from "../../model/objects.ts";
import { Refused } from "../../model/refused.ts";

const SERVER_LABELS = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];

export interface Servers {
  /** Empty when `--system-default-registry` is not given. */
  registry: string;
  /** The flags that switch this packaged component off, such as `--disable traefik`. */
  flagsAgainst(component: string): string[];
}

function argumentsOf({ metadata }: Node): string[] {
  try {
    const parsed: unknown = JSON.parse(metadata.annotations?.["k3s.io/node-args"] ?? "[]");
    return Array.isArray(parsed) ? parsed.filter((item) => typeof item === "string") : [];
  } catch {
    return [];
  }
}

function valuesOf(flag: string, node: Node): string[] {
  const words = argumentsOf(node).flatMap((word) => (word.startsWith("--") ? word.split("=", 2) : [word]));
  return words.filter((_word, index) => words[index - 1] === flag);
}

function isServer(node: Node): boolean {
  return (
    argumentsOf(node)[0] === "server" || SERVER_LABELS.some((label) => node.metadata.labels?.[label] !== undefined)
  );
}

function isRke2({ metadata, status }: Node): boolean {
  return Boolean(metadata.annotations?.["rke2.io/node-args"] ?? status?.nodeInfo?.kubeletVersion?.includes("+rke2"));
}

export function checkNotRke2(nodes: Node[]): void {
  if (!nodes.some(isRke2)) return;
  throw new Refused("RKE2", "RKE2 does not serve its packaged charts, so podmend cannot switch to one.");
}

export function serversAmong(nodes: Node[]): Servers {
  const servers = nodes.filter(isServer);
  const versions = [...new Set(servers.flatMap(({ status }) => status?.nodeInfo?.kubeletVersion ?? []))].toSorted();
  if (versions.length > 1) {
    const why = `The servers run ${versions.join(" and ")}, which package different charts; finish the upgrade.`;
    throw new Refused("MixedServers", why);
  }
  const registries = new Set(servers.flatMap((node) => valuesOf("--system-default-registry", node).slice(-1)));
  if (registries.size > 1) throw new Refused("MixedServers", "The servers differ in --system-default-registry.");
  return {
    registry: [...registries][0] ?? "",
    flagsAgainst: (component) =>
      ["--no-deploy", "--disable"]
        .filter((flag) =>
          servers
            .flatMap((node) => valuesOf(flag, node))
            .some((list) => list.split(",").some((name) => name.trim() === component)),
        )
        .map((flag) => `${flag} ${component}`),
  };
}
