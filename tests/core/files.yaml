# Each case writes example.com/api:1.1.0 for the Application shop, whose source is the folder app.
# `after` has the files that change, and `refused` the parts of the reason and message.

override, a new file:
  type: Helm
  image: &tag {target: {helm: {tag: image.tag}}}
  files: {app/values.yaml: "image: {tag: 0.9.0}\n"}
  from: 0.9.0
  after: &new-override
    app/.argocd-source-shop.yaml: |
      helm:
        parameters:
          - name: image.tag
            value: 1.1.0
            forceString: true
override, outside Argo CD's namespace:
  {type: Kustomize, namespace: team, after: {app/.argocd-source-team_shop.yaml: "kustomize:\n  images:\n    - example.com/api:1.1.0\n"}}
override, as argocd-image-updater left it:
  type: Helm
  image: *tag
  version: "7654321"
  files: {app/.argocd-source-shop.yaml: "helm:\n  parameters:\n  - name: image.tag\n    value: 1.0.0\n    forcestring: true\n"}
  after: {app/.argocd-source-shop.yaml: "helm:\n  parameters:\n  - name: image.tag\n    value: \"7654321\"\n    forcestring: true\n"}
override, a number needs forceString:
  type: Helm
  image: *tag
  version: "7654321"
  files: {app/.argocd-source-shop.yaml: "helm:\n  parameters:\n  - {name: image.tag, value: a}\n"}
  after: {app/.argocd-source-shop.yaml: "helm:\n  parameters:\n  - {name: image.tag, value: \"7654321\", forceString: true}\n"}
override, other parameters are not hidden:
  type: Helm
  image: *tag
  source: &color {helm: {parameters: [{name: color, value: blue}]}}
  after: {app/.argocd-source-shop.yaml: "helm:\n  valuesObject:\n    image:\n      tag: 1.1.0\n"}
override, nor those of the shared file:
  type: Helm
  image: *tag
  files: {app/.argocd-source.yaml: "helm: {parameters: [{name: color, value: blue}]}\n"}
  after: {app/.argocd-source-shop.yaml: "helm:\n  valuesObject:\n    image:\n      tag: 1.1.0\n"}
override, a values string is not turned off:
  {type: Helm, image: *tag, source: {helm: {values: "a: b"}}, after: *new-override}
override, no form hides nothing:
  type: Helm
  image: *tag
  source: {helm: {values: "a: b", parameters: [{name: color, value: blue}]}}
  refused: [TouchesOtherFields, color, copyEntries]
override, a parameter would outrank valuesObject:
  type: Helm
  image: *tag
  source: &both {helm: {parameters: [{name: color, value: blue}, {name: image.tag, value: 1.0.0}]}}
  refused: [TouchesOtherFields, color]
override, copyEntries:
  type: Helm
  image: *tag
  source: *both
  git: {copyEntries: true}
  after:
    app/.argocd-source-shop.yaml: |
      helm:
        parameters:
          - name: color
            value: blue
            forceString: false
          - name: image.tag
            value: 1.1.0
            forceString: true
override, the policy's other image keeps its entry:
  type: Kustomize
  sibling: {alias: web, repository: example.com/web}
  source: {kustomize: {images: ["example.com/web:2.0.0", "api=example.com/api:1.0.0"]}}
  from: 1.0.0
  after: {app/.argocd-source-shop.yaml: "kustomize:\n  images:\n    - example.com/web:2.0.0\n    - api=example.com/api:1.1.0\n"}
override, a foreign image is not frozen:
  {type: Kustomize, source: {kustomize: {images: ["redis:7"]}}, refused: [TouchesOtherFields, redis, Kustomization]}
override, the shared file by name:
  type: Kustomize
  git: {path: .argocd-source.yaml}
  files: {app/.argocd-source.yaml: "kustomize:\n  images: ['redis:7', 'example.com/api:1.0.0']\n"}
  after: {app/.argocd-source.yaml: "kustomize:\n  images: ['redis:7', 'example.com/api:1.1.0']\n"}
override, a plugin:
  type: Plugin
  image: {target: {plugin: {tag: TAG}}}
  after: {app/.argocd-source-shop.yaml: "plugin:\n  env:\n    - name: TAG\n      value: 1.1.0\n"}
override, the old version of an image with no Pods:
  type: Kustomize
  pods: ""
  files: {app/kustomization.yaml: "resources: [../base]\n", base/kustomization.yaml: "resources: [a.yaml]\n", base/a.yaml: "image: example.com/api:f00dfee\n"}
  from: f00dfee
  after: {app/.argocd-source-shop.yaml: "kustomize:\n  images:\n    - \"example.com/api=*:1.1.0\"\n"}
