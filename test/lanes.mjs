// Runs Node once for each list of arguments in a JSON array, all at once, and fails if any of them does.
import { spawn } from "node:child_process";
import { once } from "node:events";

const codes = await Promise.all(
  JSON.parse(process.argv[2]).map(async (args) => {
    // Through a pipe, so that neither redraws the terminal over the other's lines.
    const lane = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
    lane.stdout.pipe(process.stdout);
    return (await once(lane, "close"))[0];
  }),
);
process.exitCode = codes.every((code) => code === 0) ? 0 : 1;
