{{- $webhook := .Values.webhook }}
{{- if $webhook.enabled }}
{{- if eq (int $webhook.port) (int .Values.metrics.port) }}
{{- fail "webhook.port and metrics.port are the same; change one" }}
{{- end }}
{{- $scheme := empty $webhook.tls.secretName | ternary "http" "https" }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "landfall.webhookName" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "landfall.labels" . | nindent 4 }}
  {{- with $webhook.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $webhook.service.type }}
  selector: {{- include "landfall.fleetLabels" . | nindent 4 }}
  ports:
    - name: {{ $scheme }}
      appProtocol: {{ $scheme }}
      port: {{ include "landfall.webhookPort" . }}
      targetPort: webhook
{{- if $webhook.ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "landfall.webhookName" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "landfall.labels" . | nindent 4 }}
  {{- with $webhook.ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $webhook.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $webhook.ingress.tlsSecretName }}
  tls:
    - hosts: [{{ quote $webhook.ingress.host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ required "webhook.ingress.enabled needs webhook.ingress.host" $webhook.ingress.host | quote }}
      http:
        paths:
          - path: /webhook
            pathType: Prefix
            backend:
              service:
                name: {{ include "landfall.webhookName" . }}
                port:
                  name: {{ $scheme }}
{{- end }}
{{- if $webhook.httpRoute.enabled }}
{{- if not $webhook.httpRoute.parentRefs }}
{{- fail "webhook.httpRoute.enabled needs webhook.httpRoute.parentRefs, which name a Gateway" }}
{{- end }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ include "landfall.webhookName" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "landfall.labels" . | nindent 4 }}
  {{- with $webhook.httpRoute.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs: {{- toYaml $webhook.httpRoute.parentRefs | nindent 4 }}
  {{- with $webhook.httpRoute.hostnames }}
  hostnames: {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    - matches:
        - path: {type: PathPrefix, value: /webhook}
      backendRefs:
        - name: {{ include "landfall.webhookName" . }}
          port: {{ include "landfall.webhookPort" . }}
{{- end }}
{{- else if or $webhook.ingress.enabled $webhook.httpRoute.enabled }}
{{- fail "an Ingress or HTTPRoute for webhooks needs webhook.enabled" }}
{{- end }}
