import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { lastRun } from "../container-status.ts";
import { namesIn, type PlatformNames } from "../names.ts";
import { anyOf, type Wording } from "../startup/wording.ts";

const EXIT_ILLEGAL_INSTRUCTION = 132;

function useOtherCpu({ image, node }: PlatformNames): string {
  return `Use a tag of ${image} that is built for older processors, or move the workload to a newer node. If ${node} is a virtual machine, set its CPU type to host.`;
}

export const hardwareWordings: Wording[] = [
  {
    cause: "UnsupportedHardware",
    deadly: true,
    pattern: anyOf(
      /Unsupported system page size|page size.{0,60}(?:not supported|unsupported|mismatch)(?<=(?:system|kernel|OS|jemalloc).{0,120})/,
      /ELF load command (?:address\/offset not (?:page-|properly )aligned|alignment not page-aligned)|system page size \(\d{1,8}\) is larger/,
    ),
    summary: ({ image }) => `${image} is built for smaller memory pages than the node's kernel uses`,
    advice: ({ image, node }) =>
      `Use a tag of ${image} that supports larger pages, or boot ${node} with 4 KiB pages (kernel=kernel8.img in config.txt on a Raspberry Pi 5). podmend node-check shows the page size.`,
  },
  {
    cause: "UnsupportedHardware",
    deadly: true,
    pattern:
      /MmapAligned\(\) failed|TCMalloc assumes a 48-bit|48-bit virtual address space|Out of memory trying to allocate internal tcmalloc data/i,
    summary: ({ image }) => `the allocator in ${image} needs a 48-bit address space, which the node's kernel lacks`,
    advice: ({ image, node }) =>
      `Boot ${node} with a kernel that has CONFIG_ARM64_VA_BITS_48 (Ubuntu's has, Raspberry Pi OS's has not), or use a build of ${image} without tcmalloc.`,
  },
  {
    cause: "UnsupportedHardware",
    deadly: true,
    pattern: anyOf(
      /(?:not support|requires?|unsupported).{0,40}x86[-_]64[-_]v[234]|CPU ISA level is lower than required|can only be run on (?:AMD64|ARM64|processors)/,
      /(?:requires?|needs?) (?:an? )?(?:CPU|processor)s? (?:with|that supports?) |requires? (?:the )?ARMv8\.\d|Fatal glibc error: CPU (?:does not|lacks)/,
      /(?:CPU|processor|machine|hardware) (?:does not|doesn't) (?:support|have) (?:all of )?(?:the )?(?:following|required|AVX|SSE|POPCNT|AES|LSE|NEON|PCLMUL|CRC32)/,
      /compiled (?:to use|with) \S{1,16} (?:instructions|enabled|support).{0,60}(?:aren't|not) available|Instruction check fail/,
      /(?:AVX2?|SSE ?4[._]?\d?)(?: support| instructions?)?(?: set)? (?:is |are )?(?:required|not supported)|required CPU features were not detected/,
      /built with baseline optimizations|This CPU has no (?:VFPv\d )?floating point hardware/,
    ),
    summary: ({ image }) => `${image} needs processor features that the node lacks`,
    advice: useOtherCpu,
  },
  {
    cause: "UnsupportedHardware",
    deadly: true,
    pattern: /\billegal (?:hardware )?instruction|\bSIGILL\b|trap invalid opcode|Invalid instruction at/i,
    summary: ({ image }) => `${image} uses an instruction that the node's processor lacks`,
    advice: useOtherCpu,
  },
  {
    cause: "UnsupportedHardware",
    deadly: true,
    pattern: /will now exit.{0,200}ARM64-COW-BUG/,
    summary: ({ image }) => `${image} refuses to run on the node's arm64 kernel, which has a copy-on-write bug`,
    advice: ({ node }) => `Update the kernel of ${node}, or accept the risk with ignore-warnings ARM64-COW-BUG.`,
  },
];

export function illegalInstruction(evidence: ContainerEvidence): Diagnosis | undefined {
  if (evidence.logOnly || lastRun(evidence)?.exitCode !== EXIT_ILLEGAL_INSTRUCTION) return undefined;
  const names = namesIn(evidence);
  return {
    cause: "UnsupportedHardware",
    // Some runtimes abort with such an instruction on purpose.
    confidence: "Likely",
    lasting: false,
    summary: `${names.image} uses an instruction that the node's processor lacks`,
    advice: useOtherCpu(names),
    evidence: ["the last run ended with exit code 132 (SIGILL)"],
  };
}