override, case 24, a list that only the chart has:
  {type: Helm, image: &sidecar {target: {helm: {image: "worker.sidecars[0].image"}}}, refused: [TouchesOtherFields, whole list]}
override, another path:
  {type: Helm, image: *tag, git: {path: values.yaml}, refused: [TargetUnknown, writeBack.git.target]}
override, a packaged chart:
  {type: Helm, image: *tag, source: {chart: api, path: null}, refused: [TargetUnknown, HelmValues, ApplicationManifest]}
override, a directory:
  {type: Directory, refused: [TargetUnknown, Manifest]}

values, case 29, other images stay:
  type: Helm
  image: *tag
  git: &values {target: HelmValues}
  files: {app/values.yaml: "image:\n  tag: 1.0.0\njob:\n  tag: 2.0.0\n"}
  after: {app/values.yaml: "image:\n  tag: 1.1.0\njob:\n  tag: 2.0.0\n"}
values, case 24:
  type: Helm
  image: *sidecar
  git: *values
  files: {app/values.yaml: "worker:\n  sidecars:\n  - {image: example.com/api:1.0.0, a: b}\n  - image: redis:7\n"}
  after: {app/values.yaml: "worker:\n  sidecars:\n  - {image: example.com/api:1.1.0, a: b}\n  - image: redis:7\n"}
values, an item that is not there:
  {type: Helm, image: *sidecar, git: *values, files: {app/values.yaml: "a: 1\nworker:\n  b: 1\n"}, refused: [TouchesOtherFields, "/app/values.yaml, line 3"]}
values, case 25:
  type: Helm
  image: {target: {helm: {tag: 'podLabels.example\.org/release'}}}
  git: *values
  files: {app/values.yaml: "podLabels:\n  example.org/release: \"1.0.0\"\n"}
  after: {app/values.yaml: "podLabels:\n  example.org/release: \"1.1.0\"\n"}
values, case 26:
  type: Helm
  image: {target: {helm: {tag: tag, repository: repository}}}
  git: *values
  files: {app/values.yaml: "registry: example.com\nrepository: api\ntag: 1.0.0\n"}
  after: {app/values.yaml: "registry: example.com\nrepository: api\ntag: 1.1.0\n"}
values, case 27:
  {type: Helm, image: *tag, git: *values, version: main@sha256:BBB, files: {app/values.yaml: "image:\n  tag: main\n"}, after: {app/values.yaml: "image:\n  tag: main@sha256:BBB\n"}}
values, a digest key:
  type: Helm
  image: {target: {helm: {tag: tag, digest: digest}}}
  git: *values
  version: 1.1.0@sha256:BBB
  files: {app/values.yaml: "tag: 1.0.0\ndigest: ''\n"}
  after: {app/values.yaml: "tag: 1.1.0\ndigest: 'sha256:BBB'\n"}
values, case 33:
  type: Helm
  image: *tag
  git: *values
  files: {app/values.yaml: "image: {pull: Always}\n---\nimage:\n  tag: 1.0.0\n---\nb: 1\n"}
  after: {app/values.yaml: "image: {pull: Always}\n---\nimage:\n  tag: 1.1.0\n---\nb: 1\n"}
values, the Application's one file, which does not exist yet:
  type: Helm
  image: *tag
  git: *values
  source: {helm: {valueFiles: [../env/prod.yaml]}}
  files: {app/values.yaml: "image: {tag: 0.9.0}\n"}
  from: 0.9.0
  after: {env/prod.yaml: "image:\n  tag: 1.1.0\n"}
values, only the last file can have an effect:
  type: Helm
  image: *tag
  git: *values
  source: &two-files {helm: {valueFiles: [a.yaml, "env/*.yaml"]}}
  files: &in-both {app/a.yaml: "image: {tag: 0.9.0}\n", app/env/b.yaml: "image: {tag: 1.0.0}\n"}
  after: {app/env/b.yaml: "image: {tag: 1.1.0}\n"}
values, several files:
  {type: Helm, image: *tag, git: *values, source: *two-files, files: {app/a.yaml: "image: {tag: 1.0.0}\n", app/env/b.yaml: "c: d\n"}, refused: [TargetAmbiguous, "/app/a.yaml, /app/env/b.yaml"]}
