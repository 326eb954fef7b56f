import type { ContainerEvidence } from "../model/evidence.ts";
import type { KubeObject, ObjectRef } from "../model/objects.ts";
import type { Unchecked } from "../model/report.ts";

/** One failing container of one workload, or a log that belongs to no known pod. */
export interface SavedCase {
  /** For a log alone: the kind `Log`, and the name of its file. */
  target: ObjectRef;
  evidence: ContainerEvidence;
  pods: { failing: number; total: number };
  nodes: string[];
  /** Nothing is known of it but a row of `kubectl get pods`. */
  listedOnly?: boolean;
}

export interface Saved {
  cases: SavedCase[];
  /** The other objects in the files that a lookup may ask for, such as Services. That one is missing proves nothing. */
  objects: KubeObject[];
  unchecked: Unchecked[];
}

/** A file that cannot be read or understood. The message names the file and the cause. */
export class InputError extends Error {}
