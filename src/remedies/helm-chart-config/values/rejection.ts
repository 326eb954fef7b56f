// A chart may reject values for any reason. The packaged chart has no schema, so a move would hide a plain mistake.
import { schemaComplaints } from "../../../diagnosis/helm/rejected-values.ts";
import type { PackagedChart } from "../packaged-chart.ts";
import { isAt, isUnder, type Leaf, leavesOf } from "./leaves.ts";
import type { Values } from "./tree.ts";

/** True if all that Helm's error objects to are keys that another version of the chart spells that way. */
export function rejectsOnlyChangedKeys(
  error: string,
  values: Values,
  { changes, droppedKeys }: PackagedChart,
): boolean {
  const moves = changes.flatMap((change) => change.moves);
  const changed = [...moves.flatMap((move) => [move.old, move.new]), ...droppedKeys.map(({ key }) => key)];
  const isChanged = ({ path }: Leaf): boolean => changed.some((pattern) => isUnder(path, pattern));
  const hasOldForm = ({ path, value }: Leaf): boolean =>
    moves.some(({ old, only }) => isAt(path, old) && only?.(value));
  const leaves = leavesOf(values);
  const complaints = schemaComplaints(error);
  if (complaints.length > 0) {
    return complaints.every(({ key, isUnknown }) => {
      const rejected = leaves.filter(({ path }) => isUnder(path, key));
      return rejected.length > 0 && rejected.every(isUnknown ? isChanged : hasOldForm);
    });
  }
  // A template that fails on an old key has that key's name in its error.
  const removed = changes
    .flatMap((change) => change.removed ?? [])
    .filter((key) => leaves.some(({ path }) => isUnder(path, key)));
  const names = [...removed.map((key) => key.split(".")), ...leaves.filter(hasOldForm).map(({ path }) => path)];
  return names.some((path) => error.split(/\W+/).includes(path.at(-1) ?? ""));
}
