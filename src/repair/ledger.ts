import type { ObjectRef } from "../model/objects.ts";
import { WAITING_FOR_RUN } from "./phases.ts";
import { type Attempt, isActive, type RepairRecord } from "./record.ts";

/** What the budgets need to know of one attempt. */
export interface Spending extends Pick<Attempt, "policy" | "phase" | "startedAt" | "shares"> {
  /** It is under way, and not merely waiting for a CronJob's next run or a first replica. */
  holdsSlot: boolean;
  oneFirst?: string;
  /** The HelmCharts whose own repairs it may be waiting for. */
  awaits: ObjectRef[];
}

interface Page {
  target: ObjectRef;
  spendings: Spending[];
  remediations: string[];
}

function spendingOf(attempt: Attempt): Spending {
  const { policy, phase, startedAt, shares, message, plan } = attempt;
  const awaits = phase !== "Reverting" && plan.success.kind === "helmInstalls" ? plan.success.charts : [];
  const holdsSlot = isActive(attempt) && message !== WAITING_FOR_RUN;
  return { policy, phase, startedAt, shares, awaits, holdsSlot, oneFirst: plan.oneFirst };
}

/** A digest of all records, since a policy's budgets span workloads. The records stay the truth. */
export class Ledger {
  private readonly pages = new Map<string, Page>();

  note(key: string, record: RepairRecord | undefined): void {
    if (!record) return void this.pages.delete(key);
    const { target, attempts, proposals = [] } = record;
    const remediations = [...attempts, ...proposals].map(({ name }) => name);
    this.pages.set(key, { target, spendings: attempts.map(spendingOf), remediations });
  }

  holdsSlot(key: string): boolean {
    return this.pages.get(key)?.spendings.some(({ holdsSlot }) => holdsSlot) ?? false;
  }

  spendingsOf(policy: string): Spending[] {
    return [...this.pages.values()].flatMap(({ spendings }) => spendings.filter((each) => each.policy === policy));
  }

  /** By the records, and not by what the Remediation says of itself. */
  targetOf({ namespace, name }: { namespace?: string; name: string }): ObjectRef | undefined {
    return [...this.pages.values()].find(
      ({ target, remediations }) => target.namespace === namespace && remediations.includes(name),
    )?.target;
  }
}
