import { missingApiPatterns, missingReferencePatterns, rbacPatterns } from "./configuration/api-requests.ts";
import { permissionPatterns, portPatterns, readOnlyPatterns } from "./configuration/files-and-ports.ts";
import { invalidConfigurationPatterns, serviceLinkPatterns } from "./configuration/settings.ts";
import { incompatiblePatterns, lockedPatterns } from "./data.ts";
import { authenticationPatterns, certificatePatterns } from "./dependencies/credentials.ts";
import { dnsLoopPatterns, unavailablePatterns } from "./dependencies/unavailable.ts";
import { helmRules } from "./helm/index.ts";
import { failedExec, silentDeath } from "./image/failed-exec.ts";
import { failedPull } from "./image/failed-pull.ts";
import { missingContent, missingPlatform } from "./image/missing-platform.ts";
import { illegalInstruction, imagePatterns } from "./image/patterns.ts";
import { meshPatterns } from "./mesh.ts";
import { cgroupErrors, limitErrors, networkErrors, runtimeErrors } from "./node/patterns.ts";
import { sandboxKeepsChanging, stoppedWithSandbox } from "./node/sandbox.ts";
import { killedWithoutReason, memoryErrors, oomKilled, volumeFull } from "./resources/memory-and-disk.ts";
import { killedByProbe, perhapsKilledByProbe } from "./resources/probe-kill.ts";
import { asLogPattern, type LogPattern, type Rule } from "./rule.ts";
import { earlierTroubleCreating, quotedKubeletPatterns, refusedStart, stuckCreating } from "./startup/refused-start.ts";

/** Run in order before the log is weighed, since the kubelet's word counts for more. */
export const statusRules: Rule[] = [
  stuckCreating,
  oomKilled,
  ...helmRules,
  missingPlatform,
  missingContent,
  failedPull,
  failedExec,
  refusedStart,
  illegalInstruction,
  killedByProbe,
  stoppedWithSandbox,
  silentDeath,
];

/** Run in order when the log explains nothing. */
export const lateRules: Rule[] = [
  perhapsKilledByProbe,
  earlierTroubleCreating,
  sandboxKeepsChanging,
  killedWithoutReason,
];

/** The first to match a line wins, so the node's limits come before the disk and memory, whose words they share. */
export const platformPatterns: LogPattern[] = [
  ...quotedKubeletPatterns,
  ...meshPatterns,
  ...imagePatterns,
  ...[...cgroupErrors, ...limitErrors, ...networkErrors, ...runtimeErrors, ...memoryErrors, volumeFull].map(
    asLogPattern,
  ),
];

/** Where one line matches several, the first wins, so the system's own errors precede the words wrapped around them. */
export const LOG_PATTERNS: LogPattern[] = [
  ...platformPatterns,
  ...dnsLoopPatterns,
  ...serviceLinkPatterns,
  ...rbacPatterns,
  ...readOnlyPatterns,
  ...portPatterns,
  ...permissionPatterns,
  ...certificatePatterns,
  ...missingReferencePatterns,
  ...unavailablePatterns.filter(({ vague }) => !vague),
  ...missingApiPatterns,
  ...authenticationPatterns,
  ...lockedPatterns,
  ...incompatiblePatterns,
  ...unavailablePatterns.filter(({ vague }) => vague),
  ...invalidConfigurationPatterns,
];
