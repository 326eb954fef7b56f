import { textMatching } from "../../api/fields.ts";
import { remedyConfig } from "../../api/remedies.ts";
import { CHANGE_WORKLOADS } from "../rights.ts";

export const about = {
  name: "memoryLimit" as const,
  config: remedyConfig(
    {
      description:
        "Doubles the memory limit of a container that is killed at it, until it runs or the limit reaches max.",
    },
    {
      max: textMatching(
        /^[1-9][0-9]{0,5}([.][0-9]{1,3})?(Mi|Gi|M|G)$/,
        16,
        "must be an amount of at least 1 in Mi, Gi, M or G, such as 512Mi or 2Gi",
      )
        .default("2Gi")
        .describe("The highest limit that podmend gives a container."),
    },
  ),
  rights: {
    reads: [
      {
        group: "",
        resources: ["limitranges", "resourcequotas"],
        verbs: ["list"],
        reason: "Finds the highest memory limit that the namespace admits.",
        risk: "Shows each namespace's allowance and use.",
      },
      {
        group: "autoscaling.k8s.io",
        resources: ["verticalpodautoscalers"],
        verbs: ["list"],
        reason: "Leaves alone the memory that an autoscaler manages.",
        risk: "Shows how much workloads use.",
      },
    ],
    writes: CHANGE_WORKLOADS,
  },
  reasons: {
    NodePressure:
      "The node may have run out: the container has no limit or one above the node's memory, the pod was evicted, or the node is gone or has a recent sign of memory pressure.",
    ManagedByAutoscaler: "A VerticalPodAutoscaler that is not `Off` manages the container's memory.",
    AtCeiling: "A ceiling, which the advice names, leaves no room.",
    PodLevelLimit: "The only limit is the pod's, which podmend does not change.",
    LimitTooSmall: "The limit is under 1Mi, as when `128m` stands for `128Mi`.",
    BarePod: "There is no template that podmend could change.",
  },
};

declare module "../../api/remedies.ts" {
  interface Remedies {
    memoryLimit: typeof about;
  }
}
