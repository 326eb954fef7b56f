{{- define "podmend.image" -}}
{{- $image := .Values.image }}
{{- $repository := required "image.repository is not set, and no podmend image is published. Build one in the checkout with `docker buildx build --platform linux/amd64,linux/arm64,linux/arm/v7 --tag REGISTRY/podmend:TAG --push .`, then pass `--set image.repository=REGISTRY/podmend --set image.tag=TAG`. See docs/guide/install.md." $image.repository }}
{{- $tag := $image.tag | default .Chart.AppVersion }}
{{- $repository }}:{{ kindIs "string" $tag | ternary $tag (int64 $tag) }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* The data of the chart's own Secret. A proxy's URL is there because it may hold a password. */}}
{{- define "podmend.configData" -}}
{{- with .Values.registries }}
registries.yaml: {{ kindIs "string" . | ternary . (toYaml .) | b64enc | quote }}
{{- end }}
{{- with .Values.privateCA.pem }}
ca.crt: {{ b64enc . | quote }}
{{- end }}
{{- with .Values.proxy.httpProxy }}
HTTP_PROXY: {{ b64enc . | quote }}
{{- end }}
{{- with .Values.proxy.httpsProxy }}
HTTPS_PROXY: {{ b64enc . | quote }}
{{- end }}
{{- end }}

{{/* What the registry, CA and proxy values add to the pod: `args`, `env`, `volumes` and `mounts`. */}}
{{- define "podmend.wiring" -}}
{{- $own := printf "%s-config" (include "podmend.fullname" .) }}
{{- $ca := .Values.privateCA }}
{{- $proxy := .Values.proxy }}
{{- $hasProxyUrl := or $proxy.httpProxy $proxy.httpsProxy }}
{{- $args := list }}
{{- $env := list }}
{{- $volumes := list }}

{{- if and .Values.registries .Values.registriesSecret }}
  {{- fail "Set registries or registriesSecret, not both." }}
{{- else if or .Values.registries .Values.registriesSecret }}
  {{- $args = append $args "--registries-config=/etc/podmend/registries/registries.yaml" }}
  {{- $volumes = append $volumes (dict "name" "registries" "secret" (dict "secretName" (.Values.registriesSecret | default $own))) }}
{{- end }}
{{- range .Values.insecureRegistries }}
  {{- $args = append $args (printf "--insecure-registry=%s" .) }}
{{- end }}
{{- with .Values.dockerConfigSecret }}
  {{- $items := list (dict "key" ".dockerconfigjson" "path" "config.json") }}
  {{- $env = append $env (dict "name" "DOCKER_CONFIG" "value" "/etc/podmend/docker") }}
  {{- $volumes = append $volumes (dict "name" "docker" "secret" (dict "secretName" . "items" $items)) }}
{{- end }}

{{- if and $ca.pem $ca.configMap }}
  {{- fail "Set privateCA.pem or privateCA.configMap, not both." }}
{{- else if or $ca.pem $ca.configMap }}
  {{- $items := list (dict "key" (empty $ca.pem | ternary $ca.key "ca.crt") "path" "ca.crt") }}
  {{- $fromConfigMap := dict "name" "ca" "configMap" (dict "name" $ca.configMap "items" $items) }}
  {{- $fromValues := dict "name" "ca" "secret" (dict "secretName" $own "items" $items) }}
  {{- $env = append $env (dict "name" "NODE_EXTRA_CA_CERTS" "value" "/etc/podmend/ca/ca.crt") }}
  {{- $volumes = append $volumes (empty $ca.pem | ternary $fromConfigMap $fromValues) }}
{{- end }}

{{- if and $hasProxyUrl $proxy.secret }}
  {{- fail "Set proxy.httpProxy and proxy.httpsProxy, or proxy.secret, not both." }}
{{- else if or $hasProxyUrl $proxy.secret }}
  {{- range list "HTTP_PROXY" "HTTPS_PROXY" }}
    {{- $reference := dict "name" ($proxy.secret | default $own) "key" . "optional" true }}
    {{- $env = append $env (dict "name" . "valueFrom" (dict "secretKeyRef" $reference)) }}
  {{- end }}
  {{- /* The kubelet fills in the API server's address. */}}
  {{- $direct := concat (list "$(KUBERNETES_SERVICE_HOST)" ".svc" ".cluster.local") ($proxy.noProxy | default list) }}
  {{- $env = append $env (dict "name" "NO_PROXY" "value" (join "," $direct)) }}
{{- end }}

{{- $mounts := list }}
{{- range $volumes }}
  {{- $mounts = append $mounts (dict "name" .name "mountPath" (printf "/etc/podmend/%s" .name) "readOnly" true) }}
{{- end }}
{{- dict "args" $args "env" $env "volumes" $volumes "mounts" $mounts | toYaml }}
{{- end }}
