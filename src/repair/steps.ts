// Every function here may be run again after a crash: each looks at the object first.
import { isDeepStrictEqual } from "node:util";
import { gunzipSync } from "node:zlib";
import { REPAIRED_ANNOTATION } from "../api/names.ts";
import { helmIsIdle } from "../helm/idle.ts";
import { marksOf } from "../helm/marks.ts";
import type { KubeWriter } from "../kube/access.ts";
import { isStatus } from "../kube/errors.ts";
import type { KubeObject, ObjectRef } from "../model/objects.ts";
import type { CreateStep, DeleteStep, FieldChange, PatchStep, Step } from "../model/plan.ts";
import { beforeEscalation } from "./escalation.ts";
import { handedBack, handedTo, type Ownership, wroteSince } from "./field-owners.ts";
import { type FieldWrite, fieldEquals, type PatchOperation, patchFor, readField, withWrites } from "../plan/fields.ts";
import { isTarget } from "../plan/plans.ts";

/** A controller that is writing the object's status makes a few conflicts normal. */
const CONFLICT_RETRIES = 8;
const NOTE_PATH = ["metadata", "annotations", REPAIRED_ANNOTATION];

/** `overtaken`: someone else has changed what the step was planned on, and their change stands. */
export type StepResult = "done" | "waiting" | "overtaken";

export interface StepTools {
  kube: KubeWriter;
  now: () => number;
}

export interface ApplyTools extends StepTools {
  /** False once the grounds for the plan can no longer be taken to hold. A step that is done already stays done. */
  isStillWanted: () => Promise<boolean>;
  /** Of the step's fields, from before the attempt. */
  ownership?: Ownership[];
}

/**
 * Patches the object as it is now, on the condition that it does not change meanwhile.
 * `decide` gives the operations, or the result where there is nothing to write.
 */
async function edit(
  kube: KubeWriter,
  ref: ObjectRef,
  decide: (object: KubeObject) => Promise<PatchOperation[] | StepResult> | PatchOperation[] | StepResult,
): Promise<StepResult> {
  for (let tries = 0; ; tries++) {
    const object = await kube.get(ref);
    if (!object || !isTarget(object, ref)) return "overtaken";
    const decision = await decide(object);
    if (!Array.isArray(decision)) return decision;
    const precondition = { op: "replace", path: "/metadata/resourceVersion", value: object.metadata.resourceVersion };
    try {
      await kube.patch(ref, "json", [precondition, ...decision]);
      return "done";
    } catch (error) {
      if (!isStatus(error, 404, 409) || tries === CONFLICT_RETRIES) throw error;
    }
  }
}

async function mustWait({ kube, now }: StepTools, { whileIdle }: PatchStep | CreateStep): Promise<boolean> {
  return whileIdle !== undefined && !(await helmIsIdle(kube, whileIdle, now()));
}

/** Asked last, just before a step writes. */
async function objection(tools: ApplyTools, step: PatchStep | CreateStep): Promise<StepResult | undefined> {
  if (await mustWait(tools, step)) return "waiting";
  return (await tools.isStillWanted()) ? undefined : "overtaken";
}

function writesOf(changes: FieldChange[], side: "from" | "to", note: string | undefined): FieldWrite[] {
  return [...changes.map((change) => ({ path: change.path, value: change[side] })), { path: NOTE_PATH, value: note }];
}

function isOwnValue(live: KubeObject, change: FieldChange): boolean {
  return fieldEquals(live, change, "to") || fieldEquals(live, beforeEscalation(change), "to");
}