values, a later file wins:
  {type: Helm, image: *tag, git: {target: HelmValues, path: a.yaml}, source: *two-files, files: *in-both, refused: [Shadowed, /app/env/b.yaml]}
values, an override file wins:
  {type: Helm, image: *tag, git: *values, files: *new-override, refused: [Shadowed, parameter]}
values, a file that nothing reads:
  {type: Helm, image: *tag, git: {target: HelmValues, path: /env/prod.yaml}, refused: [NoEffect, helm.valueFiles]}
values, a $values source:
  type: [Helm, ""]
  image: *tag
  git: *values
  sources: &lent [{repoURL: charts.example.com, chart: api, path: null, helm: {valueFiles: [$values/env/prod.yaml]}}, {ref: values, path: null}]
  files: &prod {env/prod.yaml: "image: {tag: 1.0.0}\n"}
  after: &prod-after {env/prod.yaml: "image: {tag: 1.1.0}\n"}
values, a $values source and a path:
  {type: [Helm, ""], image: *tag, git: {target: HelmValues, path: env/prod.yaml}, sources: *lent, files: *prod, after: *prod-after}
values, the image's own file:
  type: [Helm, ""]
  image: {target: {helm: {tag: image.tag}, file: $values/env/prod.yaml}}
  git: {target: HelmValues, path: other.yaml}
  sources: *lent
  files: *prod
  after: *prod-after
values, through a link:
  {type: Helm, image: *tag, git: *values, files: {app/values.yaml: -> ../env/prod.yaml, env/prod.yaml: "image: {tag: 1.0.0}\n"}, after: *prod-after}
values, a link out of the repository:
  {type: Helm, image: *tag, git: *values, files: {app/values.yaml: -> ../../etc/a}, refused: [InvalidSpec, out of the repository]}
values, an absolute link:
  {type: Helm, image: *tag, git: *values, files: {app/values.yaml: -> /etc/a}, refused: [InvalidSpec, out of the repository]}
values, a circle of links:
  {type: Helm, image: *tag, git: *values, files: {app/values.yaml: -> values.yaml}, refused: [InvalidSpec, circle]}
values, a path out of the repository:
  {type: Helm, image: *tag, git: {target: HelmValues, path: ../../a.yaml}, refused: [InvalidSpec, out of the repository]}
values, a path into .git:
  {type: Helm, image: *tag, git: {target: HelmValues, path: /.GIT/config}, refused: [InvalidSpec]}
values, an anchor:
  {type: Helm, image: *tag, git: *values, files: {app/values.yaml: "image:\n  tag: &t 1.0.0\njob: *t\n"}, refused: [TouchesOtherFields, "/app/values.yaml, line 2"]}
values, a broken file:
  {type: Helm, image: *tag, git: *values, files: {app/values.yaml: "a: 1\n b: 2\n"}, refused: [WriteRefused, "/app/values.yaml, line 2"]}
values, sealed by SOPS:
  {type: Helm, image: *tag, git: *values, files: {app/values.yaml: "a: 1\nsops: {mac: x}\n"}, refused: [WriteRefused, SOPS]}
values, a tenant and a file that its Application does not read:
  {type: Helm, image: *tag, namespace: team, git: {target: HelmValues, path: /other/values.yaml}, refused: [CredentialsInvalid, does not read]}
values, a tenant with its own Secret:
  {type: Helm, image: *tag, namespace: team, git: {target: HelmValues, path: extra.yaml, secretRef: {name: a}}, after: {app/extra.yaml: "image:\n  tag: 1.1.0\n"}}
a tenant and another branch:
  {type: Helm, image: *tag, namespace: team, git: {pushBranch: prod}, refused: [CredentialsInvalid, only the branch]}
Argo CD's login and another repository:
  {type: Helm, image: *tag, git: {repoURL: "https://git.example.com/other.git"}, refused: [CredentialsInvalid, secretRef]}
a local repository:
  {type: Helm, image: *tag, source: {repoURL: "file:///srv/shop.git"}, refused: [InvalidSpec, "https://"]}
a bad branch:
  {type: Helm, image: *tag, git: {pushBranch: "a:refs/heads/main"}, refused: [InvalidSpec, pushBranch]}
a bad template:
  {type: Helm, image: *tag, git: {commit: {message: "{{ .AppName }}"}}, refused: [InvalidSpec, commit.message, Jinja]}
an unknown forge:
  {type: Helm, image: *tag, git: {pullRequest: {}}, refused: [InvalidSpec, pullRequest.provider]}

