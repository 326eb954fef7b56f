import { quoting } from "../log/gist.ts";
import { containerInWorkload, theContainer } from "../names.ts";
import { likely, type Sign, signs } from "../sign.ts";

const EXPIRED = [
  /cert(?:ificate)?s? (?:has |have |is )?(?:expired|not yet valid)|CERT_(?:HAS_EXPIRED|NOT_YET_VALID)|Certificate(?:Expired|NotYetValid)|expired certificate|NotAfter: |NotTimeValid/i,
];

const WRONG_NAME = [
  /certificate is (?:not )?valid for|doesn't contain any IP SANs|legacy Common Name|ERR_TLS_CERT_ALTNAME|does not match certificate|Hostname mismatch|No (?:subject alternative|name matching)|NotValidForName|RemoteCertificateNameMismatch/i,
];

const UNTRUSTED = [
  /signed by unknown authority|certificate[ _]verif(?:y|ication)[ _]failed|failed to verify certificate|PKIX path|valid certification path|self[- _]signed[ _]cert|unable[ _]to[ _](?:get[ _](?:local[ _])?issuer|verify[ _](?:the first|leaf))|UnknownIssuer|UntrustedRoot/i,
  /SSL certificate problem|remote certificate is invalid|invalid peer certificate|\b(?:bad|unknown)[ _]certificate|certificate[ _](?:unknown|required)|alert unknown ca|authority that is not trusted/i,
];

const UNREADABLE = [
  /\bx509: |not a (?:valid )?PEM|(?:find any|decode|parse|no valid|invalid) PEM|PEM[ _](?:routines|read_bio|lib)|no start line|private key does not match|key values mismatch|(?:ee key|ca md) too (?:small|weak)|tls: failed to (?:parse|find)/i,
  /(?:failed to|unable to|could not|cannot|error) pars(?:e|ing) .{0,30}(?:certificate|private key)|does not contain any valid .{0,30}certificates|Invalid keystore format|keystore (?:password was incorrect|was tampered)|trustAnchors parameter/i,
];

const VAGUE = [
  /(?:failed to|unable to|could not|cannot|error) (?:load|read|verify|validat)\w{0,3} .{0,40}(?:certificates?|key ?pair|trust anchors|\bcerts?\b)|invalid (?:\w{1,12} )?certificate|SSLHandshakeException|CertificateException|\bSSLError\b|tls: handshake failure/i,
];

const unreadable = rejecting(
  "cannot load a certificate or key",
  (user) =>
    `Check the Secret or ConfigMap that gives ${user} its certificate: it must be present, whole, base64-encoded only once, and match its key.`,
);

export const certificateSigns: Sign[] = [
  ...signs(
    rejecting(
      "meets a certificate that is out of date",
      (user) => `Renew the certificate that ${user} uses or is shown. If its dates look right, check the node's clock.`,
    ),
    EXPIRED,
  ),
  ...signs(
    rejecting(
      "is shown a certificate for another name",
      (user) =>
        `Have ${user} connect by a name that the certificate lists, or reissue it with that name among its SANs.`,
    ),
    WRONG_NAME,
  ),
  ...signs(
    rejecting(
      "meets a certificate that is not trusted",
      (user) =>
        `Mount the CA that signed the certificate into ${user} and point the program at it. If the CA was replaced, reissue the certificates and caBundles that came from the old one.`,
    ),
    UNTRUSTED,
  ),
  ...signs(unreadable, UNREADABLE),
  ...signs(unreadable, VAGUE, { vague: true }),
];

function rejecting(trouble: string, advise: (user: string) => string): Sign["explain"] {
  return ({ input }, evidence) =>
    likely(
      "CertificateInvalid",
      quoting(`${theContainer(evidence)} ${trouble}`, input),
      advise(containerInWorkload(evidence)),
    );
}
