{{- $elects := include "landfall.elects" . }}
{{- $replicas := dig "replicas" 1 .Values.AsMap | int }}
{{- if and (not $elects) (or (gt $replicas 1) .Values.shards) }}
{{- fail "several replicas or shards need leaderElection.enabled" }}
{{- end }}
{{- range $own := include "landfall.deployments" . | fromYamlArray }}
{{- with $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote $own.name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "landfall.labels" . | nindent 4 }}
spec:
  replicas: {{ $replicas }}
  strategy:
    {{- if $elects }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- else }}
    type: Recreate
    {{- end }}
  selector:
    matchLabels: {{- toYaml $own.labels | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (dict) $own.labels (include "landfall.fleetLabels" . | fromYaml) (include "landfall.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ toYaml .Values.config | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "landfall.serviceAccountName" . }}
      # A Service named landfall would otherwise set LANDFALL_* variables.
      enableServiceLinks: false
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range $key := list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ $key }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- toYaml $own.labels | nindent 14 }}
        {{- end }}
      containers:
        - name: landfall
          {{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) }}
          image: {{ list $image .Values.image.digest | compact | join "@" | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --config=/etc/landfall/config.yaml
            - --argocd-namespace={{ .Values.argocdNamespace }}
            {{- with include "landfall.namespaces" . }}
            - --watch-namespace={{ . }}
            {{- end }}
            {{- with $own.selector }}
            - {{ printf "--selector=%s" . | quote }}
            {{- end }}
            {{- if $elects }}
            - --leader-elect
            - --lease-namespace={{ .Release.Namespace }}
            - --lease-name={{ $own.name }}
            - --lease-seconds={{ dig "leaderElection" "leaseSeconds" 15 .Values.AsMap }}
            {{- end }}
            - --scratch-dir=/scratch
            - --metrics-listen=:{{ .Values.metrics.port }}
            {{- if .Values.webhook.enabled }}
            - --webhook-listen=:{{ .Values.webhook.port }}
            - --webhook-secret-dir=/etc/landfall-webhook/senders
            {{- if .Values.webhook.tls.secretName }}
            - --webhook-tls-cert=/etc/landfall-webhook/tls/tls.crt
            - --webhook-tls-key=/etc/landfall-webhook/tls/tls.key
            {{- end }}
            {{- end }}
            {{- with .Values.log }}
            - {{ printf "--log=%s" . | quote }}
            {{- end }}
            {{- with .Values.logFormat }}
            - --log-format={{ . }}
            {{- end }}
          env:
            # A container that is restarted finds its Pod's name in the Lease, and leads again at once.
            - name: LANDFALL_IDENTITY
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: LANDFALL_ADVERTISE_ADDRESS
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            # glibc would keep a heap for each thread, and large buffers that have been freed.
            - name: GLIBC_TUNABLES
              value: glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=131072
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ .Values.metrics.port }}
            {{- if .Values.webhook.enabled }}
            - name: webhook
              containerPort: {{ .Values.webhook.port }}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if and .Values.webhook.enabled $elects (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}
          # A Service goes on sending webhooks to a stopping Pod for a moment.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          volumeMounts:
            - name: config
              mountPath: /etc/landfall
              readOnly: true
            - name: scratch
              mountPath: /scratch
            {{- if .Values.webhook.enabled }}
            - name: webhook-senders
              mountPath: /etc/landfall-webhook/senders
              readOnly: true
            {{- if .Values.webhook.tls.secretName }}
            - name: webhook-tls
              mountPath: /etc/landfall-webhook/tls
              readOnly: true
            {{- end }}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "landfall.fullname" . }}
        - name: scratch
          emptyDir: {{- toYaml (.Values.scratch | default dict) | nindent 12 }}
        {{- if .Values.webhook.enabled }}
        - name: webhook-senders
          secret:
            secretName: {{ quote .Values.webhook.secretName }}
            optional: true
        {{- with .Values.webhook.tls.secretName }}
        - name: webhook-tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- if dig "podDisruptionBudget" "enabled" true .Values.AsMap }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ quote $own.name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "landfall.labels" . | nindent 4 }}
spec:
  # Unlike minAvailable, this never keeps the node of a single replica from being drained.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- toYaml $own.labels | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}
