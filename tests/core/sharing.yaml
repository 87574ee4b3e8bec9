- name: an anchor that gives the version to another key too
  files:
    chart/Chart.yaml: "name: web"
    chart/values.yaml: "{image: {tag: &tag 1.0.0}, job: {tag: *tag}}"
  source: {path: chart, type: Helm}
  git: {target: HelmValues}
  target: {helm: {tag: image.tag}}
  ownFile: chart/.argocd-source-dev.yaml
  others:
    yes-despite-its-parameter: {path: chart, helm: {parameters: [{name: image.tag, value: 0.9.0}]}}

- name: a chart's own values
  files: &chart
    chart/Chart.yaml: "name: web"
    chart/values.yaml: "image: {tag: 1.0.0}"
    chart/bare.yaml: "replicas: 2"
    chart/pinned.yaml: "image: {tag: 0.9.0}"
    chart/broken.yaml: "image: {tag: ["
    chart/dev.yaml: "replicas: 1"
    chart/.argocd-source-no-override.yaml: "helm: {parameters: [{name: image.tag, value: 0.9.0}]}"
    other/Chart.yaml: "name: other"
    umbrella/Chart.yaml: "{name: all, dependencies: [{name: web, alias: front, repository: 'file://../chart'}]}"
    umbrella/pinned.yaml: "front: {image: {tag: 0.9.0}}"
    inflated/kustomization.yaml: "{helmGlobals: {chartHome: ..}, helmCharts: [{name: chart}]}"
  source: {path: chart, type: Helm}
  git: {target: HelmValues}
  target: &tag {helm: {tag: image.tag}}
  ownFile: chart/.argocd-source-dev.yaml
  others:
    yes-plain: {path: ./chart/}
    yes-without-a-tag: {path: chart, helm: {valueFiles: [bare.yaml]}}
    yes-by-ssh: {path: chart, repoURL: "git@git.example.com:Shop/deploy", targetRevision: HEAD}
    yes-by-ref: [{chart: web, repoURL: "https://charts.example.com", helm: {valueFiles: [$git/chart/values.yaml]}}, {ref: git}]
    yes-umbrella: {path: umbrella}
    yes-inflated: {path: inflated}
    yes-plugin: {path: other, plugin: {env: [{name: ARGUMENTS, value: -f ../chart/values.yaml}]}}
    no-value-file: {path: chart, helm: {valueFiles: [pinned.yaml, bare.yaml]}}
    no-parameter: {path: chart, helm: {parameters: [{name: image.tag, value: 0.9.0}], valueFiles: [broken.yaml]}}
    no-inline: {path: chart, helm: {valuesObject: {image: {tag: 0.9.0}}}}
    no-override: {path: chart}
    no-umbrella: {path: umbrella, helm: {valueFiles: [pinned.yaml]}}
    no-other-branch: {path: chart, targetRevision: stable}
    no-other-repository: {path: chart, repoURL: "https://git.example.com/shop/other.git"}
    no-other-chart: {path: other}
    no-directory: {path: ., type: Directory, directory: {recurse: true}}

- name: a value file that is shared, below one that is not
  files: *chart
  source: {path: chart, helm: {valueFiles: [bare.yaml, dev.yaml]}}
  git: {target: HelmValues, path: bare.yaml}
  target: *tag
  ownFile: chart/dev.yaml
  others:
    yes-over-its-pin: {path: chart, helm: {valueFiles: [pinned.yaml, bare.yaml]}}
    yes-by-glob: {path: chart, helm: {valueFiles: ["ba*.yaml"]}}
    no-other-files: {path: chart, helm: {valueFiles: [broken.yaml]}}

- name: a stronger file that cannot be read
  files: *chart
  source: {path: chart, type: Helm}
  git: {target: HelmValues}
  target: *tag
  others: {prod: {path: chart, helm: {valueFiles: [broken.yaml]}}}
  error: "Application argocd/prod too, so it waits; mend this: /chart/broken.yaml"

- name: its own override file
  files: *chart
  source: {path: chart, type: Helm}
  git: {}
  target: *tag
  others: {no-same-folder: {path: chart}}

