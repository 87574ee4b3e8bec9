# The namespace of Argo CD. It is always watched. A policy and its Secrets go into its Application's namespace.
argocdNamespace: argocd
# More namespaces with Applications, each of which gets a Role. ["*"] is all, with a ClusterRole.
applicationNamespaces: []

# Of each Deployment. One leads and the others stand by; all take webhooks.
replicas: 1
leaderElection:
  enabled: true
  # How long a standby waits for a leader that has fallen silent.
  leaseSeconds: 15
# One more Deployment for each name, for the policies that have it in shardLabel. The first takes all others.
shards: []
shardLabel: landfall.dev/shard

podDisruptionBudget:
  enabled: true

networkPolicy:
  enabled: false
  # Who may reach the metrics port, beside landfall's own Pods. By default, any Pod in the cluster.
  metricsFrom:
    - namespaceSelector: {}
  # Who may send webhooks. If empty, anyone.
  webhookFrom: []
  # Rules for the API server, registries, git servers and a trace collector. DNS is added. If empty, all is allowed.
  egress: []

image:
  # Build it from the Dockerfile, and push it where the cluster can pull it.
  repository: landfall
  # By default, the chart's appVersion.
  tag: ""
  # If set, it decides what runs.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The operator's configuration file. A change restarts the Pod.
config:
  registries: []
  # - host: registry.example.com:5000
  #   url: http://registry.registry.svc:5000
  # - host: "*.dkr.ecr.*.amazonaws.com"
  #   credentials: [{ecr: {}}]
  # The only repositories that policies may name. If empty, any.
  allowedRegistries: []
  # The Helm that renders are made with, 3 or 4. By default, the one that this Argo CD has: 3 before Argo CD 3.5.
  # helmVersion: 3
  # How long a source must have stayed as it is before it is rendered ahead of its next update.
  # warmUpAfter: 30s
  # Defaults for the same fields of each policy's writeBack.git.
  # git:
  #   commit:
  #     author: {name: Image Updates, email: updates@example.com}
  #   pullRequest:
  #     labels: [images]

# The emptyDir that holds the mirrors of git repositories and the files of renders, such as {sizeLimit: 5Gi}.
scratch: {}

# Registries' webhooks, at POST /webhook/<sender>.
webhook:
  enabled: false
  port: 8082
  # A Secret in the release's namespace, with one key for each sender that is on. It may be made later.
  secretName: landfall-webhook
  tls:
    # A kubernetes.io/tls Secret. If set, the Pod speaks only TLS on the webhook port.
    secretName: ""
  service:
    type: ClusterIP
    # By default 80, or 443 with TLS.
    port: null
    annotations: {}
  ingress:
    enabled: false
    className: ""
    host: ""
    # The Ingress controller's certificate for host.
    tlsSecretName: ""
    annotations: {}
  httpRoute:
    enabled: false
    parentRefs: []
    hostnames: []
    annotations: {}

# A level such as debug, or a filter such as info,landfall=debug. By default, info.
log: ""
# json or text. By default, json.
logFormat: ""

crds:
  # Install the CRDs, and upgrade them with the chart.
  install: true
  # Keep the CRDs, and so all policies and sets, when the release is uninstalled.
  keep: true

approvals:
  # Install the admission policy that binds an approval's name to its maker. Without it, that name is shown as
  # unverified. By default, it comes with the CRDs, on Kubernetes 1.30 and later.
  admissionPolicy: null

rbac:
  create: true
  # The only Secrets that landfall may read. If empty, it may read any in the watched namespaces by name.
  secretNames: []
  # Let renders and git write-back use Argo CD's repository Secrets, which needs the right to list Secrets.
  # Without it, and with secretNames, a policy for a private repository needs writeBack.git.secretRef, or
  # its writes go unproven.
  argocdRepositories: true

serviceAccount:
  create: true
  # By default, the name of the other resources.
  name: ""
  annotations: {}

metrics:
  # Serves /metrics, /healthz and /readyz.
  port: 8080
  # These two need the Prometheus Operator. Give them the labels by which your Prometheus selects.
  serviceMonitor:
    enabled: false
    interval: ""
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}

# The request covers 1,000 Applications and three small renders. The limit leaves room for config.limits.renders (3)
# renderers of renderMemoryBytes (512Mi) each. See Sizing in docs/operations.md.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 2Gi

podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

fullnameOverride: ""
podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# For example HTTPS_PROXY, or OTEL_EXPORTER_OTLP_ENDPOINT for traces.
extraEnv: []
# For example the files of caFile and clientCertFile.
extraVolumes: []
extraVolumeMounts: []
