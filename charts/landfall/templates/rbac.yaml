{{- /* What landfall needs wherever there are policies. */}}
{{- define "landfall.rules" }}
  # All but list and watch are for the policies of sets.
  - apiGroups: [landfall.dev]
    resources: [imageupdatepolicies]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [landfall.dev]
    resources: [imageupdatepolicysets]
    verbs: [list, watch]
  - apiGroups: [landfall.dev]
    resources: [imageupdatepolicies/status, imageupdatepolicysets/status, imageupdatenotifiers/status]
    verbs: [update]
  - apiGroups: [landfall.dev]
    resources: [imageupdatenotifiers]
    verbs: [get, list, watch]
  # It removes the approvals that are spent, and can make none.
  - apiGroups: [landfall.dev]
    resources: [imageupdateapprovals]
    verbs: [list, watch, delete]
  # To warn while argocd-image-updater manages an Application too.
  - apiGroups: [argocd-image-updater.argoproj.io]
    resources: [imageupdaters]
    verbs: [list, watch]
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch, patch]
  - apiGroups: [argoproj.io]
    resources: [applicationsets]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
    {{- with .Values.rbac.secretNames }}
    resourceNames: {{- toYaml . | nindent 6 }}
    {{- end }}
{{- end }}

{{- define "landfall.argocdRules" }}
  {{- include "landfall.rules" . }}
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [argocd-cm, argocd-ssh-known-hosts-cm, argocd-tls-certs-cm]
    verbs: [get]
  # For global projects, the ApplicationSet controller's policy, and which Helm Argo CD has.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [argocd-cm, argocd-cmd-params-cm]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  {{- if and .Values.rbac.argocdRepositories (not .Values.rbac.secretNames) }}
  # Argo CD's repository Secrets are found by their label, and RBAC cannot narrow a list to one.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [get]
  {{- end }}
{{- end }}

{{- define "landfall.leaseRules" }}
  # RBAC cannot narrow these to a name. The watch finds the leaders that webhooks are passed on to.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      {{- range include "landfall.deployments" . | fromYamlArray }}
      - {{ quote .name }}
      {{- end }}
    verbs: [get, update]
{{- end }}

{{- define "landfall.admissionRules" }}
  # To tell whether an approval's name has been checked.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list, watch]
{{- end }}

{{- if .Values.rbac.create }}
{{- $name := include "landfall.fullname" . | trimAll "\"" }}
{{- $roles := list (dict "name" $name "namespace" .Values.argocdNamespace "rules" "landfall.argocdRules") }}
{{- with include "landfall.namespaces" . }}
{{- range splitList "," . | rest }}
{{- $roles = append $roles (dict "name" $name "namespace" . "rules" "landfall.rules") }}
{{- end }}
{{- else }}
{{- $roles = append $roles (dict "name" (printf "%s-%s" $name .Release.Namespace) "rules" "landfall.rules") }}
{{- end }}
{{- if include "landfall.elects" . }}
{{- $roles = append $roles (dict "name" (printf "%s-leases" $name) "namespace" .Release.Namespace "rules" "landfall.leaseRules") }}
{{- end }}
{{- if include "landfall.verifiesApprovers" . }}
{{- $roles = append $roles (dict "name" (printf "%s-%s-admission" $name .Release.Namespace) "rules" "landfall.admissionRules") }}
{{- end }}
{{- range $roles }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ quote .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "landfall.labels" $ | nindent 4 }}
rules: {{- include .rules $ }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ quote .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "landfall.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "landfall.serviceAccountName" $ }}
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
{{- end }}
