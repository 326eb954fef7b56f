import { isDeepStrictEqual } from "node:util";
import type { Container, Pod } from "../../model/objects.ts";
import { allContainers, containerNamed, timeOf } from "../../workloads/containers.ts";
import type { RemedyContext } from "../remedy.ts";
import { guardOf, timingOf } from "./probe.ts";

/** Whether the probe that killed is the template's, as it stands there or as a mesh has pointed it at its proxy. */
export async function wasKilledByTemplate(
  { pod, evidence, workload, kube }: RemedyContext,
  inTemplate: Container,
): Promise<boolean> {
  const [killer, written] = [guardOf(evidence.container), guardOf(inTemplate)];
  if (!killer || killer.field !== written?.field) return false;
  if (isDeepStrictEqual(killer.probe, written.probe)) return true;

  const hasInjectedContainer = allContainers(pod.spec).some(({ name }) => !containerNamed(workload.podSpec, name));
  if (!hasInjectedContainer || !isDeepStrictEqual(timingOf(killer.probe), timingOf(written.probe))) return false;
  const isNewerAndDiffers = ({ metadata, spec }: Pod): boolean =>
    timeOf(metadata.creationTimestamp) > timeOf(pod.metadata.creationTimestamp) &&
    !isDeepStrictEqual(containerNamed(spec, inTemplate.name)?.[killer.field], killer.probe);
  return !(await workload.listPods(kube)).some(isNewerAndDiffers);
}
