{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "landfall.fullname" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "landfall.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "landfall.fleetLabels" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    # Replicas pass webhooks on to each other at this port.
    - ports: [{port: {{ .Values.metrics.port }}}]
      from:
        - podSelector:
            matchLabels: {{- include "landfall.fleetLabels" . | nindent 14 }}
        {{- with $policy.metricsFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- if .Values.webhook.enabled }}
    - ports: [{port: {{ .Values.webhook.port }}}]
      {{- with $policy.webhookFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  {{- with $policy.egress }}
  egress:
    - ports: [{port: {{ $.Values.metrics.port }}}]
      to:
        - podSelector:
            matchLabels: {{- include "landfall.fleetLabels" $ | nindent 14 }}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
