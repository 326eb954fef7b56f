import { access, mkdir, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import type { V1Node } from "@kubernetes/client-node";
import { maxRestartBackoffSeconds } from "../backoff.ts";
import type { Cluster } from "../cluster.ts";
import { pushImage } from "../images/push.ts";
import type { Programs } from "../install/programs.ts";
import { Daemon } from "../processes.ts";
import { wantedVersions } from "../versions.ts";
import { NODE_IP, POD_RANGE, ROUTED_FROM_PODS } from "./network.ts";

const CONTAINERD_SOCKET = "/run/containerd/containerd.sock";
/** Images named after these are pulled from the test registry, under the same path. */
const MIRRORED_HOSTS = ["docker.io", "quay.io", "ghcr.io", "registry.k8s.io", "gcr.io"];

const CNI_NETWORK = {
  cniVersion: "1.0.0",
  name: "podmend-test",
  plugins: [
    {
      type: "bridge",
      bridge: "pods0",
      isGateway: true,
      ipam: { type: "host-local", dataDir: "/run/cni-ipam", subnet: POD_RANGE, routes: [{ dst: ROUTED_FROM_PODS }] },
    },
  ],
};

function containerdConfig(stateDir: string, programs: Programs, pauseImage: string): string {
  const cri = 'plugins."io.containerd.grpc.v1.cri"';
  return `version = 2
root = ${JSON.stringify(join(stateDir, "containerd"))}
disabled_plugins = ["io.containerd.internal.v1.opt"]
[${cri}]
sandbox_image = "${pauseImage}"
restrict_oom_score_adj = true
disable_apparmor = true
[${cri}.cni]
bin_dir = ${JSON.stringify(programs.cniDir)}
conf_dir = ${JSON.stringify(join(stateDir, "cni"))}
[${cri}.registry]
config_path = ${JSON.stringify(join(stateDir, "hosts"))}
`;
}

/** In `config_path`, because `registry.mirrors` makes containerd 2 pull as 1 does, without its transfer service. */
async function writeMirrors({ stateDir, registry }: Cluster): Promise<void> {
  for (const host of MIRRORED_HOSTS) {
    const folder = join(stateDir, "hosts", host);
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, "hosts.toml"), `[host."http://${registry}"]\n`);
  }
}

const backoffCap = () => ({
  featureGates: { KubeletCrashLoopBackOffMax: true },
  crashLoopBackOff: { maxContainerRestartPeriod: `${maxRestartBackoffSeconds()}s` },
});

const kubeletConfig = () => ({
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  // Only the cluster's own network namespace can reach it.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: "AlwaysAllow" },
  containerRuntimeEndpoint: `unix://${CONTAINERD_SOCKET}`,
  cgroupDriver: "cgroupfs",
  failSwapOn: false,
  makeIPTablesUtilChains: false,
  resolvConf: "",
  clusterDNS: [NODE_IP],
  oomScoreAdj: 0,
  volumePluginDir: "/run/volume-plugins",
  // A developer's nearly full disk must not evict pods or images.
  imageGCHighThresholdPercent: 100,
  evictionHard: { "nodefs.available": "0%", "imagefs.available": "0%" },
  // Tests start many pods at once, and a throttled pull would look like a broken image.
  registryPullQPS: 0,
  maxPods: 250,
  // An older kubelet does not know the feature gate, and refuses to start with it.
  ...(wantedVersions().kubernetesMinor >= 32 ? backoffCap() : {}),
});

/** Starts containerd and the kubelet, and resolves once their node is Ready. Only for use under init.sh. */
export async function startRealNode(cluster: Cluster, programs: Programs, name: string): Promise<void> {
  const { stateDir } = cluster;
  const pause = await pushImage(cluster, "pause:1", { platforms: ["amd64"], program: "/pause" });
  await mkdir(join(stateDir, "cni"));
  await writeFile(join(stateDir, "cni/10-pods.conflist"), JSON.stringify(CNI_NETWORK));
  await writeMirrors(cluster);
  await writeFile(join(stateDir, "containerd.toml"), containerdConfig(stateDir, programs, pause.reference));
  await writeFile(join(stateDir, "kubelet.json"), JSON.stringify(kubeletConfig()));

  // containerd looks for its shim and for runc on the PATH.
  const PATH = [dirname(programs.containerd), dirname(programs.runc), process.env.PATH].join(delimiter);
  const containerd = new Daemon(stateDir, programs.containerd, ["--config=containerd.toml"], { PATH });
  await containerd.until(() => access(CONTAINERD_SOCKET));

  const kubelet = new Daemon(stateDir, programs.kubelet, [
    "--config=kubelet.json",
    `--kubeconfig=${cluster.kubeconfig}`,
    `--root-dir=${join(stateDir, "kubelet")}`,
    `--cert-dir=${join(stateDir, "kubelet/pki")}`,
    `--hostname-override=${name}`,
    `--node-ip=${NODE_IP}`,
  ]);
  await kubelet.until(async () => {
    const node = await cluster.api<V1Node>("GET", `/api/v1/nodes/${name}`);
    const ready = node.status?.conditions?.find(({ type }) => type === "Ready");
    if (ready?.status !== "True") throw new Error(ready?.message ?? "the node has no status");
  });
}
