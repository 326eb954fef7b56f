import type { Cause } from "../../api/finding.ts";
import type { HostFacts } from "../../model/host.ts";
import { type CheckResult, type HostFault, inWords, rebuildKernel } from "./check.ts";

interface KernelModule {
  name: string;
  /** Its kernel option, without CONFIG_. */
  option: string;
}

interface ModuleNeed {
  /** Any one of them will do. */
  modules: [KernelModule, ...KernelModule[]];
  cause: Cause;
  neededBy: string;
  /** None where OpenWrt builds it in or not at all. */
  openWrtPackage?: string;
  /** How k3s can do without. */
  wayAround?: string;
}

const MODULE_NEEDS: ModuleNeed[] = [
  {
    modules: [{ name: "overlay", option: "OVERLAY_FS" }],
    cause: "NodeRuntime",
    neededBy: "containerd's default snapshotter",
    wayAround: "k3s can do without overlay, at a cost in disk space, with --snapshotter=native.",
  },
  {
    modules: [{ name: "br_netfilter", option: "BRIDGE_NETFILTER" }],
    cause: "NodeNetworking",
    neededBy: "Service traffic between pods on one bridge",
    openWrtPackage: "kmod-br-netfilter",
  },
  {
    modules: [{ name: "veth", option: "VETH" }],
    cause: "NodeNetworking",
    neededBy: "every pod's network interface",
    openWrtPackage: "kmod-veth",
  },
  {
    modules: [{ name: "vxlan", option: "VXLAN" }],
    cause: "NodeNetworking",
    neededBy: "flannel's default backend",
    openWrtPackage: "kmod-vxlan",
    wayAround: "k3s can do without vxlan if its servers have --flannel-backend=host-gw or wireguard-native.",
  },
  {
    modules: [{ name: "nf_conntrack", option: "NF_CONNTRACK" }],
    cause: "NodeNetworking",
    neededBy: "kube-proxy",
    openWrtPackage: "kmod-nf-conntrack",
  },
  {
    modules: [
      { name: "iptable_nat", option: "IP_NF_NAT" },
      { name: "nf_tables", option: "NF_TABLES" },
    ],
    cause: "NodeNetworking",
    neededBy: "kube-proxy",
    openWrtPackage: "kmod-ipt-nat",
  },
  {
    modules: [{ name: "xt_conntrack", option: "NETFILTER_XT_MATCH_CONNTRACK" }],
    cause: "NodeNetworking",
    neededBy: "kube-proxy's iptables rules",
    openWrtPackage: "kmod-ipt-conntrack",
  },
  {
    modules: [{ name: "xt_comment", option: "NETFILTER_XT_MATCH_COMMENT" }],
    cause: "NodeNetworking",
    neededBy: "kube-proxy's iptables rules",
    openWrtPackage: "kmod-ipt-core",
  },
];

type Availability =
  | { state: "usable" }
  | { state: "unknown"; why: string }
  /** Without advice of its own, the module has to be installed. */
  | { state: "unusable"; why: string; advice?: string };

interface Lack {
  need: ModuleNeed;
  why: string;
  advice?: string;
}

/** k3s and the kernel load modules on demand, so one on disk is enough unless something forbids that. */
function loadability({ modules: { blocked, isLoadingDisabled } }: HostFacts, name: string): Availability {
  if (isLoadingDisabled) {
    return {
      state: "unusable",
      why: "is not loaded, and kernel.modules_disabled is 1",
      advice: `Add the line ${name} to /etc/modules-load.d/k3s.conf, then reboot.`,
    };
  }
  if (blocked.value === undefined) return { state: "unknown", why: blocked.why };
  const path = blocked.value.find((entry) => entry.name === name)?.path;
  if (path === undefined) return { state: "usable" };
  return {
    state: "unusable",
    why: `is blocked by ${path}`,
    advice: `Remove the line "install ${name} …" from ${path}, then run modprobe ${name} as root.`,
  };
}

