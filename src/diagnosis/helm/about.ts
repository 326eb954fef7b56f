import type { CauseFamily } from "../rule.ts";

export const helmCauses = {
  HelmChartIncompatible: {
    signs:
      "The chart asks for another version of Helm or Kubernetes, or uses a built-in API that the cluster does not serve.",
    advice:
      "Pin a version of the chart that fits. For a chart that k3s packages, the `helmChartConfig` remedy moves the values to k3s's own.",
  },
  HelmValuesRejected: {
    signs: "The values cannot be parsed, miss the chart's schema, or break a template. Only their keys are quoted.",
    advice: "Correct the values; `helm show values` lists what the chart takes.",
  },
  HelmChartUnreachable: {
    signs: "The repository does not answer or denies access, or has no such chart or version.",
    advice: "Check the repository's URL, the chart's name and version, and the credentials.",
  },
  HelmOwnershipConflict: {
    signs: "An object exists and is not marked as the release's own, or another manager owns its fields.",
    advice: "Give the object to the release, if nothing else uses it. The `orphanedCRDs` remedy does so for CRDs.",
  },
  HelmReleaseStuck: {
    signs:
      "Another operation is in progress, no revision is deployed, or the release has failed and waits for a person or is retried without end.",
    advice: "Read `helm history`, and remove the cause. Then roll back, if a revision was ever deployed.",
  },
} satisfies CauseFamily;
