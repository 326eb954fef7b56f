import { digestOf } from "../images/layers.ts";
import { messageOf } from "../processes.ts";
import type { Containerd } from "./containerd.ts";
import { Filesystem, type LayerFiles, readLayer } from "./filesystem.ts";
import { type NodePlatform, PULLABLE, platformName } from "./platforms.ts";

export interface Image {
  /** In full, as containerd reports it: `docker.io/library/nginx:1.27`. */
  name: string;
  imageID: string;
  config: { Entrypoint?: string[]; Cmd?: string[]; Env?: string[]; WorkingDir?: string };
  files: Filesystem;
  /** Why no container can be created of it, though it was pulled. */
  createError?: string;
}

interface Manifest {
  manifests?: { digest: string; platform?: { os: string; architecture: string; variant?: string } }[];
  config: { digest: string };
  layers: { digest: string }[];
}

const MANIFEST_TYPES = [
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "application/vnd.docker.distribution.manifest.v2+json",
].join(", ");

interface ImageConfig {
  architecture: string;
  variant?: string;
  config?: Image["config"];
  rootfs: { diff_ids: string[] };
}

class NotFound extends Error {}

/** The transfer service has succeeded, and the step after it fails. */
class NothingFetched extends NotFound {}

function parseReference(reference: string) {
  const [, written = "", tag = "latest", digest] = /^(.*?)(?::([^:/@]+))?(?:@(.+))?$/.exec(reference) ?? [];
  const [, host = "docker.io", path = ""] = /^(?:([^/]*[.:][^/]*|localhost)\/)?(.*)$/.exec(written) ?? [];
  const repository = host === "docker.io" && !path.includes("/") ? `library/${path}` : path;
  const name = `${host}/${repository}${digest ? `@${digest}` : `:${tag}`}`;
  return { host, repository, name, version: digest ?? tag };
}

const layersByDigest = new Map<string, LayerFiles>();

/** The images on one node. Failures are worded as its containerd words them. */
export class ImageStore {
  private readonly platform: NodePlatform;
  private readonly containerd: Containerd;
  private readonly registryFor: (host: string) => string;
  private readonly pulled = new Map<string, Image>();

  constructor(platform: NodePlatform, containerd: Containerd, registryFor: (host: string) => string) {
    this.platform = platform;
    this.containerd = containerd;
    this.registryFor = registryFor;
  }

  /** As on a real node, a tag that has moved since it was pulled goes unnoticed unless the policy is `Always`. */
  async pull(reference: string, pullPolicy: string | undefined): Promise<Image> {
    const { name } = parseReference(reference);
    const present = pullPolicy === "Always" ? undefined : this.pulled.get(name);
    try {
      const image = present ?? (await this.download(reference));
      this.pulled.set(name, image);
      return image;
    } catch (error) {
      const code = error instanceof NotFound ? "rpc error: code = NotFound desc = " : "";
      const step =
        error instanceof NothingFetched ? "get image config descriptor" : `failed to pull and unpack image "${name}"`;
      throw new Error(`${code}${step}: ${messageOf(error)}`);
    }
  }

  private async download(reference: string): Promise<Image> {
    const { host, repository, name, version } = parseReference(reference);
    const base = `http://${this.registryFor(host)}/v2/${repository}`;
    const resolving = this.containerd.usesTransferService ? "image" : `reference "${name}"`;
    async function get(path: string): Promise<Buffer> {
      const response = await fetch(`${base}/${path}`, { headers: { accept: MANIFEST_TYPES } });
      const body = Buffer.from(await response.arrayBuffer());
      if (response.ok) return body;
      if (response.status === 404) throw new NotFound(`failed to resolve ${resolving}: ${name}: not found`);
      throw new Error(`unexpected status code ${base}/${path}: ${response.status} ${response.statusText}`);
    }

    const root = await get(`manifests/${version}`);
    let manifest = JSON.parse(root.toString()) as Manifest;
    if (manifest.manifests) {
      manifest = JSON.parse(
        (await get(`manifests/${this.choose(manifest.manifests, digestOf(root))}`)).toString(),
      ) as Manifest;
    }
    const image = JSON.parse((await get(`blobs/${manifest.config.digest}`)).toString()) as ImageConfig;
    const layers: LayerFiles[] = [];
    for (const { digest } of manifest.layers) {
      const layer = layersByDigest.get(digest) ?? (await readLayer(await get(`blobs/${digest}`)));
      layersByDigest.set(digest, layer);
      layers.push(layer);
    }
    const imageID = `${host}/${repository}@${digestOf(root)}`;
    const createError = this.createError(image);
    return { name, imageID, config: image.config ?? {}, files: new Filesystem(layers), createError };
  }

  private choose(entries: NonNullable<Manifest["manifests"]>, indexDigest: string): string {
    const { usesTransferService } = this.containerd;
    for (const [rank, wanted] of PULLABLE[this.platform].entries()) {
      const entry = entries.find(({ platform }) => platform?.os === "linux" && platformName(platform) === wanted);
      if (!entry) continue;
      if (usesTransferService && rank > 0) throw new NothingFetched(`content digest ${entry.digest}: not found`);
      return entry.digest;
    }
    throw usesTransferService
      ? new NothingFetched(`no match for platform in manifest ${indexDigest}: not found`)
      : new NotFound("no match for platform in manifest: not found");
  }

  private createError(image: ImageConfig): string | undefined {
    if (!this.containerd.skipsForeignConfig || PULLABLE[this.platform].includes(platformName(image))) return undefined;
    const chainId = image.rootfs.diff_ids.reduce((parent, layer) => digestOf(Buffer.from(`${parent} ${layer}`)));
    return `failed to create containerd container: parent snapshot ${chainId} does not exist: not found`;
  }
}
