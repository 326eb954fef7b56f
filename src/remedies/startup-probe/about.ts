import { durationSchema } from "../../api/duration.ts";
import { remedyConfig } from "../../api/remedies.ts";
import { CHANGE_WORKLOADS } from "../rights.ts";

export const about = {
  name: "startupProbe" as const,
  config: remedyConfig(
    { description: "Adds or lengthens a startup probe where a probe kills a container that has never been ready." },
    {
      maxStartup: durationSchema.default("10m").describe("The longest time to start that podmend gives a container."),
    },
  ),
  rights: { reads: [], writes: CHANGE_WORKLOADS },
  reasons: {
    WrongProbe:
      "No container declares the probe's port, or the probe meets HTTP 400, 401, 403, 404 or 405, the wrong protocol or a missing command.",
    AtMaximum: "`maxStartup` has no room for one more failure than the probe allows now.",
    TemplateChanged: "The probe that killed is no longer the template's.",
    BarePod: "A Pod's probes cannot be changed.",
  },
};

declare module "../../api/remedies.ts" {
  interface Remedies {
    startupProbe: typeof about;
  }
}
