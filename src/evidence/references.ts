import type { KubeReader } from "../kube/access.ts";
import type { Part } from "../model/evidence.ts";
import type { Secret } from "../model/objects.ts";
import { partOf } from "../kube/parts.ts";

/** Only the keys leave this function, never a value. */
export function lookUpReference(
  kube: Pick<KubeReader, "get">,
  ref: { kind: "Secret" | "ConfigMap"; namespace: string; name: string },
): Promise<Part<{ keys: string[] }>> {
  return partOf(async () => {
    const object = await kube.get<Secret & { binaryData?: object }>({ apiVersion: "v1", ...ref });
    return object && { keys: Object.keys({ ...object.data, ...object.binaryData }) };
  });
}