kustomization, case 31:
  type: Kustomize
  git: &kustomization {target: Kustomization}
  files: {app/kustomization.yml: "images:\n- name: web\n  newName: example.com/api\n  newTag: 1.0.0 # ci\n"}
  from: 1.0.0
  after: {app/kustomization.yml: "images:\n- name: web\n  newName: example.com/api\n  newTag: 1.1.0 # ci\n"}
kustomization, a mirror is kept:
  type: Kustomize
  git: *kustomization
  files: {app/kustomization.yaml: "images:\n- name: example.com/api\n  newName: mirror.example.com/api\n"}
  after: {app/kustomization.yaml: "images:\n- name: example.com/api\n  newName: mirror.example.com/api\n  newTag: 1.1.0\n"}
kustomization, a new entry with a digest:
  type: Kustomize
  git: *kustomization
  version: prod@sha256:BBB
  files: {app/kustomization.yaml: "resources:\n  - a.yaml\n"}
  after: {app/kustomization.yaml: "resources:\n  - a.yaml\nimages:\n  - name: example.com/api\n    newTag: prod\n    digest: sha256:BBB\n"}
kustomization, an old digest goes:
  type: Kustomize
  git: *kustomization
  files: {app/kustomization.yaml: "images:\n- name: example.com/api\n  digest: sha256:AAA\n  newTag: 1.0.0\n"}
  after: {app/kustomization.yaml: "images:\n- name: example.com/api\n  newTag: 1.1.0\n"}
kustomization, a placeholder name:
  type: Kustomize
  image: {target: {kustomize: {name: app}}}
  git: {target: Kustomization, path: ../base}
  files: {app/x: "", base/kustomization.yaml: "images: []\n"}
  after: {base/kustomization.yaml: "images:\n  - name: app\n    newName: example.com/api\n    newTag: 1.1.0\n"}
kustomization, case 30:
  type: [Kustomize, Kustomize]
  git: *kustomization
  sources: &two [{path: apps/first}, {path: apps/second}]
  files:
    apps/first/kustomization.yaml: "resources: [a.yaml]\n"
    apps/first/a.yaml: "image: example.com/api-docs:1.0.0\n"
    apps/second/kustomization.yaml: "resources: [a.yaml]\n"
    apps/second/a.yaml: "image: example.com/api\n"
  after: {apps/second/kustomization.yaml: "resources: [a.yaml]\nimages:\n  - name: example.com/api\n    newTag: 1.1.0\n"}
kustomization, both sources have the image:
  type: [Kustomize, Kustomize]
  git: *kustomization
  sources: *two
  files: {apps/first/kustomization.yaml: &entry "images: [{name: example.com/api}]\n", apps/second/kustomization.yaml: *entry}
  refused: [TargetAmbiguous, target.source]
kustomization, the Application's entry wins:
  {type: Kustomize, git: *kustomization, source: {kustomize: {images: ["example.com/api:1.0.0"]}}, files: {app/kustomization.yaml: *entry}, refused: [Shadowed]}
kustomization, back to a bare digest:
  type: Kustomize
  git: *kustomization
  version: sha256:AAA
  files: {app/kustomization.yaml: "images:\n- name: example.com/api\n  newTag: 1.1.0@sha256:BBB\n"}
  after: {app/kustomization.yaml: "images:\n- name: example.com/api\n  digest: sha256:AAA\n"}
kustomization, there is none:
  {type: Kustomize, git: *kustomization, refused: [TargetUnknown, /app]}

manifest, every field of the repository and no other:
  type: Directory
  git: &manifest {target: Manifest}
  files:
    app/all.yaml: |
      # image: example.com/api:1.0.0
      initContainers: [{image: "example.com/api:1.0.0"}]
      containers:
        - image: example.com/api:1.0.0
        - image: example.com/api-docs:1.0.0
      note: example.com/api:1.0.0
      ---
      kind: RunService
      spec: {a/b: {image: example.com/api:0.9.0}}
    app/below/unread.yaml: "image: example.com/api:1.0.0\n"
  from: 0.9.0
  after:
    app/all.yaml: |
      # image: example.com/api:1.0.0
      initContainers: [{image: "example.com/api:1.1.0"}]
      containers:
        - image: example.com/api:1.1.0
        - image: example.com/api-docs:1.0.0
      note: example.com/api:1.0.0
      ---
      kind: RunService
      spec: {a/b: {image: example.com/api:1.1.0}}
