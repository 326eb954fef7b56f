import type { AdvanceTools } from "../repair/advance.ts";
import { type Proposal, recordAttempt, recordProposal } from "../repair/begin.ts";
import type { Hold } from "../repair/gates.ts";
import { paceHold } from "../repair/pace.ts";
import { finished } from "../repair/phases.ts";
import { hashOf, isUndone } from "../plan/plans.ts";
import { type Attempt, activeAttempt, openProposal, actionCommand, withProposal } from "../repair/record.ts";
import type { Stored } from "../repair/record-store.ts";
import type { Reporter } from "../findings/reporter.ts";
import { type Decision, proposalOf } from "./decide.ts";
import type { Scene } from "./failures.ts";
import { needsHuman } from "../repair/gates.ts";
import type { Onsets } from "./onsets.ts";
import { modeOf, type Policy } from "../policy/policies.ts";

export interface StarterOptions extends AdvanceTools {
  onsets: Onsets;
  reporter: Reporter;
  policiesAreCurrent(): Promise<boolean>;
}

export type Start =
  | { kind: "nothing" }
  /** The plans have to be made again first. */
  | { kind: "stale" }
  | { kind: "held"; hold: Hold }
  | { kind: "stored"; stored: Stored; begun?: Attempt };

type Candidate = Proposal & { policy: Policy };

/** Takes a plan that has passed its workload's gates through approval and the policy's budgets, to a recorded attempt. */
export class Starter {
  private turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly options: StarterOptions) {}

  /** What keeps this policy from beginning one more repair now. A person's approval overrides a storm and `oneFirst`, and no budget. */
  paceOf(
    { policy, workload, shares, plan }: Pick<Candidate, "policy" | "workload" | "shares" | "plan">,
    isApproved = false,
  ): Hold | undefined {
    const { records, onsets, now } = this.options;
    const isStorm = !isApproved && onsets.isStorm(policy);
    return paceHold({
      target: workload.ref,
      limits: policy.spec.limits,
      spendings: records.ledger.spendingsOf(policy.name),
      storm: isStorm ? { shares: shares !== undefined && onsets.isShared(shares) ? shares : undefined } : undefined,
      oneFirst: isApproved ? undefined : plan.oneFirst,
      now: now(),
    });
  }

  async start(scene: Scene, decisions: Decision[], stored: Stored): Promise<Start> {
    const candidate = proposalOf(scene, decisions);
    // Waiting for a sibling container's answer lets one attempt repair both.
    if (!candidate || activeAttempt(stored.record) || decisions.some(({ kind }) => kind === "assessing"))
      return { kind: "nothing" };
    const open = openProposal(stored.record);
    const proposed = open?.planHash === hashOf(candidate.plan) ? open : undefined;
    const isApproved = proposed?.approved === true;
    if (modeOf(candidate.policy, candidate.plan.remedy, false) === "Approve" && !isApproved) {
      return proposed ? { kind: "held", hold: awaitingApproval(proposed) } : this.propose(stored, candidate);
    }
    const hold = this.paceOf(candidate, isApproved);
    if (hold) return { kind: "held", hold };
    if (decisions.some((decision) => decision.kind === "fix" && !decision.answer.isFresh)) return { kind: "stale" };
    // One at a time, or two workloads could take the same last slot.
    const start = this.turn.then(() => this.begin(stored, candidate, proposed));
    this.turn = start.catch(() => undefined);
    return start;
  }

  /** Closes a proposal whose containers have recovered, or whose fields someone has changed. */
  async withdraw(stored: Stored, { workload }: Scene, decisions: Decision[]): Promise<Stored | undefined> {
    const open = openProposal(stored.record);
    if (!open) return undefined;
    const stillFails = decisions.some(({ failure }) =>
      open.repaired.some(({ container }) => container === failure.container),
    );
    if (stillFails && open.target.uid === workload.ref.uid && isUndone(workload.object, open.plan)) return undefined;
    const message = stillFails ? "the workload has changed since it was planned" : "the workload no longer fails";
    return this.options.records.write(
      stored,
      withProposal(stored.record, finished(open, "Superseded", message, this.options.now())),
    );
  }

  private async confirmPolicies(): Promise<void> {
    if (!(await this.options.policiesAreCurrent())) throw new Error("a policy has changed, and its watch is behind");
  }

  private async propose(stored: Stored, candidate: Candidate): Promise<Start> {
    await this.confirmPolicies();
    const result = await recordProposal(this.options, stored, candidate);
    if ("reason" in result) return { kind: "held", hold: needsHuman(result) };
    const proposed = openProposal(result.record);
    if (proposed) this.options.reporter.phaseEntered(proposed);
    return { kind: "stored", stored: result };
  }

  private async begin(stored: Stored, candidate: Candidate, proposed: Attempt | undefined): Promise<Start> {
    const hold = this.paceOf(candidate, proposed?.approved);
    if (hold) return { kind: "held", hold };
    await this.confirmPolicies();
    const result = await recordAttempt(this.options, stored, candidate, proposed);
    if ("reason" in result) return { kind: "held", hold: needsHuman(result) };
    return { kind: "stored", stored: result, begun: activeAttempt(result.record) };
  }
}

function awaitingApproval(proposed: Attempt): Hold {
  const { target, name } = proposed;
  return {
    state: "AwaitingApproval",
    reason: "AwaitingApproval",
    advice: `Review it with: podmend approve -n ${target.namespace} ${name}. With kubectl alone: ${actionCommand("approve", proposed)}`,
  };
}
