import type { ContainerEvidence } from "../../model/evidence.ts";
import { diagnose } from "../diagnose.ts";

/** Container web of Deployment shop/store, after a run of five seconds that wrote this log. */
export function crash(log: string, more: Partial<ContainerEvidence> = {}, exitCode = 1): ContainerEvidence {
  const container = { name: "web", image: "example.com/store:2", ...more.container };
  const terminated = { exitCode, startedAt: "2024-05-01T08:00:00Z", finishedAt: "2024-05-01T08:00:05Z" };
  return {
    container,
    role: "app",
    status: {
      name: "web",
      ready: false,
      restartCount: 3,
      state: { waiting: { reason: "CrashLoopBackOff" } },
      lastState: { terminated },
    },
    log: { state: "present", value: log.split("\n") },
    node: { state: "notFetched" },
    image: { state: "notFetched" },
    helm: { state: "notFetched" },
    target: { apiVersion: "apps/v1", kind: "Deployment", namespace: "shop", name: "store" },
    pod: {
      namespace: "shop",
      name: "store-1",
      spec: { containers: [container], serviceAccountName: "store" },
      siblings: [],
    },
    ...more,
  };
}

export function verdict(log: string, more?: Partial<ContainerEvidence>, exitCode?: number): string {
  const { confidence, cause } = diagnose(crash(log, more, exitCode));
  return `${confidence} ${cause}`;
}

/** Rows of cause and log, for a table test. */
export function rows(logs: Record<string, string[]>): [cause: string, log: string][] {
  return Object.entries(logs).flatMap(([cause, texts]) => texts.map((log): [string, string] => [cause, log]));
}
