/** What differs between containerd's versions, in their default configuration. */
export interface Containerd {
  /** It pulls through the transfer service, which fetches only an entry of exactly the node's platform. */
  usesTransferService: boolean;
  /** It leaves an image packed if its config names a platform that the node does not run. */
  skipsForeignConfig: boolean;
}

export const DEFAULT_CONTAINERD = "1.6.20";

/** `version` is as a Node reports it, such as `2.1.9`. k3s's, such as `2.1.4-k3s1`, has `use_local_image_pull` set. */
export function containerdOf(version: string): Containerd {
  const [major = 0, minor = 0, patch = 0] = version.split(/\D/).map(Number);
  const usesTransferService = (major > 2 || (major === 2 && minor >= 1)) && !version.includes("k3s");
  return { usesTransferService, skipsForeignConfig: usesTransferService && major === 2 && minor === 2 && patch >= 2 };
}
