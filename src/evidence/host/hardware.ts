import type { HostHardware, HostKernel, KernelConfig, Processor, Reading } from "../../model/host.ts";
import { firstOf, type HostTree, numberAfter, parsed, wordsOf } from "./tree.ts";

const PAGE_SIZES_KIB = [4, 16, 64];
const FOUR_GIB_IN_KIB = 4 * 1024 * 1024;
/** Arm's part numbers from the Cortex-A34 on. The A32, 0xd01, is the last without AArch64. */
const FIRST_64_BIT_ARM_PART = 0xd02;

function parseProcessor(text: string): Processor | undefined {
  const field = (name: string): string | undefined => new RegExp(`^${name}[ \\t]*:(.*)$`, "m").exec(text)?.[1]?.trim();
  const flags = field("flags");
  if (flags !== undefined) return { family: "x86", is64Bit: wordsOf(flags).includes("lm") };
  const architecture = field("CPU architecture");
  const part = Number(field("CPU part"));
  if (architecture === undefined && Number.isNaN(part))
    return field("processor") === undefined ? undefined : { family: "other", is64Bit: false };
  // A 32-bit kernel calls every later CPU ARMv7, so only the part number gives it away.
  const isLaterCore = (field("CPU implementer") ?? "0x41") === "0x41" && part >= FIRST_64_BIT_ARM_PART;
  return { family: "arm", is64Bit: isLaterCore || /^(?:8|9|AArch64)/.test(architecture ?? "") };
}

/** From a machine's name, or from the flavour that ends a kernel's release. */
function bitsInName(name: string): 32 | 64 | undefined {
  if (/aarch64|arm64|x86_64|amd64|riscv64|ppc64|s390x|loongarch64|-v8\b|-2712\b/.test(name)) return 64;
  return /armv[5-8]|armmp|i[3-6]86|-686\b|-v[67]l?\b/.test(name) ? 32 : undefined;
}

function readKernelBits(tree: HostTree, { release, config }: HostKernel): Reading<32 | 64> {
  return firstOf<32 | 64>(
    parsed(tree.text("/proc/sys/kernel/arch"), bitsInName),
    () => parsed(release, bitsInName),
    () => parsed(config, (options) => (options["64BIT"] ? 64 : options.ARM || options.X86_32 ? 32 : undefined)),
    // Only a 64-bit kernel has more than 4 GiB of addresses to hand out.
    () =>
      parsed(tree.text("/proc/meminfo"), (text) => {
        const total = numberAfter("VmallocTotal:", text);
        if (!total) return undefined;
        return total > FOUR_GIB_IN_KIB ? 64 : 32;
      }),
  );
}

function elfBits(header: Buffer): 32 | 64 | undefined {
  if (header.toString("latin1", 1, 4) !== "ELF") return undefined;
  return ([undefined, 32, 64] as const)[header[4] ?? 0];
}

function readUserlandBits(tree: HostTree): Reading<32 | 64> {
  const read = (path: string): Reading<32 | 64> => parsed(tree.head(path, 5), elfBits);
  const others = ["/usr/bin/env", "/bin/busybox", "/bin/ls", "/sbin/init"];
  return firstOf(read("/bin/sh"), ...others.map((path) => () => read(path)));
}

function pageSizeInConfig(options: KernelConfig): number | undefined {
  return PAGE_SIZES_KIB.find((size) => options[`PAGE_SIZE_${size}KB`] ?? options[`ARM64_${size}K_PAGES`]);
}

function pageSizeInRelease(release: string): number | undefined {
  if (/[-+]64k\b/.test(release)) return 64;
  return /[-+]16k\b|-rpi-2712\b/.test(release) ? 16 : undefined;
}

/** One quantity that the kernel gives both in KiB and in pages. It moves a little between the two reads. */
function pageSizeFromCounters(tree: HostTree): Reading<number> {
  const kib = numberAfter("Mapped:", tree.text("/proc/meminfo").value ?? "") ?? 0;
  return parsed(tree.text("/proc/vmstat"), (text) => {
    const ratio = kib / (numberAfter("nr_mapped", text) ?? 0);
    return PAGE_SIZES_KIB.find((size) => Math.abs(ratio / size - 1) < 0.25);
  });
}

function readPageKiB(tree: HostTree, kernel: HostKernel, processor: Reading<Processor>): Reading<number> {
  const fromMappings = (path: string): Reading<number> =>
    parsed(tree.head(path, 4096), (bytes) => numberAfter("KernelPageSize:", bytes.toString()));
  return firstOf(
    fromMappings("/proc/self/smaps"),
    () => fromMappings("/proc/1/smaps"),
    () => parsed(kernel.config, pageSizeInConfig),
    () => pageSizeFromCounters(tree),
    () => parsed(kernel.release, pageSizeInRelease),
    () => parsed(processor, ({ family }) => (family === "x86" ? 4 : undefined)),
  );
}

export function readHardware(tree: HostTree, kernel: HostKernel): HostHardware {
  const processor = parsed(tree.text("/proc/cpuinfo"), parseProcessor);
  return {
    processor,
    kernelBits: readKernelBits(tree, kernel),
    userlandBits: readUserlandBits(tree),
    pageKiB: readPageKiB(tree, kernel, processor),
  };
}
