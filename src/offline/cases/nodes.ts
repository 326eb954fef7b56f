import type { NodeFacts, Part } from "../../model/evidence.ts";
import type { Node } from "../../model/objects.ts";
import { platformOf } from "../../workloads/nodes.ts";

/** Finds the facts of a node by its name. A pod on an unnamed node is on the only node, if there is only one. */
export function nodeFinder(nodes: Node[]): (name: string | undefined) => Part<NodeFacts> {
  const known = new Map(
    nodes
      .map((node): [string, NodeFacts] => [
        node.metadata.name,
        { name: node.metadata.name, platform: platformOf(node) },
      ])
      .filter(([, { platform }]) => platform.architecture !== "unknown"),
  );
  const isAlone = new Set(nodes.map(({ metadata }) => metadata.name)).size === 1;
  const only = isAlone ? [...known.values()][0] : undefined;
  return (name) => {
    const value = name ? known.get(name) : only;
    return value ? { state: "present", value } : { state: "notFetched", detail: "the files do not describe the node" };
  };
}
