import { basename } from "node:path";
import { refKey } from "../../kube/refs.ts";
import { matchesSelector } from "../../kube/selectors.ts";
import { groupBy } from "../../model/group-by.ts";
import type { LogOwner, SavedLog } from "../collection.ts";
import { mayEqual } from "./grouping.ts";
import type { Suspect } from "./suspects.ts";

export function isNamed({ pod, container, workload, selector, image }: LogOwner): boolean {
  return Boolean(pod ?? container ?? workload ?? selector ?? image);
}

export function caseKey({ target, spec }: Suspect): string {
  return `${refKey(target)}/${spec.name}`;
}

function repositoryOf(image: string): string {
  return image.replace(/@.*|:[^/]*$/, "").replace(/^(?:docker\.io\/)?(?:library\/)?/, "");
}

export function fits(owner: LogOwner, { pod, spec, target }: Suspect): boolean {
  if (owner.image) return repositoryOf(owner.image) === repositoryOf(spec.image);
  return (
    mayEqual(owner.namespace, pod.metadata.namespace) &&
    mayEqual(owner.pod, pod.metadata.name) &&
    mayEqual(owner.container, spec.name) &&
    mayEqual(owner.workload?.name, target.name) &&
    (!pod.metadata.labels || matchesSelector({ matchLabels: owner.selector }, pod.metadata.labels)) &&
    (owner.container === spec.name || Boolean(owner.pod ?? owner.workload ?? owner.selector))
  );
}

/** The suspects whose names make up the most of the file's name. */
function byFileName(file: string, suspects: Suspect[]): Suspect[] {
  const words = (text: string): string => `-${text.toLowerCase().replace(/[^a-z0-9]+/g, "-")}-`;
  const stem = words(basename(file).replace(/\.(?:log|txt)$/, ""));
  const scoreOf = ({ pod, spec, target }: Suspect): number =>
    [pod.metadata.name, target.name, spec.name].filter((name) => name && stem.includes(words(name))).join("").length;
  const best = suspects.reduce((most, suspect) => Math.max(most, scoreOf(suspect)), 1);
  return suspects.filter((suspect) => scoreOf(suspect) === best);
}

function areOneCase(suspects: Suspect[]): boolean {
  return groupBy(suspects, caseKey).size === 1;
}

/** The failing container that a log is from, if the files leave no doubt. */
export function suspectOf(log: SavedLog, suspects: Suspect[]): Suspect | undefined {
  const firstFree = (candidates: Suspect[]): Suspect | undefined =>
    candidates.find((each) => !each.log) ?? candidates[0];
  const fitting = firstFree(suspects.filter((suspect) => fits(log.owner, suspect)));
  const { pod, workload, selector, image, container } = log.owner;
  // What looks like a container's name in front of each line may be the program's own.
  if (fitting || pod || workload || selector || image || (container && !log.isGiven)) return fitting;
  const named = log.line === undefined ? byFileName(log.file, suspects) : [];
  if (areOneCase(named)) return firstFree(named);
  return areOneCase(suspects) && !suspects.some((each) => each.log) ? suspects[0] : undefined;
}
