import { remedyConfig } from "../../api/remedies.ts";
import { CONFIGURE_HELM_CHARTS } from "../rights.ts";
import { traefik } from "./traefik.ts";

export const about = {
  name: "helmChartConfig" as const,
  config: remedyConfig(
    {
      onByDefault: true,
      description:
        "Repairs a k3s HelmChart that shadows a packaged chart and does not fit the cluster: its values move to a HelmChartConfig, and it switches to the packaged chart.",
    },
    {},
  ),
  rights: {
    reads: [
      {
        group: "k3s.cattle.io",
        resources: ["addons"],
        verbs: ["get"],
        reason: "Names the manifest file that would bring a HelmChart back.",
        risk: "Shows paths on the server.",
      },
    ],
    writes: [
      {
        group: "helm.cattle.io",
        resources: ["helmcharts"],
        verbs: ["create", "patch"],
        reason: "Switches to the packaged chart, and adds its CRD chart.",
        risk: "Is cluster-admin on k3s, which installs any HelmChart with that role.",
      },
      CONFIGURE_HELM_CHARTS,
    ],
    listGroups: traefik.groups.map(({ group }) => group),
  },
  reasons: {
    NotHelmChart: "The failing pod is not a HelmChart's.",
    NotPackaged: "k3s packages no chart that this one stands in for.",
    AlreadyPackaged: "The HelmChart already installs the packaged chart.",
    RKE2: "RKE2 does not serve its packaged charts.",
    OtherNamespace: "The HelmChart or its release is outside `kube-system`.",
    Unmanaged: "An annotation makes k3s ignore the HelmChart.",
    Terminating: "The HelmChart or its HelmChartConfig is being deleted.",
    ChartNotServed: "The current tarballs cannot be identified.",
    MixedServers: "The servers differ in version or default registry.",
    UnknownChartVersion: "podmend does not know the keys of the packaged version.",
    ManifestLoop: "Events on Addons show that k3s keeps applying its manifests.",
    AlreadyDeployed: "The move would change the version of a live release.",
    ReleaseHoldsData: "A stored revision cannot be read, or holds a CRD or PersistentVolumeClaim without `keep`.",
    NeedsUninstall: "The release is failed or pending.",
    ForeignCrdChart: "A HelmChart or release `traefik-crd` exists, and is not the packaged one.",
    NoFailurePolicy: "`traefik-crd` would take CRDs that may have objects, and k3s is too old for `failurePolicy`.",
    ConfigManaged: "A GitOps tool or an operator manages the HelmChartConfig.",
    UnreadableValues: "The values are not one YAML map.",
    UntranslatableValues:
      "A key has no counterpart, clashes with another or has the wrong shape; a move for rejected values would leave a key ignored; or `set` holds a list in braces or a number from 1,000,000 up.",
    ValuesSecrets:
      "The HelmChartConfig cannot hold them, one is missing or needs translating, or one would override a key that now overrides it.",
    UnsupportedResources: "Objects exist, or cannot be listed, in an API group that the packaged version lacks.",
    HasObjects:
      "`DeleteIfEmpty` would leave a CRD in the way of `traefik-crd`, as any refusal of `orphanedCRDs` would.",
  },
};

declare module "../../api/remedies.ts" {
  interface Remedies {
    helmChartConfig: typeof about;
  }
}
