import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { quoting } from "../log/gist.ts";
import { containerInWorkload, theContainer } from "../names.ts";
import { likely, type Sign, signs } from "../sign.ts";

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

export const authenticationSigns: Sign[] = [
  ...signs(
    refusing(
      (user) =>
        `Compare the user name and password given to ${user} with the server's. A database keeps the password that its volume was created with, even when the Secret has changed since.`,
    ),
    DATABASES,
  ),
  ...signs(
    refusing(
      (user) => `Check the cloud credentials or workload identity of ${user}, and that its role allows the call.`,
    ),
    CLOUDS,
  ),
  ...signs(refused, SERVICES),
  ...signs(
    refused,
    [
      /\bunauthori[sz]ed\b|\bnot authori[sz]ed\b|\b403\b.{0,12}Forbidden|\baccess denied\b|\binvalid token\b|Invalid request headers|(?:status|code|HTTP|response)\W{1,4}403\b/i,
    ],
    {
      vague: true,
    },
  ),
];

function refusing(advise: (user: string) => string): Sign["explain"] {
  return ({ input }: RegExpExecArray, evidence: ContainerEvidence): Diagnosis =>
    likely(
      "AuthenticationFailed",
      quoting(`the credentials of ${theContainer(evidence)} are not accepted`, input),
      advise(containerInWorkload(evidence)),
    );
}
