import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { describeRef } from "../kube/refs.ts";
import type { ObjectRef } from "../model/objects.ts";
import type { Attempt } from "../repair/record.ts";
import type { Entry } from "./board.ts";
import type { EventRecorder } from "./events.ts";
import type { Metrics } from "./metrics.ts";
import { noticeOfPhase, noticesOfFinding } from "./notices.ts";

/** Tells Events, metrics and the log of each change. */
export class Reporter {
  constructor(
    private readonly outlets: { events: EventRecorder; metrics: Metrics; log: Logger },
    private readonly policyRef: (name: string) => ObjectRef | undefined,
  ) {}

  findingPosted(target: ObjectRef, { policy, finding }: Entry, before: Entry | undefined): void {
    const { events, log } = this.outlets;
    const known = before?.policy === policy ? noticesOfFinding(before.finding) : [];
    for (const notice of noticesOfFinding(finding)) {
      if (known.some((old) => isDeepStrictEqual(old, notice))) events.keepAlive(target, this.policyRef(policy), notice);
      else events.announce(target, this.policyRef(policy), notice);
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
    const notice = noticeOfPhase(attempt);
    if (notice) events.announce(target, this.policyRef(policy), notice);
    metrics.countRemediation(attempt);
    log.info(
      { policy, target: describeRef(target), remediation: name, phase, action: plan.action, detail: message },
      "repair moved on",
    );
  }
}
