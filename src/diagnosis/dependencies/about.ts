import type { CauseFamily } from "../rule.ts";

export const dependenciesCauses = {
  DependencyUnavailable: {
    signs:
      "A refused or timed-out connection, a name that does not resolve, or a webhook or aggregated API that does not answer. Confirmed when the Service is missing or has no ready endpoints, or the APIService is down.",
    advice: "Bring up what the container waits for, or correct its address. Then check DNS and NetworkPolicies.",
    followsBrokenProxy: true,
    affectsAnyClient: true,
  },
  AuthenticationFailed: {
    signs: "A database, broker, cloud or API refuses the password, token or role, or a cloud SDK finds no credentials.",
    advice:
      "Compare the Secret with what the server expects. A database keeps the password that its volume was created with.",
  },
  CertificateInvalid: {
    signs: "A certificate is out of date, for another name, signed by an unknown authority, or cannot be parsed.",
    advice: "Renew or reissue it, or mount the right CA. If the dates look right, check the node's clock.",
    affectsAnyClient: true,
  },
  DNSLoop: {
    signs: "CoreDNS's `loop` plugin finds that its queries come back to it.",
    advice: "Point the kubelet at a `resolv.conf` with real upstream servers, or name them in the Corefile.",
    isWidespread: true,
  },
} satisfies CauseFamily;