manifest, case 87, each field that a render counts:
  type: Directory
  git: *manifest
  files:
    app/a.yaml: |
      metadata: {annotations: {image: "example.com/api:1.0.0"}}
      imageName: example.com/api:1.0.0
      proxyImage: example.com/api:1.0.0
      args: [example.com/api:1.0.0]
      a: {image: {registry: example.com, repository: api, tag: 1.0.0, digest: "sha256:AAA"}}
      b: {image: example.com/api, version: 1.0.0}
      c: {image: {repository: example.com/web, tag: 1.0.0}}
  after:
    app/a.yaml: |
      metadata: {annotations: {image: "example.com/api:1.0.0"}}
      imageName: example.com/api:1.1.0
      proxyImage: example.com/api:1.1.0
      args: [example.com/api:1.0.0]
      a: {image: {registry: example.com, repository: api, tag: 1.1.0, digest: ""}}
      b: {image: example.com/api, version: 1.1.0}
      c: {image: {repository: example.com/web, tag: 1.0.0}}
manifest, case 87, a digest goes into its own field if there is one:
  type: Directory
  git: *manifest
  version: 1.1.0@sha256:BBB
  files: {app/a.yaml: "- image: {repository: example.com/api, tag: 1.0.0, digest: ''}\n- image: {repository: example.com/api, tag: '1.0'}\n"}
  after: {app/a.yaml: "- image: {repository: example.com/api, tag: 1.1.0, digest: 'sha256:BBB'}\n- image: {repository: example.com/api, tag: '1.1.0@sha256:BBB'}\n"}
manifest, the spelling and another major version stay:
  type: Directory
  image: {repository: nginx, select: {range: 1.x}}
  git: *manifest
  files: {app/a.json: "[{\"image\": \"docker.io/library/nginx:1.0.0\"},\n {\"image\": \"nginx:2.0.0\"}]\n"}
  after: {app/a.json: "[{\"image\": \"docker.io/library/nginx:1.1.0\"},\n {\"image\": \"nginx:2.0.0\"}]\n"}
manifest, back to an older version, and a field that is ahead stays:
  type: Directory
  git: *manifest
  version: 1.0.0
  files: {app/a.yaml: "- image: example.com/api:1.1.0\n- image: example.com/api:1.5.0\n- image: example.com/api:1.1.0\n"}
  after: {app/a.yaml: "- image: example.com/api:1.0.0\n- image: example.com/api:1.5.0\n- image: example.com/api:1.0.0\n"}
manifest, back from two spellings of one version:
  type: Directory
  git: *manifest
  version: 1.0.0
  from: 1.1.0
  files: {app/a.yaml: "- image: example.com/api:1.1.0@sha256:AAA\n- image: example.com/api:1.1.0\n"}
  after: {app/a.yaml: "- image: example.com/api:1.0.0\n- image: example.com/api:1.0.0\n"}
manifest, back to a version outside the range:
  type: Directory
  image: {select: {range: 1.x}}
  git: *manifest
  version: 0.9.0
  files: {app/a.yaml: "- image: example.com/api:1.1.0\n- image: example.com/api:2.0.0\n"}
  after: {app/a.yaml: "- image: example.com/api:0.9.0\n- image: example.com/api:2.0.0\n"}
manifest, back to a version that could not be told from another field's:
  type: Directory
  image: {select: {range: 1.x}}
  git: *manifest
  version: 0.9.0
  files: {app/a.yaml: "- image: example.com/api:1.1.0\n- image: example.com/api:0.5.0\n"}
  refused: [WriteRefused, make select admit that version]
manifest, case 28:
  type: Directory
  image: {select: {strategy: Digest, tag: small}}
  sibling: {alias: full, repository: example.com/api, select: {strategy: Digest, tag: full}}
  git: *manifest
  version: small@sha256:AAA
  files: {app/a.yaml: "- image: example.com/api:full\n- image: example.com/api:small\n"}
  after: {app/a.yaml: "- image: example.com/api:full\n- image: example.com/api:small@sha256:AAA\n"}
manifest, several files:
  type: Directory
  git: *manifest
  source: &recurse {directory: {recurse: true, exclude: "{old/*,x.yaml}"}}
  files: &several {app/a.yaml: &old "image: example.com/api:1.0.0\n", app/jobs/b.yml: *old, app/old/c.yaml: *old}
  refused: [TargetAmbiguous, "/app/a.yaml, /app/jobs/b.yml"]
manifest, a folder:
  {type: Directory, git: {target: Manifest, path: .}, source: *recurse, files: *several, after: {app/a.yaml: &new "image: example.com/api:1.1.0\n", app/jobs/b.yml: *new}}
