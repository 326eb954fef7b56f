import { pino } from "pino";
import { expect, it, vi } from "vitest";
import { configOf, refusal, scriptedServer } from "../kube/server.fixture.ts";
import { Metrics } from "../findings/metrics.ts";
import { Leadership } from "./leadership.ts";

it.each([
  [403, "get, create and update on leases.coordination.k8s.io in the namespace ops"],
  [404, "create the namespace ops"],
])("says once what a %i for the Lease asks of the user, and keeps trying", async (code, advice) => {
  const { server, seen } = await scriptedServer([refusal(code)]);
  const config = configOf({ server });
  const lines: string[] = [];
  const log = pino({}, { write: (line) => void lines.push(line) });
  const leadership = new Leadership({ config, namespace: "ops", durationMs: 3000, metrics: new Metrics(), log });
  const stop = new AbortController();
  const won = leadership.win(stop.signal);
  await vi.waitFor(() => expect(seen.length).toBeGreaterThan(2), 4000);
  stop.abort();
  expect([await won, leadership.election.isStandby]).toEqual([false, false]);
  await leadership.resign();
  expect(lines).toEqual([expect.stringContaining(advice)]);
});
