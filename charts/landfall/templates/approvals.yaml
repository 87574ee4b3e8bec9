{{- $name := include "landfall.fullname" . | trimAll "\"" }}
{{- if .Values.rbac.create }}
{{- /* With all namespaces watched, the one namespace here is empty, and the role a ClusterRole. */}}
{{- range include "landfall.namespaces" . | splitList "," }}
---
# For those who approve. Nobody is bound to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ empty . | ternary "ClusterRole" "Role" }}
metadata:
  name: {{ empty . | ternary (printf "%s-%s-approver" $name $.Release.Namespace) (printf "%s-approver" $name) | quote }}
  {{- with . }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "landfall.labels" $ | nindent 4 }}
rules:
  - apiGroups: [landfall.dev]
    resources: [imageupdateapprovals]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [landfall.dev]
    resources: [imageupdatepolicies]
    verbs: [get, list, watch]
{{- end }}
{{- end }}
{{- if include "landfall.verifiesApprovers" . }}
{{- $policy := printf "%s-%s-approver" $name .Release.Namespace | quote }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $policy }}
  labels: {{- include "landfall.labels" . | nindent 4 }}
    landfall.dev/verifies: approver
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # The CRD refuses any later change of the spec.
      - apiGroups: [landfall.dev]
        apiVersions: ["*"]
        resources: [imageupdateapprovals]
        operations: [CREATE]
  validations:
    - expression: object.spec.by == request.userInfo.username
      messageExpression: "'spec.by must be your own name, ' + request.userInfo.username"
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy }}
  labels: {{- include "landfall.labels" . | nindent 4 }}
    landfall.dev/verifies: approver
spec:
  policyName: {{ $policy }}
  validationActions: [Deny]
{{- end }}