- name: the override file of the whole folder
  files: *chart
  source: {path: chart, type: Helm}
  git: {path: .argocd-source.yaml}
  target: *tag
  ownFile: chart/.argocd-source-dev.yaml
  others: {yes-same-folder: {path: chart}, no-override: {path: chart}, no-umbrella: {path: umbrella}}

- name: a base
  files: &overlays
    base/kustomization.yaml: "{resources: [web.yaml], images: [{name: example.com/web, newTag: 1.0.0}]}"
    base/web.yaml: "{kind: Pod, spec: {containers: [{image: 'example.com/web:0.1.0'}]}}"
    bare/kustomization.yaml: "resources: [../base]"
    deep/kustomization.yaml: "bases: [../bare]"
    pinned/kustomization.yaml: "{resources: [../base], images: [{name: example.com/web, newTag: 0.9.0}]}"
    both/kustomization.yaml: "resources: [../pinned, ../bare]"
    renamed/kustomization.yaml: "{resources: [../base], images: [{name: example.com/web, newName: mirror/web}]}"
    versions/kustomization.yaml: "{kind: Component, images: [{name: example.com/web, newTag: 0.9.0}]}"
    with-versions/kustomization.yaml: "{resources: [../base], components: [../versions]}"
    with-versions-too/kustomization.yaml: "{resources: [../bare], components: [../versions]}"
    db/kustomization.yaml: "{resources: [db.yaml], components: [../versions]}"
    db/db.yaml: "{kind: Pod, spec: {containers: [{image: 'example.com/db:1'}]}}"
    patched/kustomization.yaml: "{resources: [../base], patches: [{path: version.yaml}]}"
    patched/version.yaml: "{kind: Pod, spec: {containers: [{image: 'example.com/web:0.9.0'}]}}"
    half-patched/kustomization.yaml: "{resources: [../base, job.yaml], patchesStrategicMerge: [../patched/version.yaml]}"
    half-patched/job.yaml: "{kind: Job, spec: {containers: [{image: 'example.com/web:0.1.0'}]}}"
    circle/kustomization.yaml: "resources: [.]"
    broken/kustomization.yaml: "resources: [../base"
    broken-elsewhere/kustomization.yaml: "resources: [../db"
  source: {path: base, type: Kustomize}
  git: {target: Kustomization}
  ownFile: base/.argocd-source-dev.yaml
  others:
    yes-bare: {path: bare}
    yes-deep: {path: deep}
    yes-both: {path: both}
    yes-renamed: {path: renamed}
    yes-half-patched: {path: half-patched}
    no-patched: {path: patched}
    no-pinned: {path: pinned}
    no-component: {path: with-versions}
    no-setting: {path: bare, kustomize: {images: ["example.com/web:0.9.0"]}}
    no-circle: {path: circle}
    no-missing: {path: nowhere}
    no-broken-elsewhere: {path: broken-elsewhere}

- name: overlays that each set their own tag
  files: *overlays
  source: {path: pinned, type: Kustomize}
  git: {target: Kustomization}
  others: {no-base: {path: base}, no-bare: {path: bare}, no-broken: {path: broken}}

- name: a component with the images of many
  files: *overlays
  source: {path: with-versions, type: Kustomize}
  git: {target: Kustomization, path: /versions}
  ownFile: with-versions/.argocd-source-dev.yaml
  others: {yes-has-the-image: {path: with-versions-too}, no-other-image: {path: db}}

- name: an overlay that cannot be read
  files: *overlays
  source: {path: base, type: Kustomize}
  git: {target: Kustomization}
  others: {prod: {path: broken}}
  error: "mend this: /broken/kustomization.yaml"

- name: a plain manifest
  files: *overlays
  source: {path: base, type: Directory, directory: {include: web.yaml}}
  git: {target: Manifest}
  others:
    yes-recursing: {path: ., type: Directory, directory: {recurse: true}}
    no-excluding: {path: base, type: Directory, directory: {exclude: web.yaml}}
    no-flat: {path: ., type: Directory}
    no-images-entry: {path: bare}
