/** The minor releases that conda-forge has and that run native sidecars by default. */
const KUBERNETES_MINORS = { oldest: 29, newest: 34 };

export interface Versions {
  /** The 34 of Kubernetes 1.34. */
  kubernetesMinor: number;
  /** 1 is the containerd of the host's Debian release, and 2 that of Debian unstable. */
  containerdMajor: 1 | 2;
}

/** The versions that this run is asked to test. */
export function wantedVersions(env = process.env): Versions {
  const { oldest, newest } = KUBERNETES_MINORS;
  const kubernetes = env.PODMEND_TEST_KUBERNETES || `1.${newest}`;
  const kubernetesMinor = Number(/^1\.(\d\d)$/.exec(kubernetes)?.[1]);
  if (!(kubernetesMinor >= oldest && kubernetesMinor <= newest)) {
    throw new Error(
      `PODMEND_TEST_KUBERNETES must be a minor release from 1.${oldest} to 1.${newest}, not "${kubernetes}".`,
    );
  }
  const containerd = env.PODMEND_TEST_CONTAINERD || "1";
  if (containerd !== "1" && containerd !== "2") {
    throw new Error(`PODMEND_TEST_CONTAINERD must be 1 or 2, not "${containerd}".`);
  }
  return { kubernetesMinor, containerdMajor: containerd === "2" ? 2 : 1 };
}
