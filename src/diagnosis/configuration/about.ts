import type { CauseFamily } from "../rule.ts";

export const configurationCauses = {
  MissingConfigReference: {
    signs:
      "The kubelet cannot find a Secret, ConfigMap or key that the pod names, or the program asks the API for one and is told that it is not found.",
    advice: "Create the object or key in the pod's namespace, or correct its name in the workload.",
  },
  InvalidConfiguration: {
    signs:
      "The program rejects a flag, misses an environment variable, or cannot find, parse or validate its configuration file.",
    advice: "Correct the argument, variable or setting that it names. After an upgrade, look for renamed settings.",
  },
  ServiceLinkCollision: {
    signs:
      "The program finds `tcp://IP:PORT` where it expects a port, in a variable that Kubernetes sets for a Service. Confirmed when that Service is in the pod's namespace.",
    advice: "Set `enableServiceLinks: false` in the pod spec, set the variable yourself, or rename the Service.",
  },
  ExitsImmediately: {
    signs:
      "A container exits with code 0, and its restart policy, or else its pod's, starts it again. Confirmed when it does so within ten seconds.",
    advice: "Keep the program in the foreground, or run it as a Job or an init container.",
    followsBrokenProxy: true,
  },
  PortInUse: {
    signs: "`address already in use`, `EADDRINUSE`, or a server's own words for a port that is taken.",
    advice: "Find the other listener, in the pod or with `hostNetwork` on the node, and move one of the two.",
  },
  PermissionDenied: {
    signs: "`permission denied` or `operation not permitted` for a file, a port below 1024 or a system call.",
    advice: "Match `fsGroup` or `runAsUser` to the volume's owner, or listen on a higher port.",
  },
  ReadOnlyFilesystem: {
    signs: "`read-only file system`, or no writable temporary directory under `readOnlyRootFilesystem`.",
    advice: "Mount an `emptyDir` where the program writes, or make the mount writable.",
  },
  RBACForbidden: {
    signs: "The API server answers `forbidden` to the pod's service account. Confirmed by an access review.",
    advice: "Set the right `serviceAccountName`, or grant the verb and resource with the commands in the finding.",
    affectsAnyClient: true,
  },
  MissingAPI: {
    signs:
      "`no matches for kind`, `the server could not find the requested resource`, or a CRD that is said to be missing. Confirmed when the API server does not serve it.",
    advice: "Install the CRDs, or run a version of the program that fits the cluster's Kubernetes.",
  },
} satisfies CauseFamily;
