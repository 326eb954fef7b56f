// Pure: which kill to plan from, and what it says.
import type { Container, Pod, Termination } from "../../model/objects.ts";
import { containersOf, type PodContainer, runsToCompletion, timeOf } from "../../workloads/containers.ts";
import { killedRun } from "../../workloads/out-of-memory.ts";
import { resourcesOf, sizeOf } from "./footprint.ts";

/** A steady leak lasts twice as long under twice the limit, and somewhat longer for what it uses at the start. */
const RUNS_TO_OUTLAST = 3;
/** The kubelet gives times in whole seconds. */
const CLOCK_SLACK_MS = 1000;

export interface Kill extends PodContainer {
  run: Termination;
}

/** `defaults` are the limits that LimitRanges give. A request that is left out defaults to the template's own limit. */
function isSizedBy(template: Container, defaults: number[], container: Container): boolean {
  const [wanted, actual] = [sizeOf(resourcesOf(template)), sizeOf(resourcesOf(container))];
  const limits = wanted.limit === undefined ? defaults : [wanted.limit];
  const request = wanted.request ?? wanted.limit ?? actual.request;
  return limits.some((limit) => limit === actual.limit) && request === actual.request;
}

/** The latest kill of a container that has the memory which the template gives today. */
export function latestKill(pods: Pod[], template: Container, defaults: number[]): Kill | undefined {
  return pods
    .flatMap(containersOf)
    .filter(({ spec }) => spec.name === template.name && isSizedBy(template, defaults, spec))
    .flatMap((container) => {
      const run = killedRun(container.status);
      return run ? { ...container, run } : [];
    })
    .toSorted((a, b) => timeOf(b.run.finishedAt) - timeOf(a.run.finishedAt))[0];
}

/** How long a cured container must stay up. One that is meant to end proves the change by ending well. */
export function timeToOutlast(kill: Kill): number | undefined {
  const [start, end] = [timeOf(kill.run.startedAt), timeOf(kill.run.finishedAt)];
  if (runsToCompletion(kill) || start === 0 || end < start) return undefined;
  return RUNS_TO_OUTLAST * (end - start + CLOCK_SLACK_MS);
}
