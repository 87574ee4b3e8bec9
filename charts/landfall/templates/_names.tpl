{{- define "landfall.fullname" -}}
{{- $own := ternary .Release.Name (printf "%s-landfall" .Release.Name) (contains "landfall" .Release.Name) -}}
{{- default $own .Values.fullnameOverride | trunc 63 | trimSuffix "-" | quote -}}
{{- end }}

{{- define "landfall.serviceAccountName" -}}
{{- if .Values.serviceAccount.name }}{{ quote .Values.serviceAccount.name }}{{ else }}{{ include "landfall.fullname" . }}{{ end -}}
{{- end }}

{{- define "landfall.selectorLabels" -}}
app.kubernetes.io/name: landfall
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "landfall.labels" -}}
{{ include "landfall.selectorLabels" . }}
app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
app.kubernetes.io/managed-by: {{ quote .Release.Service }}
{{- end }}

{{- define "landfall.webhookName" -}}
{{- printf "%s-webhook" (include "landfall.fullname" . | trimAll "\"" | trunc 55 | trimSuffix "-") | quote -}}
{{- end }}

{{- define "landfall.webhookPort" -}}
{{- .Values.webhook.service.port | default (empty .Values.webhook.tls.secretName | ternary 80 443) -}}
{{- end }}

{{- /* The Pods of all shards have these. */}}
{{- define "landfall.fleetLabels" -}}
app.kubernetes.io/part-of: landfall
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- /* Each Deployment's name, the labels of its Pods, and the selector of its policies. The first takes the
policies that no shard does. */}}
{{- define "landfall.deployments" -}}
{{- $name := include "landfall.fullname" . | trimAll "\"" }}
{{- $shards := .Values.shards | default list }}
{{- $label := .Values.shardLabel | default "landfall.dev/shard" }}
- name: {{ quote $name }}
  labels: {{- include "landfall.selectorLabels" . | nindent 4 }}
  selector: {{ empty $shards | ternary "" (printf "%s notin (%s)" $label (join "," $shards)) | quote }}
{{- range $shards }}
- name: {{ printf "%s-%s" (trunc (sub 62 (len .) | int) $name | trimSuffix "-") . | quote }}
  labels:
    app.kubernetes.io/name: landfall-shard
    app.kubernetes.io/instance: {{ quote $.Release.Name }}
    landfall.dev/shard: {{ quote . }}
  selector: {{ printf "%s=%s" $label . | quote }}
{{- end }}
{{- end }}

{{- /* The watched namespaces, with commas between. Empty for all. */}}
{{- define "landfall.namespaces" -}}
{{- $more := .Values.applicationNamespaces | default list }}
{{- if not (has "*" $more) }}{{ prepend $more .Values.argocdNamespace | uniq | join "," }}{{ end }}
{{- end }}

{{- /* Empty without leader election. */}}
{{- define "landfall.elects" -}}
{{- if dig "leaderElection" "enabled" true .Values.AsMap }}true{{ end }}
{{- end }}

{{- define "landfall.metricsName" -}}
{{- printf "%s-metrics" (include "landfall.fullname" . | trimAll "\"" | trunc 55 | trimSuffix "-") | quote -}}
{{- end }}

{{- /* Empty without the admission policy for approvals. Who may not install CRDs may not install that either. */}}
{{- define "landfall.verifiesApprovers" -}}
{{- $given := dig "approvals" "admissionPolicy" nil .Values.AsMap }}
{{- $default := and .Values.crds.install (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
{{- if ternary $default $given (kindIs "invalid" $given) }}true{{ end }}
{{- end }}
