{{- /* Helm never upgrades what is in a chart's crds/ folder, so the CRDs are a template. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/imageupdate*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $_ := set $crd.metadata "labels" (include "landfall.labels" $ | fromYaml) }}
{{- if $.Values.crds.keep }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false") }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
