import type { Refusal } from "../../model/plan.ts";

export type Reason =
  | "NotHelmChart"
  | "RKE2"
  | "NotPackaged"
  | "OtherNamespace"
  | "AlreadyPackaged"
  | "Unmanaged"
  | "Terminating"
  | "MixedServers"
  | "ChartNotServed"
  | "UnknownChartVersion"
  | "ManifestLoop"
  | "AlreadyDeployed"
  | "ReleaseHoldsData"
  | "NeedsUninstall"
  | "ForeignCrdChart"
  | "NoFailurePolicy"
  | "ConfigManaged"
  | "UnreadableValues"
  | "UntranslatableValues"
  | "ValuesSecrets"
  | "UnsupportedResources"
  | "HasObjects"
  | "Banned";

/** Ends the planning, from any depth. The message says why, and holds no value. */
export class Refused extends Error {
  override readonly name = "Refused";
  readonly reason: string;

  /** A `Refusal` is one that the repair after the move would meet. */
  constructor(reason: Reason | Refusal, why = "") {
    super(typeof reason === "string" ? why : `${why} ${reason.advice}`);
    this.reason = typeof reason === "string" ? reason : reason.reason;
  }

  /** The diagnosis's advice is a way out in every case. */
  toRefusal(wayOut: string): Refusal {
    return { reason: this.reason, advice: `${this.message} ${wayOut}`.trim() };
  }
}
