import { assess, type AssessTools } from "../../analysis/analyze.ts";
import { policiesOf } from "../../analysis/read-policy.ts";
import type { Correlated } from "../../diagnosis/roots.ts";
import { caveatOf, openFinding } from "../../findings/findings.ts";
import { reported, reportOf } from "../../findings/report.ts";
import type { KubeReader } from "../../kube/access.ts";
import { partOf, readPart } from "../../kube/parts.ts";
import { describeRef, refKey, refOf } from "../../kube/refs.ts";
import type { KubeObject, Pod } from "../../model/objects.ts";
import type { Report, ReportedFinding, Unchecked } from "../../model/report.ts";
import { type Failure, failuresOf, ripeAt, samplesOf, type Scene } from "../../operator/failures.ts";
import { firstHold } from "../../repair/gates.ts";
import { emptyRecord } from "../../repair/record.ts";
import { readWorkload, workloadOf } from "../../workloads/adapters.ts";
import { managerOf } from "../../workloads/managers.ts";
import { traceLineage } from "../../workloads/owners.ts";
import { SharedReads } from "../../workloads/shared-reads.ts";
import { type Scope, suspectPods } from "./scope.ts";

import pLimit from "p-limit";

const AT_ONCE = 6;
const BY_THE_OPERATOR = "The operator does this in Auto, checks that it holds and takes it back if not.";

type Result = { item?: Correlated<ReportedFinding>; unchecked: Unchecked[] };

async function scenesOf(kube: KubeReader, reads: SharedReads, pods: Pod[]): Promise<Scene[]> {
  const policies = await policiesOf(kube);
  const groups = new Map<string, { top: KubeObject; pods: Pod[] }>();
  for (const pod of pods) {
    const { top } = await traceLineage(reads, pod);
    const group = groups.get(refKey(refOf(top))) ?? { top, pods: [] };
    group.pods.push(pod);
    groups.set(refKey(refOf(top)), group);
  }
  const scenes: Scene[] = [];
  for (const { top, pods: itsPods } of groups.values()) {
    const read = await partOf(() => readWorkload(kube, refOf(top)));
    if (read.state === "absent") continue;
    const workload = read.state === "present" ? read.value : workloadOf(top);
    const bare = { apiVersion: "v1", kind: "Namespace", name: workload.ref.namespace ?? "" };
    const found = await readPart(reads, bare);
    const namespace = found.state === "present" ? found.value : { ...bare, metadata: { name: bare.name } };
    scenes.push({
      workload,
      namespace,
      record: emptyRecord(workload.ref),
      pods: itsPods,
      policies,
      now: Date.now(),
      includesOptedOut: true,
    });
  }
  return scenes;
}

async function resultOf(
  tools: AssessTools,
  { workload, namespace, record, now }: Scene,
  failure: Failure,
): Promise<Result> {
  const { container, instances } = failure;
  const policy = { ...failure.policy.spec, suspend: false };
  const question = {
    workload,
    namespaceLabels: namespace.metadata.labels ?? {},
    policy,
    samples: samplesOf(failure, workload),
    bannedPlans: [],
  };
  const { diagnosis, plan, source, hold: refusal, correlation, gaps, isBenign } = await assess(tools, question);
  const unchecked = gaps.map(({ what, why }) => ({ what: `${what} of ${describeRef(workload.ref)}`, why }));
  // A person who asks is told of a container that is down even before it has crashed `minRestarts` times.
  const runsAgain = instances.every(({ status }) => status.state?.running);
  if (isBenign || (runsAgain && ripeAt(failure, diagnosis) > now)) return { unchecked };
  const { object } = workload;
  const hold = plan ? firstHold({ plan, policy, object, manager: managerOf(object), source, record, now }) : refusal;
  const draft = openFinding(
    { workload, container, failingPods: instances.map(({ pod }) => pod) },
    { diagnosis, plan, source, hold },
  );
  const advice = hold ? draft.advice : [BY_THE_OPERATOR, caveatOf(workload, plan, source)].filter(Boolean).join(" ");
  return { item: { finding: reported({ ...draft, advice }, diagnosis.evidence), correlation }, unchecked };
}

export async function diagnoseLive(kube: KubeReader, registry: AssessTools["registry"], scope: Scope): Promise<Report> {
  const suspects = await suspectPods(kube, scope);
  if (suspects.state === "denied") return reportOf([], [{ what: "the pods", why: suspects.detail }]);
  const reads = new SharedReads(kube);
  const tools = { kube, registry, nodes: () => reads.nodes() };
  const scenes = await scenesOf(kube, reads, suspects.state === "present" ? suspects.value : []);
  const work = scenes.flatMap((scene) => failuresOf(scene).failures.map((failure) => ({ scene, failure })));
  const results = await pLimit(AT_ONCE).map(work, ({ scene, failure }) => resultOf(tools, scene, failure));
  return reportOf(
    results.flatMap(({ item }) => item ?? []),
    results.flatMap(({ unchecked }) => unchecked),
  );
}
