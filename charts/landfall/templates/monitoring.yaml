{{- $monitor := .Values.metrics.serviceMonitor | default dict }}
{{- $alerts := .Values.metrics.alerts | default dict }}
{{- $dashboard := .Values.metrics.dashboard | default dict }}
{{- $labels := include "landfall.labels" . | fromYaml }}
{{- if $monitor.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "landfall.metricsName" . }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "landfall.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector: {{- include "landfall.fleetLabels" . | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .Values.metrics.port }}, targetPort: metrics}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "landfall.fullname" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (dict) $labels ($monitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "landfall.selectorLabels" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  # The label job is then landfall, which the alerts go by.
  jobLabel: app.kubernetes.io/name
  endpoints:
    - port: metrics
      {{- with $monitor.interval }}
      interval: {{ quote . }}
      {{- end }}
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_landfall_dev_shard], targetLabel: shard}
{{- end }}
{{- if $alerts.enabled }}
{{- $rules := .Files.Get "files/alerts.yaml" }}
{{- /* Each release alerts for its own namespace alone. */}}
{{- $rules = replace "job=\"landfall\"" (printf "job=\"landfall\", namespace=%q" .Release.Namespace) $rules | fromYaml }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "landfall.fullname" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (dict) $labels ($alerts.labels | default dict) | toYaml | nindent 4 }}
spec: {{- toYaml $rules | nindent 2 }}
{{- end }}
{{- if $dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-dashboard" (include "landfall.fullname" . | trimAll "\"") | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- merge (dict) $labels ($dashboard.labels | default dict) | toYaml | nindent 4 }}
data:
  landfall.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
