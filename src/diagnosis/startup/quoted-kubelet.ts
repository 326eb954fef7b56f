import { readPullError } from "../image/failed-pull.ts";
import { NO_SUCH_PLATFORM } from "../image/missing-platform.ts";
import { wrongArchitecture } from "../image/wrong-architecture.ts";
import { namesIn } from "../names.ts";
import { SANDBOX_FAILURE } from "../node/sandbox.ts";
import type { Sign } from "../sign.ts";
import { MOUNT_FAILURE, readStartError } from "./refused-start.ts";
import { anyOf, unconfirmed } from "./wording.ts";

const START_FAILURE = anyOf(
  SANDBOX_FAILURE,
  MOUNT_FAILURE,
  /OCI runtime (?:create|start) failed|failed to create containerd (?:task|container)|container create failed|CreateContainer(?:Config)?Error/,
  /container has runAsNonRoot|couldn't find key \S{1,253} in (?:Secret|ConfigMap)/,
);
const PULL_FAILURE =
  /Failed to pull (?:and unpack )?image(?: \\{0,3}"([\w.:/@-]{1,300})\\{0,3}")?|pulling image failed|PullImage .{0,300}failed|pull access denied|toomanyrequests: |manifest unknown/i;

/** The kubelet's words in a node's journal or in pasted text. A container that says them speaks of other containers. */
export const quotedKubeletSigns: Sign[] = [
  {
    pattern: NO_SUCH_PLATFORM,
    explain: (_, evidence) =>
      evidence.logOnly
        ? wrongArchitecture(evidence, "Likely", `${namesIn(evidence).image} has no build for its node`)
        : undefined,
  },
  {
    pattern: START_FAILURE,
    explain: ({ input }, evidence) => (evidence.logOnly ? unconfirmed(readStartError(input, evidence)) : undefined),
  },
  {
    pattern: PULL_FAILURE,
    explain({ input, 1: image }, evidence) {
      if (!evidence.logOnly) return undefined;
      return readPullError(input, image ? { ...evidence, container: { ...evidence.container, image } } : evidence);
    },
  },
];
