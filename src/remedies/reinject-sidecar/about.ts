import { remedyConfig } from "../../api/remedies.ts";

export const about = {
  name: "reinjectSidecar" as const,
  config: remedyConfig(
    { description: "Replaces pods whose injected sidecar fails, once its injector has changed." },
    {},
  ),
  rights: {
    reads: [],
    writes: [
      {
        group: "",
        resources: ["pods"],
        verbs: ["delete"],
        reason: "Removes failing pods whose injector has changed, so that their controller makes them anew.",
        risk: "Stops any pod, whatever its disruption budget.",
      },
    ],
  },
  reasons: {
    InjectorUnchanged: "Neither a rollout of the injector nor a newer pod shows that it has changed.",
    InjectorRollingOut: "A new pod could still reach the old injector.",
    InjectorUnavailable:
      "Its Service has no ready endpoint, or it is called by URL with `failurePolicy: Ignore`, so that an outage would go unseen.",
    NoLongerInjected: "The webhook no longer selects the template or the namespace.",
    InjectorUnknown:
      "Several webhooks could be the injector, or the only one takes all pods and nothing ties it to the sidecar.",
    NotReplaceable: "It is a bare pod, a static pod, or a Job's or CronJob's pod.",
    OutsideCause: "The cause is in the node, the registry, a dependency, stored data or RBAC.",
    ImageChosenByPod: "The image is at fault, and the pod's own annotation asks for it.",
    NewSidecarFails: "A pod of the workload from after the change fails too.",
    LocalData: "The application has run with a writable `emptyDir` or ephemeral claim from its template.",
  },
};

declare module "../../api/remedies.ts" {
  interface Remedies {
    reinjectSidecar: typeof about;
  }
}
