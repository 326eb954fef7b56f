import * as z from "zod";
import { remedyConfig } from "../../api/remedies.ts";
import { CONFIGURE_HELM_CHARTS } from "../rights.ts";

export const about = {
  name: "orphanedCRDs" as const,
  config: remedyConfig(
    { onByDefault: true, description: "Repairs a Helm install that fails on CRDs which belong to no live release." },
    {
      strategy: z
        .enum(["Adopt", "DeleteIfEmpty"])
        .default("Adopt")
        .describe(
          "Adopt gives the CRDs to the release, and keeps their objects. DeleteIfEmpty backs up and deletes those that have no objects, and leaves the others.",
        ),
    },
  ),
  rights: {
    reads: [],
    writes: [
      {
        group: "apiextensions.k8s.io",
        resources: ["customresourcedefinitions"],
        verbs: ["patch", "delete"],
        reason: "Sets Helm's ownership marks, or deletes an empty CRD.",
        risk: "Deletes any CRD with all its objects, or diverts them through a conversion webhook.",
        clusterScoped: true,
      },
      CONFIGURE_HELM_CHARTS,
    ],
  },
  reasons: {
    PodNotAllowed: "The pod's service account may not patch, or delete, the CRD itself.",
    JobFailed: "The Job has given up, so Helm will not run again.",
    GatewayAPI: "Helm names a Gateway API CRD, which other gateways share.",
    Terminating: "The CRD is being deleted.",
    LiveRelease:
      "The CRD is in another release's stored manifest or `crds/`, or names a release that has records, a HelmChart or a Flux HelmRelease, or that podmend may not look for.",
    StoredVersions: "The chart's CRD lacks one of its `status.storedVersions`.",
    WouldPrune:
      "The chart's schema lacks a field that an object has, or any field where there are over 500 objects or they cannot be listed.",
    MayUninstall:
      "Objects are at risk, and the command has `--atomic`, `--rollback-on-failure`, `--cleanup-on-fail` or an argument that podmend cannot resolve, or an uninstall or an unknown program runs beside it.",
    NoFailurePolicy:
      "Objects are at risk, and k3s is too old for `failurePolicy` or `spec.jobImage` is not a `klipper-helm` tagged v0.7.0 or later.",
    ConfigManaged: "Objects are at risk, and another tool manages the HelmChartConfig.",
    NoJob: "Objects are at risk, and the HelmChart's Job is being replaced.",
    HasObjects: "`DeleteIfEmpty` finds no empty CRD.",
    WouldReturn: "`DeleteIfEmpty` finds a failing install that would create the CRD again from its chart's `crds/`.",
    NoConflict: "The CRD is gone, or belongs to the release by now.",
  },
};

declare module "../../api/remedies.ts" {
  interface Remedies {
    orphanedCRDs: typeof about;
  }
}
