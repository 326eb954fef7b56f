/** A fact with the file that gave it, or why no file did. */
export type Reading<T> = { value: T; source: string; why?: undefined } | { value?: undefined; why: string };

export type Distribution = "RaspberryPiOS" | "Ubuntu" | "Debian" | "Armbian" | "Alpine" | "OpenWrt" | "RHEL" | "Other";

export interface HostSystem {
  distribution: Distribution;
  isRaspberryPi: boolean;
  hasSystemd: boolean;
}

/** Where the arguments for the next boot are kept. */
export interface BootFile {
  loader: "RaspberryPi" | "Armbian" | "Extlinux" | "AlpineExtlinux" | "Grub" | "OpenWrtGrub";
  path: string;
  /** The cgroup arguments on each line of it. */
  argumentsByLine: string[][];
}

export interface HostBoot {
  /** The running kernel's cgroup arguments. The others are dropped, since they may hold secrets. */
  cgroupArguments: Reading<string[]>;
  file?: BootFile;
}

/** Kernel options by their names without CONFIG_. One that is not set has no entry. */
export type KernelConfig = Record<string, string>;

export interface HostKernel {
  release: Reading<string>;
  config: Reading<KernelConfig>;
}

export interface Mount {
  path: string;
  type: string;
  options: string[];
}

/** A row of /proc/cgroups. */
export interface ControllerRow {
  name: string;
  /** 0 unless the controller is bound to cgroup v1. */
  hierarchy: number;
  isEnabled: boolean;
}

export interface HostCgroups {
  /** The cgroup file systems and whatever is at /sys/fs/cgroup, in the order of mounting. */
  mounts: Reading<Mount[]>;
  rows: Reading<ControllerRow[]>;
  v2Controllers: Reading<string[]>;
}

export interface Processor {
  family: "arm" | "x86" | "other";
  is64Bit: boolean;
}

export interface HostHardware {
  processor: Reading<Processor>;
  kernelBits: Reading<32 | 64>;
  userlandBits: Reading<32 | 64>;
  pageKiB: Reading<number>;
}

/** Names are spelled with underscores, as the kernel does. */
export interface HostModules {
  loaded: Reading<string[]>;
  builtIn: Reading<string[]>;
  installed: Reading<string[]>;
  /** Modules whose traces in /sys and /proc show them at work, whether built in or loaded. */
  active: string[];
  /** The kernels that have modules on disk, when the running one has none. */
  otherReleases: string[];
  /** Modules that modprobe is told not to load, each with the file that says so. */
  blocked: Reading<{ name: string; path: string }[]>;
  isLoadingDisabled: boolean;
}

/** What a host's files say about its fitness to run a kubelet. */
export interface HostFacts {
  name: string;
  system: HostSystem;
  boot: HostBoot;
  kernel: HostKernel;
  cgroups: HostCgroups;
  hardware: HostHardware;
  modules: HostModules;
  inotify: Record<"instances" | "watches", Reading<number>>;
}
