import { mappedImages, type Mapping } from "../../images/mappings.ts";
import { formatReference, type ImageReference, parseReference } from "../../registry/reference.ts";

/** A move of public images that their publisher documented. */
export interface Move extends Mapping {
  source: string;
  /** `retired`: all of it is given up. `pruned`: it lives on and serves `latest`, so only a missing tag has moved. */
  oldPlace: "retired" | "pruned";
  /** Set when the new place is only an archive: what a person should do. */
  mitigation?: string;
}

const MOVES: Move[] = [
  {
    from: "k8s.gcr.io/*",
    to: "registry.k8s.io/*",
    source: "https://kubernetes.io/blog/2023/03/10/image-registry-redirect/",
    oldPlace: "retired",
  },
  {
    from: "gcr.io/google-containers/*",
    to: "registry.k8s.io/*",
    source:
      "https://github.com/kubernetes/k8s.io/blob/08fd74b53150515f1e06a492fe8314c970f04677/k8s.gcr.io/Vanity-Domain-Flip.md",
    oldPlace: "retired",
  },
  {
    from: "gcr.io/google_containers/*",
    to: "registry.k8s.io/*",
    source: "https://github.com/kubernetes/autoscaler/pull/774",
    oldPlace: "retired",
  },
  {
    from: "gcr.io/kubebuilder/kube-rbac-proxy",
    to: "registry.k8s.io/kubebuilder/kube-rbac-proxy",
    source:
      "https://github.com/kubernetes/k8s.io/blob/38f72c2cfedde6821688f7098173a16a9fba1111/registry.k8s.io/images/k8s-staging-kubebuilder/images.yaml",
    oldPlace: "retired",
  },
  {
    from: "docker.io/bitnami/*",
    to: "docker.io/bitnamilegacy/*",
    source: "https://github.com/bitnami/containers/issues/83267",
    oldPlace: "pruned",
    mitigation: "Images in docker.io/bitnamilegacy get no updates, not even for security. Move to a maintained image.",
  },
];

export interface Destination {
  /** A mapping may give text that is no reference. */
  image: string;
  /** Absent for a mapping's. */
  move?: Move;
}

/** Where the image may have gone: by the mappings, then by the documented moves. A pinned image stays pinned. */
export function destinationsOf(image: ImageReference, mappings: Mapping[]): Destination[] {
  const isLatest = (image.tag ?? "latest") === "latest" && image.digest === undefined;
  const moves = MOVES.filter(({ oldPlace }) => oldPlace === "retired" || !isLatest);
  const by = (some: Mapping[]): string[] => mappedImages(image, some).map((text) => pinnedLike(image, text));
  return [
    ...by(mappings).map((text) => ({ image: text })),
    ...moves.flatMap((move) => by([move]).map((text) => ({ image: text, move }))),
  ];
}

function pinnedLike({ digest }: ImageReference, text: string): string {
  const target = parseReference(text);
  return target ? formatReference({ ...target, digest: target.digest ?? digest }) : text;
}
