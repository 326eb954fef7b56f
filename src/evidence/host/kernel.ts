import { gunzipSync } from "node:zlib";
import type { HostKernel, HostModules, KernelConfig, Reading } from "../../model/host.ts";
import { firstOf, type HostTree, MAX_FILE_BYTES, nonEmpty, parsed, rowsOf, wordsOf } from "./tree.ts";

/** A release becomes part of paths and of commands in advice, so it must be one plain word. */
function asRelease(text: string | undefined): string | undefined {
  return /^\d[\w.+~-]{0,63}$/.exec(text?.trim() ?? "")?.[0];
}

function parseConfig(text: string): KernelConfig | undefined {
  const options = [...text.matchAll(/^CONFIG_(\w+)=([ym])\r?$/gm)].map(
    ([, name = "", value = ""]) => [name, value] as const,
  );
  return options.length > 0 ? Object.fromEntries(options) : undefined;
}

function parseZippedConfig(bytes: Buffer): KernelConfig | undefined {
  try {
    return parseConfig(gunzipSync(bytes, { maxOutputLength: MAX_FILE_BYTES }).toString());
  } catch {
    return undefined;
  }
}

export function readKernel(tree: HostTree): HostKernel {
  const release = firstOf(parsed(tree.text("/proc/sys/kernel/osrelease"), asRelease), () =>
    parsed(tree.text("/proc/version"), (text) => asRelease(text.split(" ", 3)[2])),
  );
  const copies = release.value ? [`/boot/config-${release.value}`, `/lib/modules/${release.value}/config`] : [];
  const config = firstOf(
    parsed(tree.bytes("/proc/config.gz"), parseZippedConfig),
    ...copies.map((path) => () => parsed(tree.text(path), parseConfig)),
  );
  return { release, config };
}

const MODULE_FOLDERS = ["/lib/modules", "/usr/lib/modules"];
const MODPROBE_FOLDER = "/etc/modprobe.d";
const MAX_MODPROBE_FILES = 200;

function namesOf(files: string[]): string[] {
  return files.flatMap((file) => {
    const name = /^([\w-]+)\.ko(?:\.\w+)?:?$/.exec(file.slice(file.lastIndexOf("/") + 1))?.[1];
    return name ? [name.replaceAll("-", "_")] : [];
  });
}

function firstColumn(text: string): string[] {
  return rowsOf(text).map(([first = ""]) => first);
}

function readActive(tree: HostTree): string[] {
  const active = tree.list("/sys/module").value ?? [];
  if (wordsOf(tree.text("/proc/filesystems").value ?? "").includes("overlay")) active.push("overlay");
  if (tree.has("/proc/sys/net/bridge/bridge-nf-call-iptables")) active.push("br_netfilter");
  if (tree.has("/proc/sys/net/netfilter/nf_conntrack_max")) active.push("nf_conntrack");
  return active;
}

/** Hardening guides use `install NAME /bin/false`. A `blacklist` line does not stop a module that is asked for by name. */
function readBlocked(tree: HostTree): HostModules["blocked"] {
  if (!tree.has(MODPROBE_FOLDER)) return { value: [], source: MODPROBE_FOLDER };
  const listing = tree.list(MODPROBE_FOLDER);
  if (listing.value === undefined) return listing;
  const files = listing.value.filter((file) => file.endsWith(".conf"));
  if (files.length > MAX_MODPROBE_FILES) return { why: `${MODPROBE_FOLDER} has more than ${MAX_MODPROBE_FILES} files` };
  const blocked = new Map<string, string>();
  for (const path of files.map((file) => `${MODPROBE_FOLDER}/${file}`)) {
    const text = tree.text(path);
    if (text.value === undefined) return text;
    for (const [verb, name = "", command = ""] of rowsOf(text.value).slice(0, 2000)) {
      if (verb === "install" && /(?:^|\/)(?:true|false)$/.test(command)) blocked.set(name.replaceAll("-", "_"), path);
    }
  }
  return { value: [...blocked].map(([name, path]) => ({ name, path })), source: MODPROBE_FOLDER };
}

function readOnDisk(
  tree: HostTree,
  release: Reading<string>,
): Pick<HostModules, "builtIn" | "installed" | "otherReleases"> {
  if (release.value === undefined) return { builtIn: release, installed: release, otherReleases: [] };
  const parent = MODULE_FOLDERS.find((path) => tree.has(path)) ?? "/lib/modules";
  const folder = `${parent}/${release.value}`;
  const readIndex = (file: string): Reading<string[]> =>
    parsed(tree.text(`${folder}/${file}`), (text) => namesOf(firstColumn(text)));
  const releases = (tree.list(parent).value ?? []).filter(asRelease);
  return {
    builtIn: readIndex("modules.builtin"),
    // OpenWrt keeps its modules in one folder, with no index.
    installed: firstOf(readIndex("modules.dep"), () => parsed(tree.list(folder), (files) => nonEmpty(namesOf(files)))),
    otherReleases: releases.includes(release.value) ? [] : releases.slice(0, 5),
  };
}

export function readModules(tree: HostTree, { release }: HostKernel): HostModules {
  return {
    ...readOnDisk(tree, release),
    loaded: parsed(tree.text("/proc/modules"), firstColumn),
    active: readActive(tree),
    blocked: readBlocked(tree),
    isLoadingDisabled: tree.text("/proc/sys/kernel/modules_disabled").value?.trim() === "1",
  };
}