function availability(host: HostFacts, { name, option }: KernelModule): Availability {
  const { loaded, builtIn, installed, active, otherReleases } = host.modules;
  const config = host.kernel.config.value;
  const setting = config?.[option];
  if (setting === "y" || [active, loaded.value, builtIn.value].some((names) => names?.includes(name)))
    return { state: "usable" };
  if (installed.value?.includes(name)) return loadability(host, name);
  if (config && !setting) return { state: "unusable", why: `was not built: CONFIG_${option} is not set` };
  if (loaded.value === undefined) return { state: "unknown", why: loaded.why };
  if (installed.value === undefined) {
    if (otherReleases.length === 0) return { state: "unknown", why: installed.why };
    const why = `modules are installed for ${inWords(otherReleases)}, but not for the running kernel`;
    if (!config) return { state: "unknown", why: `${why}; reboot if it was upgraded` };
    return { state: "unusable", why: `cannot be loaded: ${why}`, advice: "Reboot into the installed kernel." };
  }
  if (!config && builtIn.value === undefined) return { state: "unknown", why: builtIn.why };
  return { state: "unusable", why: `is not loaded, not built in and not in ${installed.source}` };
}

function install(host: HostFacts, needs: ModuleNeed[]): string {
  const { system, kernel } = host;
  const release = kernel.release.value ?? "$(uname -r)";
  const options = needs.map(({ modules }) => modules[0].option);
  const rebuild = rebuildKernel(host, options);
  // OpenWrt builds its kernel apart from its module packages, so the options say little there.
  const packages = needs.flatMap(({ openWrtPackage }) => openWrtPackage ?? []).join(" ");
  if (system.distribution === "OpenWrt" && packages)
    return `Run opkg update && opkg install ${packages} (apk add, on releases that use apk).`;
  if (options.some((option) => kernel.config.value && !kernel.config.value[option])) return rebuild;
  switch (system.distribution) {
    case "Ubuntu":
      return system.isRaspberryPi
        ? `Run sudo apt install linux-modules-extra-raspi, then reboot. From Ubuntu 24.04 on, reinstall linux-modules-${release} instead.`
        : `Run sudo apt install --reinstall linux-modules-${release} linux-modules-extra-${release}.`;
    case "Debian":
    case "RaspberryPiOS":
      return `Run sudo apt install --reinstall linux-image-${release}${system.isRaspberryPi ? " (raspberrypi-kernel before Bookworm)" : ""}, then reboot.`;
    case "RHEL":
      return `Run sudo dnf install kernel-modules-${release} kernel-modules-extra-${release}.`;
    case "Alpine":
      return `Run apk fix linux-${/-([a-z]\w*)$/.exec(release)?.[1] ?? "lts"}, then reboot.`;
    case "Armbian":
      return "Install the board's current kernel with sudo armbian-config, then reboot.";
    default:
      return `Install the full set of modules for kernel ${release}, if there is one. ${rebuild.replace("Boot", "Otherwise boot")}`;
  }
}

function nameOf({ modules }: ModuleNeed): string {
  return modules.map(({ name }) => name).join(" or ");
}

/** At most Likely, since another snapshotter or network plugin may not need the module. */
function faultOf(host: HostFacts, cause: HostFault["cause"], lacks: Lack[]): HostFault {
  const toInstall = lacks.filter(({ advice }) => !advice).map(({ need }) => need);
  const advice = new Set([
    ...(toInstall.length > 0 ? [install(host, toInstall)] : []),
    ...lacks.flatMap((lack) => lack.advice ?? []),
    ...lacks.flatMap(({ need }) => need.wayAround ?? []),
  ]);
  const names = inWords(lacks.map(({ need }) => nameOf(need)));
  const users = inWords([...new Set(lacks.map(({ need }) => need.neededBy))]);
  return {
    key: "modules",
    cause,
    confidence: "Likely",
    summary: `The kernel cannot load ${names}, needed for ${users}`,
    evidence: lacks.map(({ need, why }) => `${need.modules[0].name} ${why}`),
    advice: [...advice].join(" "),
  };
}

export function checkModules(host: HostFacts): CheckResult[] {
  const lacksByCause = new Map<HostFault["cause"], Lack[]>();
  const unknownByWhy = new Map<string, string[]>();
  for (const need of MODULE_NEEDS) {
    const states = need.modules.map((module) => availability(host, module));
    if (states.some(({ state }) => state === "usable")) continue;
    const found = states.find(({ state }) => state === "unknown") ?? states[0];
    if (found?.state === "unknown") unknownByWhy.set(found.why, [...(unknownByWhy.get(found.why) ?? []), nameOf(need)]);
    if (found?.state === "unusable")
      lacksByCause.set(need.cause, [...(lacksByCause.get(need.cause) ?? []), { need, ...found }]);
  }
  return [
    ...[...lacksByCause].map(([cause, lacks]) => faultOf(host, cause, lacks)),
    ...[...unknownByWhy].map(([why, names]) => ({ what: `kernel modules (${names.join(", ")})`, why })),
  ];
}