manifest, beside a file that is no YAML:
  {type: Directory, git: *manifest, files: {app/a.yaml: *old, app/notes.yaml: "api: a: b\n"}, after: {app/a.yaml: *new}}
manifest, in a file that is no YAML:
  {type: Directory, git: *manifest, files: {app/a.yaml: "a: 1\n image: example.com/api\n"}, refused: [WriteRefused, "/app/a.yaml, line 2"]}
manifest, no such image:
  {type: Directory, git: *manifest, files: {app/a.yaml: "image: redis\n"}, refused: [TargetUnknown, example.com/api]}

child, inline values beside a sibling:
  type: Helm
  image: *tag
  git: &child {target: ApplicationManifest}
  source: &chart {repoURL: charts.example.com, chart: api, path: null}
  files:
    apps/all.yaml: |
      {apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop-b}, spec: {source: {chart: api, helm: {values: "image: {tag: 1.0.0}"}}}}
      ---
      apiVersion: argoproj.io/v1alpha1
      kind: Application
      metadata: {name: shop}
      spec:
        source:
          chart: api
          helm:
            values: |
              job:
                tag: 1.0.0
              image:
                tag: 1.0.0
  from: 1.0.0
  after:
    apps/all.yaml: |
      {apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop-b}, spec: {source: {chart: api, helm: {values: "image: {tag: 1.0.0}"}}}}
      ---
      apiVersion: argoproj.io/v1alpha1
      kind: Application
      metadata: {name: shop}
      spec:
        source:
          chart: api
          helm:
            values: |
              job:
                tag: 1.0.0
              image:
                tag: 1.1.0
child, valuesObject:
  type: Helm
  image: *tag
  git: *child
  source: *chart
  files: {apps/a/b.yaml: "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop},\n spec: {source: {chart: api, helm: {valuesObject: {image: {tag: 1.0.0}}}}}}"}
  after: {apps/a/b.yaml: "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop},\n spec: {source: {chart: api, helm: {valuesObject: {image: {tag: 1.1.0}}}}}}"}
child, a new parameter in one of its sources:
  type: ["", Helm]
  image: *tag
  git: *child
  sources: [{ref: values, path: null}, *chart]
  files: {apps/a.yaml: "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: shop\nspec:\n  sources:\n  - ref: values\n  - chart: api\n"}
  after: {apps/a.yaml: "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: shop\nspec:\n  sources:\n  - ref: values\n  - chart: api\n    helm:\n      parameters:\n      - name: image.tag\n        value: 1.1.0\n        forceString: true\n"}
child, Kustomize images:
  type: Kustomize
  git: *child
  files: {apps/a.yaml: "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop},\n spec: {source: {path: app, kustomize: {images: ['redis:7', 'web=example.com/api:1.0.0']}}}}"}
  after: {apps/a.yaml: "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop},\n spec: {source: {path: app, kustomize: {images: ['redis:7', 'web=example.com/api:1.1.0']}}}}"}
child, a namesake in another namespace:
  type: Kustomize
  git: *child
  files: {apps/a.yaml: "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop, namespace: team}, spec: {source: {path: app}}}"}
  refused: [TargetUnknown, no plain manifest]
child, a template:
  {type: Kustomize, git: *child, files: {apps/templates/a.yaml: "name: shop\n{{- if .Values.a }}\nb: c\n"}, refused: [WriteRefused, "/apps/templates/a.yaml, line"]}
child, with no parent:
  {type: Kustomize, git: *child, orphan: true, refused: [TargetUnknown, no Application deploys]}

kustomization, null in an override file does not remove the Application's entry:
  type: Kustomize
  git: {target: Kustomization}
  source: {kustomize: {images: ["example.com/api:1.0.0"]}}
  files: {app/kustomization.yaml: "resources: []\n", app/.argocd-source.yaml: "kustomize: {images: null}\n"}
  refused: [Shadowed, "example.com/api:1.0.0"]
override, a folder with the shared file's name is passed over:
  type: Helm
  image: *tag
  files: {app/.argocd-source.yaml/a: ""}
  after: *new-override
override, a folder with the own file's name is not replaced:
  {type: Helm, image: *tag, files: {app/.argocd-source-shop.yaml/a: ""}, refused: [TargetUnknown, is no file]}
override, the shared file makes it another type of source:
  {type: Kustomize, files: {app/.argocd-source.yaml: "helm: {}\n"}, refused: [TargetUnknown, is a Helm source]}
