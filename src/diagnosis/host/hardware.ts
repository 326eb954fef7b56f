import type { HostFacts } from "../../model/host.ts";
import type { CheckResult, HostFault } from "./check.ts";

function thirtyTwoBit({ system, hardware }: HostFacts, what: string, evidence: string[], note = ""): HostFault {
  const platform = hardware.processor.value?.family === "x86" ? "amd64" : "arm64";
  const edition =
    system.distribution === "RaspberryPiOS"
      ? "Raspberry Pi OS (64-bit); arm_64bit=1 in config.txt changes only the kernel"
      : `the 64-bit${hardware.processor.value?.family === "other" ? "" : ` (${platform})`} edition of the system`;
  // k3s is built for 32-bit ARM, but not for 32-bit x86.
  const hasNoBuild = platform === "amd64" && hardware.kernelBits.value === 32;
  return {
    key: "word-size",
    cause: "UnsupportedHardware",
    confidence: hasNoBuild ? "Confirmed" : "Possible",
    summary: hasNoBuild
      ? `${what}, and k3s has no build for 32-bit x86`
      : `${what}. k3s can run, but this limits some workloads: many images have no 32-bit build`,
    evidence,
    advice: `Reinstall with ${edition}.${note}`,
  };
}

export function checkWordSize(host: HostFacts): CheckResult[] {
  const { processor, kernelBits, userlandBits } = host.hardware;
  const what = "32-bit system on a 64-bit CPU";
  // 64-bit programs run on nothing less.
  if (userlandBits.value === 64 && kernelBits.value !== 32) return [];
  const userland = userlandBits.value === 32 ? [`${userlandBits.source} is a 32-bit program`] : [];
  if (kernelBits.value === 64) {
    if (userlandBits.value === undefined) return [{ what, why: userlandBits.why }];
    const evidence = [...userland, `${kernelBits.source} shows a 64-bit kernel`];
    const note =
      " Until then, remember that installers that go by uname -m pick 64-bit programs, for which this system has no libraries.";
    return [thirtyTwoBit(host, "A 32-bit userland runs on a 64-bit kernel", evidence, note)];
  }
  if (processor.value === undefined) return [{ what, why: processor.why }];
  if (processor.value.family === "other") return [{ what, why: "the CPU is neither ARM nor x86" }];
  if (!processor.value.is64Bit) return [];
  if (kernelBits.value === undefined && userland.length === 0) return [{ what, why: kernelBits.why }];
  const kernel = kernelBits.value === 32 ? [`${kernelBits.source} shows a 32-bit kernel`] : [];
  const evidence = [...kernel, ...userland, "/proc/cpuinfo shows a 64-bit CPU"];
  return [thirtyTwoBit(host, "A 32-bit system runs on a 64-bit CPU", evidence)];
}

function bootSmallPages({ system, boot }: HostFacts): string {
  if (system.distribution === "RHEL")
    return "run sudo dnf install kernel, choose that kernel over kernel-64k with sudo grubby --set-default, and reboot. RHEL 8 has no such kernel for arm64, so upgrade it to 9.";
  if (system.distribution === "Ubuntu" && !system.isRaspberryPi)
    return "run sudo apt install linux-generic, and boot that kernel in place of the -64k one.";
  if (!system.isRaspberryPi) return "boot a kernel built for them (CONFIG_ARM64_4K_PAGES=y on arm64).";
  const cmdline = boot.file?.loader === "RaspberryPi" ? boot.file.path : "/boot/firmware/cmdline.txt";
  return `add the line kernel=kernel8.img to ${cmdline.replace(/(?:current\/)?cmdline/, "config")}, then reboot.`;
}

export function checkPageSize(host: HostFacts): CheckResult[] {
  const { pageKiB, kernelBits, userlandBits } = host.hardware;
  // 32-bit ARM and x86 kernels have no other page size.
  if (pageKiB.value === undefined) return kernelBits.value === 32 ? [] : [{ what: "page size", why: pageKiB.why }];
  if (pageKiB.value <= 4) return [];
  const is32Bit = userlandBits.value === 32;
  const effect = is32Bit
    ? " under a 32-bit userland, and many 32-bit programs load only with 4K pages"
    : ". Current k3s can run, but this limits some workloads: programs built for 4K pages, often with jemalloc, crash at start";
  return [
    {
      key: "page-size",
      cause: "UnsupportedHardware",
      confidence: is32Bit ? "Likely" : "Possible",
      summary: `The kernel uses ${pageKiB.value}K memory pages${effect}`,
      evidence: [`${pageKiB.source} shows a page size of ${pageKiB.value} KiB`],
      advice: `${is32Bit ? "" : "Nothing needs doing unless a program fails that way. "}For 4K pages, ${bootSmallPages(host)}`,
    },
  ];
}
