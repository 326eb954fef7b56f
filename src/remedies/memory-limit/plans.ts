import { formatBytes } from "../../kube/quantity.ts";
import type { Container } from "../../model/objects.ts";
import type { FieldChange, Plan } from "../../model/plan.ts";
import { OOM_KILLED } from "../../workloads/out-of-memory.ts";
import type { Workload } from "../../workloads/workload.ts";
import { templatePath } from "../remedy.ts";
import { type Growth, requestFollows, resourcesOf } from "./footprint.ts";
import { ladder } from "./ladder.ts";

export interface Raise {
  workload: Workload;
  /** The container as the template has it. */
  template: Container;
  growth: Growth;
  leastStableMs?: number;
}

function changesOf({ workload, template, growth }: Raise, [to, ...further]: string[]): FieldChange[] {
  const { limits, requests } = resourcesOf(template);
  const field = (side: string, from: string | undefined): FieldChange => ({
    path: templatePath(workload, template.name, "resources", side, "memory"),
    ...(from !== undefined && { from }),
  });
  const rungs = { to, ...(further.length > 0 && { further }) };
  const limit = { ...field("limits", limits?.memory), ...rungs };
  const request = field("requests", requests?.memory);
  // A request that the template leaves out defaults to its new limit, so it is written only to stay where it is.
  if (requestFollows(growth.pod.spec, growth)) return "from" in request ? [limit, { ...request, ...rungs }] : [limit];
  return "from" in request ? [limit] : [limit, { ...request, to: formatBytes(growth.request) }];
}

export function raisePlan(raise: Raise, top: number): Plan {
  const { workload, growth } = raise;
  const rungs = ladder(growth.limit, top).map(formatBytes);
  const what = requestFollows(growth.pod.spec, growth) ? "limit and request" : "limit";
  const onwards = rungs.length > 1 ? `, and in steps to ${rungs.at(-1)} while it is still killed` : "";
  return {
    remedy: "memoryLimit",
    action: `raise the memory ${what} of container ${growth.container} from ${formatBytes(growth.limit)} to ${rungs[0]}${onwards}`,
    steps: [{ kind: "patch", target: workload.ref, changes: changesOf(raise, rungs) }],
    success: {
      kind: "podsRun",
      containers: [growth.container],
      escalatesOn: OOM_KILLED,
      ...(raise.leastStableMs !== undefined && { leastStableMs: raise.leastStableMs }),
    },
  };
}
