import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { quoting } from "../log/gist.ts";
import { theContainer } from "../names.ts";
import { likely, type Sign, signs } from "../sign.ts";
import { unreachable, unreachableAt } from "./unreachable.ts";

const NO_ANSWER = [
  /connection ?refused|\bE(?:CONNREFUSED|HOSTUNREACH|NETUNREACH|TIMEDOUT)\b|no route to host|NoRouteToHost|(?:network|host) is unreachable|actively refused|Connect call failed/i,
  /\bdial (?:tcp|udp|unix)\b.{0,300}(?:timeout|timed out|no such file|deadline)|connect(?:ion)? (?:attempt )?timed? ?out|ConnectTimeout|TLS handshake timeout|Client\.Timeout exceeded|request canceled while waiting for connection/i,
  /\b(?:Get|Post|Put|Head) "?https?:\/\/\S{1,400} .{0,80}(?:timeout|deadline exceeded|EOF|connection reset)/,
];

const NO_SUCH_NAME = [
  /no such host|server misbehaving|\bENOTFOUND\b|\bEAI_AGAIN\b|UnknownHostException|UnresolvedAddress|Name or service not known|Name does not resolve|failure in name resolution|nodename nor servname|No address associated with hostname|\bNXDOMAIN\b/i,
  /could not translate host name|Unknown (?:MySQL )?server host|host not found in|(?:not|n't|unable to|failed to) resolve (?:host|address|server|domain)|bad address '|getaddrinfo|failed to lookup address|No resolvable bootstrap urls|NameResolutionError|socket\.gaierror/i,
];

const NOT_READY = [
  /the database system is (?:starting up|shutting down|in recovery|not yet accepting)|too many (?:clients|connections)|remaining connection slots|LOADING Redis|CLUSTERDOWN|timeout_waiting_for_tables|Vault is sealed|etcdserver: (?:request timed out|no leader|leader changed)|etcd cluster is unavailable/i,
  /Can't connect to (?:local )?(?:MySQL )?server|Can't reach database server|Is the server running|ServerSelection(?:Timeout)?Error|server selection (?:error|timeout|timed out)|no reachable servers|NoBrokersAvailable|run out of available brokers|Broker may not be available|waiting for a node assignment|NoHostAvailable|No ?Living ?connections|NoNodeAvailable|no servers available|None of the specified endpoints were reachable|network-related or instance-specific|Cannot connect to the Docker daemon/i,
  /no endpoints available for service|no healthy upstream|upstream connect error|\b50[234]\b.{0,20}(?:Service (?:Temporarily )?Unavailable|Bad Gateway|Gateway Time-?out)|the server is currently unable to handle the request|server was unable to return a response in the time|apiserver not ready|\bservices? "[a-z\d-]{1,63}" not found/i,
];

/** Said of a refused password or certificate as well. */
const VAGUE = [
  /\b(?:unable to|failed to|fail to|could ?n[o']t|cannot|can't|can not|error(?: while| when)?) (?:re)?(?:connect(?:ing)?|reach(?:ing)?|dial(?:ing)?|ping(?:ing)?|contact|communicate|(?:establish|obtain|acquire|open|get|create)(?: \w{1,12}){0,2} connection)\b/i,
  /\bconnection\b.{0,80}\b(?:failed|failure|error|reset|lost|closed|terminated|not available)|Communications link failure|Connect(?:ion)?(?:Error|Exception|Loss)|\bECONNRESET\b|code = Unavailable|Service ?Unavailable|i\/o timeout|\bunreachable\b(?! code)|not reachable/i,
  /\b(?:timed? ?out|gave up|still)\b.{0,40}\bwaiting (?:\d{1,5} seconds )?(?:for|on) (?!the condition|cache)|\bwaiting for (?:the )?(?:\S{1,60} )?(?:database|db|postgres|mysql|mariadb|redis|mongo|kafka|zookeeper|rabbitmq|elasticsearch|service)|(?:database|server|service|backend|cluster|postgres\w{0,2}|redis) (?:is )?(?:unavailable|not (?:ready|available|responding))|:\d{2,5} - no response/i,
  /leader ?election lost|failed to renew lease|context deadline exceeded|DeadlineExceeded|SocketTimeoutException|PoolTimedOut|pool timed out|Timeout acquiring a connection|Connection is not available/i,
];

export const unavailableSigns: Sign[] = [
  ...signs(aggregatedApi, [
    /(?<![\w.-])([a-z\d.-]{1,100})\/(v\w{1,12}): (?:the server is currently unable to handle|stale GroupVersion|an error on the server|received empty response)/,
  ]),
  ...signs(clusterDns, [/\blookup \S{1,253} on ([\d.]{7,15}):53: .{0,120}(?:timeout|refused|no route|unreachable)/]),
  ...signs(webhook, [/failed calling (?:admission )?webhook "?([\w.-]{1,253})/]),
  ...signs(unreachable, [...NO_ANSWER, ...NO_SUCH_NAME, ...NOT_READY]),
  ...signs(unreachable, [/unable to retrieve the complete list of server APIs/, ...VAGUE], { vague: true }),
];

export const dnsLoopSigns: Sign[] = signs(
  (_, evidence) =>
    likely(
      "DNSLoop",
      `${theContainer(evidence)} forwards DNS queries to itself`,
      "The node's resolv.conf probably names a local stub such as 127.0.0.53. Point the kubelet's resolvConf (k3s: --resolv-conf) at the real one, such as /run/systemd/resolve/resolv.conf, or name an upstream server in the forward line: kubectl -n kube-system edit configmap coredns.",
    ),
  [
    /plugin\/loop: .{0,300}(?:loop|detected|more than twice)|Forwarding loop detected|Loop \(.{1,120}\) detected for zone/i,
  ],
  { deadly: true },
);

function clusterDns([, host = ""]: RegExpExecArray, evidence: ContainerEvidence): Diagnosis {
  const diagnosis = unreachableAt({ host, port: "53" }, evidence);
  return { ...diagnosis, summary: diagnosis.summary.replace("cannot reach", "cannot reach its DNS server") };
}

function webhook(match: RegExpExecArray, evidence: ContainerEvidence): Diagnosis {
  const diagnosis = unreachable(match, evidence);
  const leftOver = `If webhook ${match[1]} was uninstalled, delete its entry from kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations.`;
  return { ...diagnosis, advice: `${diagnosis.advice} ${leftOver}` };
}

function aggregatedApi(match: RegExpExecArray, evidence: ContainerEvidence): Diagnosis {
  const [, group = "", version] = match;
  const { api } = evidence;
  const down = api?.state === "present" ? api.value.unavailable : undefined;
  const apiService = down?.apiService ?? `${version}.${group}`;
  const backend = down?.service && `Service ${down.service.namespace}/${down.service.name}`;
  const diagnosis = {
    ...likely(
      "DependencyUnavailable",
      quoting(`${theContainer(evidence)} cannot list the cluster's APIs`, `APIService ${apiService} does not answer`),
      `Bring up the pods behind ${backend ?? `the Service that kubectl get apiservice ${apiService} names`}. If that add-on was removed, run kubectl delete apiservice ${apiService}.`,
    ),
    dependency: { name: backend ?? `APIService ${apiService}` },
  };
  if (down) {
    const state = `APIService ${apiService} is not available${down.reason ? `: ${down.reason}` : ""}`;
    return { ...diagnosis, confidence: "Confirmed", evidence: [state] };
  }
  if (!api || api.state === "notFetched") return { ...diagnosis, wants: [{ kind: "api", group }] };
  return {
    ...diagnosis,
    notProved: { message: api.state === "denied" ? api.detail : `no APIService of ${group} is down now` },
  };
}
