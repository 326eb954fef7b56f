import { readFile } from "node:fs/promises";
import { type Architecture, ELF_MACHINES, elfProgram, START_SCRIPT } from "./elf.ts";
import { busyboxLayer, type Layer, type LayerEntry, packLayer } from "./layers.ts";

export type ImageFile =
  /** `mode` is 0o755 unless given. */
  | { content: string | Buffer; mode?: number }
  | { symlink: string }
  /** Another program that runs the image's script, built for this architecture. */
  | { elf: Architecture }
  | { hostFile: string };

export interface ImageOptions {
  /** Such as `arm64` or `arm/v7`. `amd64=arm64` is listed as amd64 and holds arm64 programs. */
  platforms: string[];
  /** Whether a single platform gets an index. Several always do. */
  index?: boolean;
  /** What every image config says, in place of its index entry's architecture. */
  configArchitecture?: Architecture;
  /** Where the image's ELF program lies. Default: `/app`. */
  program?: string;
  /** The shell script that the program runs, with its arguments. Default: sleep forever. */
  script?: string;
  files?: Record<string, ImageFile>;
  /** Default: `[program]`. */
  entrypoint?: string[];
  cmd?: string[];
}

export interface Build {
  platform: { os: string; architecture: string; variant?: string };
  config: object;
  layers: Layer[];
}

export const MAIN_SCRIPT = "/.test/main.sh";
const SLEEP_FOREVER = "sleep 2147483647";
// PID 1 ignores SIGTERM unless it asks for it, and every rollout would wait out the grace period.
const START = `trap 'exit 0' TERM\n/bin/sh ${MAIN_SCRIPT} "$@" &\nwait $!\n`;

function parsePlatform(text: string): { platform: Build["platform"]; actual: Architecture } {
  const [label = "", builtFor = label] = text.split("=");
  const [architecture = "", variant] = label.split("/");
  const [actual = ""] = builtFor.split("/");
  if (!(actual in ELF_MACHINES)) {
    throw new Error(`Cannot build for "${text}": choose from ${Object.keys(ELF_MACHINES).join(", ")}`);
  }
  return { platform: { os: "linux", architecture, ...(variant && { variant }) }, actual: actual as Architecture };
}

async function toEntry(file: ImageFile): Promise<LayerEntry> {
  if ("symlink" in file) return file;
  if ("elf" in file) return { content: elfProgram(file.elf), mode: 0o755 };
  if ("hostFile" in file) return { content: await readFile(file.hostFile), mode: 0o755 };
  return { content: Buffer.from(file.content), mode: file.mode ?? 0o755 };
}

/** Builds the image `name` for one of its platforms. */
export async function build(name: string, target: string, options: ImageOptions, hostBusybox: string): Promise<Build> {
  const { platform, actual } = parsePlatform(target);
  const { program = "/app", script = SLEEP_FOREVER, entrypoint = [program], cmd } = options;
  const files: Record<string, ImageFile> = {
    [program]: { elf: actual },
    [START_SCRIPT]: { content: START },
    [MAIN_SCRIPT]: { content: `${script}\n` },
    ...options.files,
  };
  const entries = new Map<string, LayerEntry>();
  for (const [path, file] of Object.entries(files)) entries.set(path, await toEntry(file));
  const layers = [await busyboxLayer(hostBusybox, actual), await packLayer(entries)];
  const config = {
    ...(options.configArchitecture ? { os: "linux", architecture: options.configArchitecture } : platform),
    config: {
      Entrypoint: entrypoint,
      Cmd: cmd,
      Env: ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"],
      // containerd merges images whose configs are equal, and would then report one under the other's name.
      Labels: { "dev.podmend.test.name": name },
    },
    rootfs: { type: "layers", diff_ids: layers.map((layer) => layer.diffId) },
  };
  return { platform, config, layers };
}
