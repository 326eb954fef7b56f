import { pino } from "pino";
import { expect, it } from "vitest";
import type { Assessment, Question } from "../analysis/analyze.ts";
import { Assessments } from "./assessments.ts";

const QUESTION = { workload: { ref: { uid: "1" } }, samples: [] } as unknown as Question;

function assessment(summary: string, lacking: string[] = []): Assessment {
  return {
    diagnosis: { cause: "Unknown", confidence: "Unknown", summary },
    hold: { reason: "NoRemedy" },
    gaps: lacking.map((what) => ({ what, why: "denied" })),
  } as unknown as Assessment;
}

it.each([
  ["only numbers differ", assessment("exit at 10"), assessment("exit at 11"), false],
  ["the log is gone for a moment", assessment("exit"), assessment("exit", ["the log"]), false],
  ["a right was granted", assessment("exit", ["the Events"]), assessment("exit"), true],
  ["a right was taken away", assessment("exit"), assessment("exit", ["the Events"]), true],
])("tells news from none when %s", async (_, first, second, isNews) => {
  let latest = first;
  const options = { onAnswer: () => {}, log: pino({ level: "silent" }), now: () => 0 };
  const assessments = new Assessments({ ...options, assess: async () => latest });
  assessments.queue.start();
  assessments.ask("web", "main", QUESTION);
  await assessments.queue.idle();
  latest = second;
  assessments.expire("web", "main");
  assessments.ask("web", "main", QUESTION);
  await assessments.queue.idle();
  expect(assessments.ask("web", "main", QUESTION)?.assessment).toBe(isNews ? second : first);
  await assessments.queue.stop();
});
