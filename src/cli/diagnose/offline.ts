import { type Correlated, correlationOf } from "../../diagnosis/roots.ts";
import { type Settled, settle } from "../../diagnosis/settle.ts";
import { lookUpReference, lookUpService } from "../../evidence/lookups.ts";
import type { Saved, SavedCase } from "../../offline/saved.ts";
import type { Collection, KubeReader } from "../../kube/access.ts";
import { ApiError } from "../../kube/errors.ts";
import { describeRef } from "../../kube/refs.ts";
import type { ContainerEvidence, Lookup } from "../../model/evidence.ts";
import type { KubeObject, ObjectRef } from "../../model/objects.ts";
import type { Report, ReportedFinding, Unchecked } from "../../model/report.ts";
import { findingId } from "../../findings/findings.ts";
import { reported, reportOf } from "./findings.ts";

type Examined = SavedCase & Settled;

/** A kind that was not saved at all is not known to be empty, so it reads as denied. */
function readerOf(objects: KubeObject[]): Pick<KubeReader, "get" | "list"> {
  const within = ({ kind, namespace }: Collection): KubeObject[] =>
    objects.filter((object) => object.kind === kind && (!namespace || object.metadata.namespace === namespace));
  return {
    get: <T>(ref: ObjectRef) =>
      Promise.resolve(within(ref).find(({ metadata }) => metadata.name === ref.name) as T | undefined),
    async *list<T>(collection: Collection) {
      if (within(collection).length === 0) throw new ApiError(403, "not in the files");
      yield* within(collection) as T[];
    },
  };
}

/** The files may hold only a part of the cluster, so only what they do hold counts. */
async function lookUpIn(
  objects: KubeObject[],
  lookup: Lookup,
  { pod }: ContainerEvidence,
): Promise<Partial<ContainerEvidence>> {
  if (pod && lookup.kind === "reference") {
    const reference = await lookUpReference(readerOf(objects), {
      kind: lookup.of,
      namespace: pod.namespace,
      name: lookup.name,
    });
    return reference.state === "present" ? { reference } : {};
  }
  if (pod && lookup.kind === "service") {
    const service = await lookUpService(readerOf(objects), lookup.host, pod.namespace);
    return service.state === "present" ? { service } : {};
  }
  return {};
}

function isWeak({ evidence, diagnosis }: Examined): boolean {
  return evidence.logOnly === true && (diagnosis.cause === "Unknown" || diagnosis.confidence === "Possible");
}

function itemOf(examined: Examined): Correlated<ReportedFinding> {
  const { target, evidence, diagnosis, pods, nodes, listedOnly } = examined;
  const { cause, confidence, summary, advice } = diagnosis;
  const { apiVersion, kind, namespace, name } = target;
  const container = evidence.container.name || undefined;
  const finding = reported(
    {
      id: findingId(target, `${container ?? ""}${evidence.logOnly ? summary : ""}`),
      target: { apiVersion, kind, namespace, name },
      container,
      cause,
      confidence,
      state: "NeedsHuman",
      summary,
      advice,
      pods,
      nodes: nodes.length > 0 ? nodes : undefined,
    },
    diagnosis.evidence,
  );
  return { finding, correlation: { ...correlationOf(diagnosis, evidence), isBlank: listedOnly || isWeak(examined) } };
}

/** A log with no status may be of a program that is doing well, so it needs a cause to count beside anything else. */
function worthShowing(examined: Examined[]): Examined[] {
  const hasExplanation = examined.some((each) => !isWeak(each) && each.diagnosis.cause !== "Unknown");
  const isKnownToFail = ({ evidence }: Examined): boolean => evidence.status.state?.waiting !== undefined;
  const shown = hasExplanation ? examined.filter((each) => !isWeak(each) || isKnownToFail(each)) : examined;
  // A report often quotes one error more than once.
  const isRepeat = (each: Examined, index: number): boolean =>
    each.target.kind === "Log" &&
    shown.some(
      (other, at) =>
        other.diagnosis.cause === each.diagnosis.cause &&
        (other.target.kind !== "Log" || (at < index && other.target.name === each.target.name)),
    );
  return shown.filter((each, index) => !isRepeat(each, index));
}

function gapsOf({ target, diagnosis, evidence }: Examined): Unchecked[] {
  if (!diagnosis.wants?.some(({ kind }) => kind === "image") || diagnosis.cause === "Unknown") return [];
  const what = evidence.container.image
    ? `the image ${evidence.container.image}`
    : `the image of ${describeRef(target)}`;
  return [
    {
      what,
      why: "saved files are read without a network. Run podmend diagnose on the cluster for the proof and a fix.",
    },
  ];
}

export async function diagnoseSaved({ cases, objects, unchecked }: Saved): Promise<Report> {
  const examined = await Promise.all(
    cases.map(async (saved) => ({
      ...saved,
      ...(await settle(saved.evidence, (lookup, evidence) => lookUpIn(objects, lookup, evidence))),
    })),
  );
  const shown = worthShowing(examined);
  return reportOf(shown.map(itemOf), [...unchecked, ...shown.flatMap(gapsOf)]);
}
