import { remedyConfig } from "../../api/remedies.ts";
import { CHANGE_WORKLOADS } from "../rights.ts";

export const about = {
  name: "rollback" as const,
  config: remedyConfig(
    { description: "Restores the previous revision where a new one fails and that one is known to have worked." },
    {},
  ),
  rights: { reads: [], writes: CHANGE_WORKLOADS },
  reasons: {
    NoGoodRevision: "Nothing proves that the revision before worked.",
    OutsideCause:
      "The cause is a dependency, a credential or certificate, a lock, the node or its want of memory, a full disk, a registry that is down, or an injected container.",
    SharedFailure:
      "The old revision's pods fail too, its template differs only as after a restart, it names the same image that cannot be pulled, or it needs a Secret, ConfigMap or key that is gone.",
    DataIncompatible: "A failing container of the new revision cannot use its data.",
    MayHaveMigratedData:
      "A container with a new image, command or arguments has run with a writable volume that outlives the pod.",
  },
};

declare module "../../api/remedies.ts" {
  interface Remedies {
    rollback: typeof about;
  }
}
