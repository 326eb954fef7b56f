import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { describeRef } from "../kube/refs.ts";
import type { ObjectRef } from "../model/objects.ts";
import type { Attempt } from "../repair/record.ts";
import type { FindingEntry } from "./store.ts";
import type { EventRecorder } from "./events.ts";
import type { Metrics } from "./metrics.ts";
import { eventForPhase, eventsForFinding } from "./event-messages.ts";

/** Tells Events, metrics and the log of each change. */
export class Reporter {
  constructor(
    private readonly outlets: { events: EventRecorder; metrics: Metrics; log: Logger },
    private readonly policyRef: (name: string) => ObjectRef | undefined,
  ) {}

  findingPosted(target: ObjectRef, { policy, finding }: FindingEntry, before: FindingEntry | undefined): void {
    const { events, log } = this.outlets;
    const known = before?.policy === policy ? eventsForFinding(before.finding) : [];
    for (const content of eventsForFinding(finding)) {
      if (known.some((old) => isDeepStrictEqual(old, content)))
        events.keepAlive(target, this.policyRef(policy), content);
      else events.announce(target, this.policyRef(policy), content);
    }
    const { container, cause, confidence, state, reason, summary } = finding;
    if (before?.finding.state === state && before.finding.cause === cause && before.finding.reason === reason) return;
    log.info(
      { policy, target: describeRef(target), container, cause, confidence, state, reason, summary },
      "finding changed",
    );
  }

  phaseEntered(attempt: Attempt): void {
    const { events, metrics, log } = this.outlets;
    const { name, policy, target, phase, plan, message } = attempt;
    const content = eventForPhase(attempt);
    if (content) events.announce(target, this.policyRef(policy), content);
    metrics.countRemediation(attempt);
    log.info(
      { policy, target: describeRef(target), remediation: name, phase, action: plan.action, detail: message },
      "repair moved on",
    );
  }
}
