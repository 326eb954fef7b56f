import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { quoting } from "../log/gist.ts";
import { pathIn, theContainer, theWorkload } from "../names.ts";
import { likely, type Sign, signs } from "../sign.ts";

const FILES = [
  /locked by (?:another|other|a different)|already locked|database (?:file |table )?is locked|\bSQLITE_BUSY\b|The file is locked|lock (?:is )?(?:already )?held by|DBPathInUse|OverlappingFileLock|Database may be already in use/i,
  /\b(?:f?lock|lockfile|locking)\b.{0,200}(?:resource temporarily unavailable|another (?:process|instance)|already (?:exists|held|in use))/i,
  /\banother (?:\w{1,20} )?(?:process|instance|server|postmaster|mysqld)\b.{0,40}(?:using|running|holds?|has locked)|(?:in use|being used) by another (?:process|instance)|server is already running/i,
  /Unable to lock \S{1,200} error: 11|Can't lock aria control file|\.pid["']? (?:already )?exists|pre-existing shared memory block/i,
];

const MIGRATIONS = [
  /Could not acquire change ?log lock|Waiting for changelog lock|Migration table is already locked|ConcurrentMigrationError|(?:acquire|obtain) .{0,30}(?:advisory|migration) lock/i,
];

/** Also said when the lock file cannot be written at all. */
const VAGUE = [
  /(?:failed to|unable to|could ?n[o']t|cannot|can't|error|timeout|timed out)(?: \w{1,12}){0,2} (?:acquir|obtain|get|tak|grab)\w{0,5} .{0,40}\b(?:f?locks?|lockfile)\b|(?:failed to|unable to|could ?n[o']t|cannot|can't) f?lock\b(?! (?:JVM )?memory)|LockObtainFailed/i,
  /(?:bolt|\.db\b|open(?:ing)? (?:the )?(?:db|database|store)).{0,60}(?<!i\/o)[:=] ?"?timeout\b/i,
];

export const lockedSigns: Sign[] = [
  ...signs(lockedSchema, MIGRATIONS),
  ...signs(lockedFiles, FILES),
  ...signs(lockedFiles, VAGUE, { vague: true }),
];

function lockedFiles({ input }: RegExpExecArray, evidence: ContainerEvidence): Diagnosis {
  const apart =
    evidence.target?.kind === "Deployment"
      ? `Run ${theWorkload(evidence)} with one replica and strategy.type: Recreate, so that an old pod lets go first.`
      : `Give each pod of ${theWorkload(evidence)} a volume of its own.`;
  return likely(
    "DataLocked",
    quoting(`${theContainer(evidence)} finds its data locked`, input),
    `See which other pod uses ${pathIn(input) ?? "the same volume"}. ${apart} Remove a lock file only when sure that nothing else has the data open.`,
  );
}

function lockedSchema({ input }: RegExpExecArray, evidence: ContainerEvidence): Diagnosis {
  return likely(
    "DataLocked",
    quoting(`${theContainer(evidence)} finds its database locked for a migration`, input),
    `A pod that is killed while it migrates leaves this lock behind. Once no pod of ${theWorkload(evidence)} is migrating, release it with the migration tool, and allow a slow start with a startupProbe.`,
  );
}
