// `npm run demo`: starts a cluster of its own, tells the story in it and removes it again.
import { fileURLToPath } from "node:url";
import { runInCluster } from "../cluster/launch.ts";
import { showSavedFailure } from "./saved-failure.ts";

const story = fileURLToPath(new URL("story.ts", import.meta.url));

process.exitCode = await runInCluster(
  [process.execPath, "--import", import.meta.resolve("tsx"), story],
  showSavedFailure,
);
