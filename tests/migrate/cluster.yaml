# An installation of argocd-image-updater, as its files in git.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-image-updater-config
  namespace: argocd
data:
  interval: 90s
  log.level: debug
  max_concurrent_apps: "20"
  git.user: Image Updates
  git.email: updates@example.com
  git.commit-message-template: |
    build: automatic update of {{ .AppName }}

    {{ range .AppChanges -}}
    updates image {{ .Image }} tag '{{ .OldTag }}' to '{{ .NewTag }}'
    {{ end -}}
  registries.conf: |
    registries:
      - name: Ours
        prefix: registry.example.com
        api_url: https://registry.internal.example.com
        credentials: secret:argocd/registry#login
        limit: 10
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
  annotations:
    argocd-image-updater.argoproj.io/image-list: api=registry.example.com/shop/api:1.10
    argocd-image-updater.argoproj.io/api.helm.image-name: api.image.repository
    argocd-image-updater.argoproj.io/api.helm.image-tag: api.image.tag
    argocd-image-updater.argoproj.io/write-back-method: git:secret:argocd/git-login
    argocd-image-updater.argoproj.io/write-back-target: helmvalues:values-prod.yaml
spec:
  project: default
  source:
    repoURL: https://git.example.com/shop/deploy.git
    path: chart
    helm:
      valueFiles: [values-prod.yaml]
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
---
apiVersion: argocd-image-updater.argoproj.io/v1alpha1
kind: ImageUpdater
metadata:
  name: fleet
  namespace: argocd
spec:
  commonUpdateSettings:
    updateStrategy: digest
  applicationRefs:
    - namePattern: shop
      useAnnotations: true
    - namePattern: web-*
      labelSelectors:
        matchLabels:
          tier: front
      images:
        - alias: web
          imageName: registry.example.com/shop/web:prod
          manifestTargets:
            kustomize:
              name: web
