import { expect, it, onTestFinished, vi } from "vitest";
import { runPlugin } from "../kube/credentials.ts";
import { Progress } from "./progress.ts";

it("keeps its count off the terminal while a credential plugin may be prompting", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const lines: string[] = [];
  await new Progress({ write: (line) => lines.push(line) }).count("Images", 1, (step) =>
    step("web", async () => {
      const plugin = runPlugin({ command: process.execPath, args: ["--version"], env: [] }, {}, false);
      vi.advanceTimersByTime(10_000);
      await plugin;
      vi.advanceTimersByTime(5000);
    }),
  );
  expect(lines).toEqual(["Images: 0 of 1\n", "Images: 0 of 1, reading web\n", "Images: 1 of 1\n"]);
});
