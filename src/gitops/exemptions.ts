// Pure: whether a tool was told to leave a field alone. A rule that is not understood exempts nothing.
import { groupOf } from "../kube/paths.ts";
import type { KubeObject } from "../model/objects.ts";
import type { FieldPath } from "../model/plan.ts";
import { isMap, readField } from "../plan/fields.ts";

export interface Selector {
  group?: string;
  kind?: string;
  namespace?: string;
  name?: string;
  labelSelector?: string;
  annotationSelector?: string;
}

export function selects(selector: Selector, { apiVersion, kind, metadata }: KubeObject): boolean {
  const fits = (wanted: string | undefined, actual: string | undefined): boolean =>
    !wanted || wanted === "*" || wanted === ".*" || wanted === actual;
  return (
    !selector.labelSelector &&
    !selector.annotationSelector &&
    fits(selector.group, groupOf(apiVersion)) &&
    fits(selector.kind, kind) &&
    fits(selector.namespace, metadata.namespace) &&
    fits(selector.name, metadata.name)
  );
}

function positionOf(object: KubeObject, listPath: FieldPath, name: string): number {
  const list = readField(object, listPath);
  return Array.isArray(list) ? list.findIndex((item) => isMap(item) && item.name === name) : -1;
}

/** True if the JSON pointer leads to the field or to something that holds it. */
export function pointerCovers(pointer: string, object: KubeObject, path: FieldPath): boolean {
  const full = path
    .map((segment, depth) =>
      typeof segment === "string"
        ? `/${segment.replaceAll("~", "~0").replaceAll("/", "~1")}`
        : `/${positionOf(object, path.slice(0, depth), segment.name)}`,
    )
    .join("");
  return `${full}/`.startsWith(`${pointer}/`);
}

/** The same for jq's plain paths, with `[]`, `[0]` or `[] | select(.name == "…")` for a list. */
export function jqCovers(expression: string, object: KubeObject, path: FieldPath): boolean {
  let rest = expression
    .replace(/[\s?]/g, "")
    .replace(/\[\]\|select\(\.name==("[\w-]+")\)/g, "[$1]")
    .replaceAll("|.", ".");
  for (const [depth, segment] of path.entries()) {
    const spellings =
      typeof segment === "string"
        ? [`.${segment}`]
        : ["[]", `["${segment.name}"]`, `[${positionOf(object, path.slice(0, depth), segment.name)}]`];
    const found = spellings.find((spelling) => rest.startsWith(spelling));
    if (!found) return false;
    rest = rest.slice(found.length);
    if (rest === "") return true;
  }
  return false;
}
