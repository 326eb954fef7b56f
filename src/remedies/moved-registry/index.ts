import type { Container } from "../../model/objects.ts";
import type { Outcome, Plan } from "../../model/plan.ts";
import type { Remedy, RemedyContext } from "../remedy.ts";
import { about } from "./about.ts";
import type { Destination } from "./destinations.ts";
import { nodeTroubleOf } from "./old-place.ts";
import { relocate } from "./relocate.ts";

/** Switches the images that are gone from a registry that moved to their new place. */
export const movedRegistry: Remedy = {
  ...about,
  causes: ["ImageNotFound", "ImagePullDenied", "RegistryUnavailable"],
  provesItsCase: true,
  plan,
};

const LISTS = ["initContainers", "containers"] as const;

interface Switch {
  list: (typeof LISTS)[number];
  container: Container;
  destination: Destination;
}

async function plan(subject: RemedyContext): Promise<Outcome | undefined> {
  const { diagnosis, evidence, workload, injection } = subject;
  const trouble = nodeTroubleOf(diagnosis, evidence);
  const own = trouble && (await relocate(subject, evidence.container, trouble));
  if (!trouble || !own) return undefined;
  if ("refusal" in own) return own;
  if (injection) {
    const advice = `Container ${evidence.container.name} gets its image from ${injection.injector ?? "an admission webhook"}, not from the ${workload.ref.kind}. Set it to ${own.destination.image} in the injector's settings.`;
    return { refusal: { reason: "Injected", advice } };
  }

  // A container behind a failing init container has not been pulled yet, and so has no finding of its own.
  const switches: Switch[] = [];
  for (const list of LISTS) {
    for (const container of workload.podSpec[list] ?? []) {
      const found = container.name === evidence.container.name ? own : await relocate(subject, container, trouble);
      if (found && "refusal" in found) return found;
      if (found) switches.push({ list, container, destination: found.destination });
    }
  }
  const repair = planOf(subject, switches);
  if (!subject.isBanned(repair)) return { plan: repair };
  return { refusal: { reason: "Banned", advice: `Already tried and reverted: ${repair.action}. ${diagnosis.advice}` } };
}

/** The same whichever of the containers is asked about, so that their plans make one attempt. */
function planOf({ workload }: RemedyContext, switches: Switch[]): Plan {
  const changes = switches.map(({ list, container, destination }) => ({
    path: [...workload.podSpecPath, list, { name: container.name }, "image"],
    from: container.image,
    to: destination.image,
  }));
  const parts = switches.map(({ container, destination }) => `of container ${container.name} to ${destination.image}`);
  const mitigation = [...new Set(switches.flatMap(({ destination }) => destination.move?.mitigation ?? []))].join(" ");
  return {
    remedy: "movedRegistry",
    action: `set the image ${parts.join(", and ")}`,
    steps: [{ kind: "patch", target: workload.ref, changes }],
    success: { kind: "podsRun", containers: switches.map(({ container }) => container.name) },
    ...(mitigation && { mitigation }),
  };
}