function applyPatch(tools: ApplyTools, step: PatchStep, note: string): Promise<StepResult> {
  const { changes, handTo } = step;
  return edit(tools.kube, step.target, async (live) => {
    if (changes.every((change) => fieldEquals(live, change, "to"))) return "done";
    if (changes.some(({ tried }) => tried)) {
      // Verification says what became of the fields that someone else has changed.
      if (!changes.every((change) => isOwnValue(live, change))) return "done";
    } else {
      if (!changes.every((change) => fieldEquals(live, change, "from"))) return "overtaken";
      // The patch landed unrecorded, and someone has put the old value back.
      if (wroteSince(live, tools.ownership)) return "done";
    }
    const objected = await objection(tools, step);
    if (objected) return objected;
    const operations = patchFor(live, writesOf(changes, "to", note));
    return handTo
      ? [...operations, { op: "add", path: "/metadata/managedFields", value: handedTo(live, handTo) }]
      : operations;
  });
}

async function applyCreate(tools: ApplyTools, step: CreateStep, note: string): Promise<StepResult> {
  const live = await tools.kube.get(step.target);
  if (live) return step.changes.every((change) => fieldEquals(live, change, "to")) ? "done" : "overtaken";
  const objected = await objection(tools, step);
  if (objected) return objected;
  const { apiVersion, kind, namespace, name } = step.target;
  await tools.kube.create(
    withWrites({ apiVersion, kind, metadata: { namespace, name } }, writesOf(step.changes, "to", note)),
  );
  return "done";
}

/** No precondition covers a CRD's objects, so they are counted again at the last moment. */
async function applyDelete(
  { kube, isStillWanted }: ApplyTools,
  { target, objects, backup }: DeleteStep,
): Promise<StepResult> {
  const live = await kube.get(target);
  if (!live || !isTarget(live, target) || live.metadata.deletionTimestamp) return "done";
  const planned = JSON.parse(gunzipSync(Buffer.from(backup, "base64")).toString()) as KubeObject;
  const claimsOn = (crd: KubeObject): unknown => [marksOf(crd), crd.metadata.ownerReferences, readField(crd, ["spec"])];
  if (!isDeepStrictEqual(claimsOn(live), claimsOn(planned)) || !(await isStillWanted())) return "overtaken";
  for await (const _ of kube.list(objects)) return "overtaken";
  await kube.delete(target, live.metadata.resourceVersion);
  return "done";
}

export async function applyStep(tools: ApplyTools, step: Step, note: string): Promise<StepResult> {
  switch (step.kind) {
    case "patch":
      return applyPatch(tools, step, note);
    case "create":
      return applyCreate(tools, step, note);
    case "delete":
      return applyDelete(tools, step);
    // Verification deletes them, as it does any stuck pod that lacks the change.
    case "replacePods":
      return (await tools.isStillWanted()) ? "done" : "overtaken";
    case "wait": {
      const value = readField(await tools.kube.get(step.target), step.path);
      return step.oneOf.some((wanted) => value === wanted) ? "done" : "waiting";
    }
  }
}

export function undoableChanges(step: Step): FieldChange[] {
  return step.kind === "patch" || step.kind === "create" ? step.changes.filter(({ permanent }) => !permanent) : [];
}

/** Puts back only the fields that still hold podmend's value. */
export async function undoStep(tools: StepTools, step: Step, earlierNote: string | undefined): Promise<StepResult> {
  if ((step.kind !== "patch" && step.kind !== "create") || undoableChanges(step).length === 0) return "done";
  return edit(tools.kube, step.target, async (live) => {
    const changes = undoableChanges(step).filter(
      (change) => isOwnValue(live, change) && !fieldEquals(live, change, "from"),
    );
    if (changes.length === 0) return "done";
    return (await mustWait(tools, step)) ? "waiting" : patchFor(live, writesOf(changes, "from", earlierNote));
  });
}

/** It takes a write of its own: the API server gives a patch the fields that it changes, whatever it claims. */
export async function handBack({ kube }: StepTools, step: Step, ownership: Ownership[] = []): Promise<void> {
  if (ownership.length === 0) return;
  await edit(kube, step.target, (live) => {
    const value = handedBack(live.metadata.managedFields ?? [], ownership);
    return value ? [{ op: "replace", path: "/metadata/managedFields", value }] : "done";
  });
}
