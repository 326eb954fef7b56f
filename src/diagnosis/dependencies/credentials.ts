import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { quoting } from "../log/line.ts";
import { containerInWorkload, theContainer } from "../names.ts";
import { likely, type LogPattern, logPatterns } from "../rule.ts";

const DATABASES = [
  /password authentication failed|no pg_hba\.conf entry|no password supplied|role "[^"]{1,63}" does not exist|SASL auth|permission denied for (?:schema|database|table|relation)/i,
  /Access denied for user|is not allowed to connect to this (?:MySQL|MariaDB)|Login failed for user|ORA-01017|\bWRONGPASS\b|\bNOAUTH\b|invalid username-password|ERR invalid password|AUTH .{0,40}without any password|Client sent AUTH/i,
  /\bbad auth\b|requires authentication|not authorized on \w|ACCESS[_-]REFUSED|username or password not allowed|SaslAuthenticationException|Authorization(?:Exception| Violation)|security_exception|unable to authenticate|missing authentication credentials/i,
];

const SERVICES = [
  /\bauth(?:entication|orization)?[ _]?(?:has )?(?:failed|failure|error|required)|fail(?:ed|ure) to authenticate|(?:not|n't) authenticate|\blogin failed|\bUnauthenticated\b/i,
  /\b401\b.{0,30}Unauthori[sz]ed|Unauthori[sz]ed.{0,20}\b401\b|(?:status|code|HTTP|response)\W{1,4}401\b|: Unauthorized\b|"Unauthorized"|the server has asked for the client to provide credentials|You must be logged in/i,
  /\b(?:invalid|incorrect|wrong|bad|expired|revoked|improper)[ _](?:\w{1,12} )?(?:credentials?|password|api[ _-]?key|access[ _]key|(?:bearer|access|auth|api|bot|registration) token|client[ _]secret)|\binvalid_(?:client|grant|auth|token)\b|unauthorized_client/i,
  /\b(?:token|credentials?|api[ _-]?key|password)(?: \w{1,12}){0,4} (?:is|was|are|has) (?:invalid|incorrect|expired|revoked|not valid)|TokenInvalid|invalid token was provided|Permission denied \(publickey|ssh: handshake failed/i,
  /Code: 403\. Errors|invalid role name|ACL not found/,
];

const CLOUDS = [
  /InvalidAccessKeyId|SignatureDoesNotMatch|InvalidClientTokenId|UnrecognizedClientException|ExpiredToken|InvalidIdentityToken|WebIdentityErr|NoCredentialProviders|NoCredentialsError|UnauthorizedOperation|AuthFailure|\bAccessDenied\b|is not authorized to perform|Access Key Id you provided|signature we calculated/i,
  /Unable to (?:locate|load)(?: AWS)? credentials|failed to (?:refresh cached|retrieve) credentials|no valid (?:credential sources|providers in chain)|could not (?:find|load the) default credentials|DefaultCredentialsError|googleapi: Error 40[13]|insufficient authentication scopes|oauth2: cannot fetch token|\bAADSTS\d|DefaultAzureCredential|code = PermissionDenied/i,
];

const refused = refusing(
  (user) =>
    `Compare the user name, password or token given to ${user} with what the server expects, and look for a stray newline in the Secret.`,
);

export const authenticationPatterns: LogPattern[] = [
  ...logPatterns(
    refusing(
      (user) =>
        `Compare the user name and password given to ${user} with the server's. A database keeps the password that its volume was created with, even when the Secret has changed since.`,
    ),
    DATABASES,
  ),
  ...logPatterns(
    refusing(
      (user) => `Check the cloud credentials or workload identity of ${user}, and that its role allows the call.`,
    ),
    CLOUDS,
  ),
  ...logPatterns(refused, SERVICES),
  ...logPatterns(
    refused,
    [
      /\bunauthori[sz]ed\b|\bnot authori[sz]ed\b|\b403\b.{0,12}Forbidden|\baccess denied\b|\binvalid token\b|Invalid request headers|(?:status|code|HTTP|response)\W{1,4}403\b/i,
    ],
    {
      vague: true,
    },
  ),
];

function refusing(advise: (user: string) => string): LogPattern["explain"] {
  return ({ input }: RegExpExecArray, evidence: ContainerEvidence): Diagnosis =>
    likely(
      "AuthenticationFailed",
      quoting(`the credentials of ${theContainer(evidence)} are not accepted`, input),
      advise(containerInWorkload(evidence)),
    );
}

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

export const certificatePatterns: LogPattern[] = [
  ...logPatterns(
    rejecting(
      "meets a certificate that is out of date",
      (user) => `Renew the certificate that ${user} uses or is shown. If its dates look right, check the node's clock.`,
    ),
    EXPIRED,
  ),
  ...logPatterns(
    rejecting(
      "is shown a certificate for another name",
      (user) =>
        `Have ${user} connect by a name that the certificate lists, or reissue it with that name among its SANs.`,
    ),
    WRONG_NAME,
  ),
  ...logPatterns(
    rejecting(
      "meets a certificate that is not trusted",
      (user) =>
        `Mount the CA that signed the certificate into ${user} and point the program at it. If the CA was replaced, reissue the certificates and caBundles that came from the old one.`,
    ),
    UNTRUSTED,
  ),
  ...logPatterns(unreadable, UNREADABLE),
  ...logPatterns(unreadable, VAGUE, { vague: true }),
];

function rejecting(trouble: string, advise: (user: string) => string): LogPattern["explain"] {
  return ({ input }, evidence) =>
    likely(
      "CertificateInvalid",
      quoting(`${theContainer(evidence)} ${trouble}`, input),
      advise(containerInWorkload(evidence)),
    );
}
