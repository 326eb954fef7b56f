import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, run } from "../processes.ts";
import { checkHost } from "./host.ts";

const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";
/** apt's words for a suite or package that the mirror lacks. A bad signature or a broken apt is not among them. */
const NOT_ON_MIRROR =
  /Failed to fetch|does not have a Release file|Release file .* is expired|Unable to locate package|has no candidate/;

/** Debian unstable changes daily, and some days has nothing that this host can use. */
export class NotServed extends Error {}

type Apt = (...args: string[]) => Promise<string>;

/** apt-get with lists of its own in `folder`, so that it needs no root and leaves the host's apt alone. */
async function privateApt(folder: string, settings: string[] = []): Promise<Apt> {
  checkHost({ apt: true });
  await mkdir(join(folder, "lists/partial"), { recursive: true });
  await mkdir(join(folder, "cache/archives/partial"), { recursive: true });
  const own = [`Dir::State::Lists=${folder}/lists`, `Dir::Cache=${folder}/cache`, "Acquire::Languages=none"];
  const options = [...own, ...settings].flatMap((setting) => ["-o", setting]);
  return (...args) =>
    run("apt-get", ["-qq", ...options, ...args], { cwd: folder, env: { ...process.env, LC_ALL: "C" } });
}

/** Updates apt's lists, then runs it with `args`. */
async function afterUpdate(apt: Apt, ...args: string[]): Promise<string> {
  // One broken third-party source fails the update, which matters only if the command then fails too.
  const updateProblem = await apt("update").then(() => "", messageOf);
  return apt(...args).catch((error: unknown) => {
    throw new Error(`${messageOf(error)}\n${updateProblem}`.trim());
  });
}

async function unpackDownloads(downloads: string, folder: string): Promise<void> {
  for (const file of await readdir(downloads)) {
    if (file.endsWith(".deb")) await run("dpkg", ["-x", join(downloads, file), folder]);
  }
  await rm(downloads, { recursive: true });
}

/** Unpacks packages of the host's own release into `folder`. */
export async function unpackDebianPackages(folder: string, packages: string[]): Promise<void> {
  const scratch = join(folder, "apt");
  await afterUpdate(await privateApt(scratch), "download", ...packages);
  await unpackDownloads(scratch, folder);
}

/** Unpacks packages of Debian unstable, from the mirror that the host uses, into `folder`. */
export async function unpackUnstablePackages(folder: string, packages: string[]): Promise<void> {
  const scratch = join(folder, "apt");
  const sources = join(scratch, "sources.list");
  const mirror = await findDebianMirror(join(scratch, "host"));
  await writeFile(sources, `deb [signed-by=${KEYRING}] ${mirror} sid main\n`);
  const apt = await privateApt(scratch, [
    `Dir::Etc::SourceList=${sources}`,
    "Dir::Etc::SourceParts=/dev/null",
    // The host's installed packages and default release must not decide which version is taken.
    "Dir::State::status=/dev/null",
    "APT::Default-Release=",
  ]);
  try {
    await apt("update", "--error-on=any");
    await apt("download", ...packages);
  } catch (error) {
    const reason = messageOf(error)
      .split("\n")
      .map((line) => /\bE: (.*)/.exec(line)?.[1] ?? "")
      .find((line) => NOT_ON_MIRROR.test(line));
    throw reason ? new NotServed(`Debian unstable does not serve ${packages.join(", ")}: ${reason}`) : error;
  }
  await unpackDownloads(scratch, folder);
}

async function findDebianMirror(scratch: string): Promise<string> {
  // The security archive has another label, and no unstable.
  const query = ["indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"];
  const [mirror] = (await afterUpdate(await privateApt(scratch), ...query)).split("\n");
  if (!mirror) throw new Error("None of this host's apt sources answers as a Debian mirror.");
  return mirror;
}
