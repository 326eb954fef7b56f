import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence, HelmFacts } from "../../model/evidence.ts";

/** A Helm run, in the words that findings use for it. */
export interface HelmRun {
  facts?: HelmFacts;
  /** "HelmChart kube-system/traefik", "release shop/web" or "the release". */
  subject: string;
  /** The statuses of the release's revisions, oldest first. Undefined when they are not known. */
  history?: string[];
  /** Goes into the diagnosis: it asks for the facts while they are not fetched. */
  gap: Pick<Diagnosis, "wants">;
  /** "web -n shop", for a helm command. */
  releaseArguments: string;
}

export function helmRun({ helm }: Pick<ContainerEvidence, "helm">, crd?: string): HelmRun {
  if (helm.state !== "present") {
    const gap: HelmRun["gap"] = helm.state === "notFetched" ? { wants: [{ kind: "helm", ...(crd && { crd }) }] } : {};
    return { subject: "the release", gap, releaseArguments: "RELEASE -n NAMESPACE" };
  }
  const { release, helmChart, history } = helm.value;
  return {
    facts: helm.value,
    subject: helmChart
      ? `HelmChart ${helmChart.namespace}/${helmChart.name}`
      : `release ${release.namespace}/${release.name}`,
    history: history.state === "present" ? history.value : history.state === "absent" ? [] : undefined,
    gap: {},
    releaseArguments: `${release.name} -n ${release.namespace}`,
  };
}

export function readLogAdvice({ container }: ContainerEvidence): string {
  return `Helm's own words are in the line that begins with "Error:" in ${container.name ? `kubectl logs -c ${container.name}` : "the log"}.`;
}
