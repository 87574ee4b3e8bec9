# `annotations` go, with their prefix, on the Application shop, which runs a.io/api:1.0.0 from a chart; `app` is
# merged into it. `updater` is the spec of an ImageUpdater, and `more` are other objects.
# `makes` has each policy's and set's spec by name, without `applicationRef` and the strategy Semver. `says` has
# parts of the report, or is empty if it has nothing about the Application. `values` are the chart's.

- name: explicit keys, a range and filters
  annotations:
    image-list: " api = a.io/api:>=1.2 <2 ,\n"
    api.helm.image-name: api.repository
    api.helm.image-tag: api.tag
    api.allow-tags: regexp:^v?[0-9.]+$
    api.ignore-tags: 1.3.*, 1.4.?
  makes:
    shop:
      images:
        - alias: api
          repository: a.io/api
          select: {range: ">=1.2 <2", include: "^v?[0-9.]+$", exclude: ["1.3.*", "1.4.?"]}
          target: {helm: {repository: api.repository, tag: api.tag}}
  says: []

- name: an alias's value replaces the Application's, and old names count
  annotations:
    image-list: a=a.io/api:1.x, b/c=a.io/api, d=a.io/api:prod, e=a.io/api
    update-strategy: LATEST
    ignore-tags: dev-*
    allow-tags: regexp:^main
    a.platforms: linux/arm64, linux/amd64, arm
    a.helm.image-spec: a
    b_c.update-strategy: name
    b_c.tag-match: any
    b_c.ignore-tags: ""
    b_c.helm.image-spec: b
    b_c.helm.image-tag: unused
    d.update-strategy: digest
    d.helm.image-tag: d
    e.update-strategy: calver
    e.platforms: linux/arm64
    e.allow-tags: regexp:^(?P<key>1).*
    e.helm.image-name: e
  makes:
    shop:
      images:
        - {alias: a, repository: a.io/api, target: {helm: {image: a}}, select: {strategy: NewestBuild, include: ^main, exclude: [dev-*], platforms: [linux/arm64, linux/amd64]}}
        - {alias: b_c, repository: a.io/api, target: {helm: {image: b}}, select: {strategy: Alphabetical, include: .*}}
        - {alias: d, repository: a.io/api, target: {helm: {tag: d}}, select: {strategy: Digest, tag: prod}}
        - {alias: e, repository: a.io/api, target: {helm: {repository: e, tag: image.tag}}, select: {include: "^(?P<key_>1).*", exclude: [dev-*]}}
  says:
    - "Dropped a: the constraint 1.x"
    - "Differs a: a tag needs all of its platforms"
    - 'Broken a: the platform "arm"'
    - 'Differs b_c: its alias was "b/c"'
    - "Differs b_c: Alphabetical needs include"
    - "Dropped b_c: its keys for the name and the tag"
    - "Dropped d: allow-tags and ignore-tags"
    - 'Broken e: there is no strategy "calver"'
    - "Dropped e: platforms"
    - "Differs e: it names no key for the tag"

- name: no aliases on one key
  annotations: {image-list: "a.io/api:1.x, b.io:5000/team/api:~1.2, nginx:>=1.0"}
  makes:
    shop:
      images:
        - {alias: api, repository: a.io/api, select: {range: 1.x}}
        - {alias: api-2, repository: "b.io:5000/team/api", select: {range: ~1.2}}
        - {alias: nginx, repository: nginx, select: {range: ">=1.0"}}
  says:
    - "Broken api, api-2, nginx share the key image.tag"
    - "Broken the entry nginx:>=1.0 has no alias"
    - "Broken api-2: no Pod runs it"
    - "Differs api: a.io/api had no alias"

- name: two aliases on one named key
  annotations: {image-list: "a=a.io/api, b=a.io/api", a.helm.image-tag: tag, b.helm.image-tag: tag}
  says: ["Broken a, b share the key tag", TargetShared]

- name: what chose no tag is not made to move
  annotations:
    image-list: a=a.io/api, b=a.io/api, c=a.io/api:latest, d=a.io/api:>=1,<2, e=localhost:5000/e:~1
    a.allow-tags: ^v1
    b.update-strategy: digest
    c.helm.image-tag: c
    d.helm.image-tag: d,x
    e.helm.image-tag: e
    e.force-update: "true"
    f.helm.image-tag: f
    d.helm.tag: d
  makes:
    shop:
      images:
        - {alias: c, repository: a.io/api, select: {range: latest}, target: {helm: {tag: c}}}
        - {alias: d, repository: a.io/api, select: {range: ">=1"}, target: {helm: {tag: "d,x"}}}
        - {alias: e, repository: "localhost:5000/e", select: {range: ~1}, target: {helm: {tag: e}}}
  says:
    - 'Broken a: allow-tags "^v1" does not start with regexp:'
    - "Broken b: the strategy digest needs one tag"
    - 'Broken c: select.range "latest" cannot be read'
    - 'Broken d: target.helm key "d,x"'
    - "Broken <2: "
    - "Broken e: with this constraint"
    - "Differs e: force-update is not needed"
    - "Dropped the annotation f.helm.image-tag"
    - "Dropped the annotation d.helm.tag"

- name: tags that Semver would move away from
  annotations: {image-list: "a=a.io/a, b=a.io/b, c=a.io/c, d=a.io/d, e=nginx", c.allow-tags: "regexp:-slim$", d.allow-tags: "regexp:^[0-9a-f.]+$"}
  app: {status: {sourceType: Kustomize, summary: {images: ["a.io/a:20240115", "a.io/b:1.2.3-alpine", "a.io/c:1.0.0", "a.io/d:1.0.0", "docker.io/nginx:1.0"]}}}
  makes:
    shop:
      images:
        - {alias: a, repository: a.io/a, select: {strategy: Natural, include: "^v?[0-9]+$"}}
        - {alias: b, repository: a.io/b, select: {range: ">=0.0.0-0"}}
        - {alias: c, repository: a.io/c, select: {range: ">=0.0.0-0", include: -slim$}}
        - {alias: d, repository: a.io/d, select: {include: "^[0-9a-f.]+$"}}
        - {alias: e, repository: nginx, select: {}}
  says: ["Differs a: Pods run 20240115", "Differs b: its tags have a suffix", "Broken e: Pods run it as docker.io/nginx"]

- name: the source decides which keys count
  annotations: {image-list: api=a.io/api, api.helm.image-tag: tag, api.kustomize.image-name: "api:1", force-update: sure}
  app:
    spec: {source: null, sources: [{repoURL: "https://g.io/r", path: a}, {repoURL: "https://g.io/r", path: b, kustomize: {namePrefix: b}}]}
    status: {sourceTypes: [Kustomize, Kustomize]}
  makes: {shop: {images: [{alias: api, repository: a.io/api, select: {}, target: {kustomize: {name: api}}}]}}
  says: ["the old tool wrote it to source 1", "Broken api has both Helm and Kustomize keys", "Dropped api: its Helm keys", 'Broken force-update is "sure"']

- name: a parent
  annotations: {image-list: api=a.io/api}
  app: {status: {resources: [{group: argoproj.io, kind: Application, namespace: argocd, name: child}]}}
  makes: {}
  says: ["shop: no policy", Broken it is a parent]

- name: a parent that only its child tells of
  annotations: {image-list: api=a.io/api}
  more:
    - {apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: child, annotations: {argocd.argoproj.io/tracking-id: "shop:argoproj.io/Application:argocd/child"}}}
  makes: {}
  says: [Broken it is a parent]

- name: a directory, and an ApplicationSet
  annotations: {image-list: api=a.io/api, git-branch: main}
  app: {metadata: {ownerReferences: [{kind: ApplicationSet, name: all}]}, status: {sourceType: Directory}}
  more:
    - {apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: all}, spec: {template: {metadata: {annotations: {argocd-image-updater.argoproj.io/image-list: x}}}}}
  says: [Broken its source is a plain directory, Broken ApplicationSet all undid each patch, Dropped its settings for git, Dropped the annotations of its template]

- name: an override file, with a branch for each version
  annotations: {image-list: api=a.io/api, write-back-method: "git:repocreds", git-branch: "main:updater{{range .Images}}-{{.Name}}{{end}}"}
  app: {spec: {source: {kustomize: {images: ["other:1"]}}}}
  makes:
    shop:
      images: [{alias: api, repository: a.io/api, select: {}}]
      writeBack: {method: Git, git: {target: OverrideFile, branch: main, pushBranch: updater-shop, copyEntries: true}}
  says: [Differs every update goes to the branch updater-shop]

- name: values in another repository
  annotations:
    image-list: api=a.io/api
    api.helm.image-tag: tag
    write-back-method: git
    write-back-target: helmvalues:/env/prod.yaml
    git-repository: https://bot:marker@g.io/values.git
    git-branch: ":next"
  makes:
    shop:
      images: [{alias: api, repository: a.io/api, select: {}, target: {helm: {tag: tag}}}]
      writeBack: {method: Git, git: {target: HelmValues, path: /env/prod.yaml, repoURL: "https://g.io/values.git", pushBranch: next}}
  says: [Dropped the password in the address, "Differs Argo CD's logins serve only"]

- name: a method that never wrote
  annotations: {image-list: api=a.io/api, api.helm.image-tag: tag, write-back-method: "git:secret:a/b/c"}
  makes: {shop: {dryRun: true, images: [{alias: api, repository: a.io/api, select: {}, target: {helm: {tag: tag}}}]}}
  says: [names no Secret, The policy is a dry run]

- name: Secrets
  annotations:
    image-list: a=a.io/api, b=a.io/api, c=a.io/api, d=a.io/api, e=a.io/api, f=a.io/api, g=a.io/api, h=a.io/api
    h.pull-secret: pullsecret:argocd/docker
    a.pull-secret: a.io=pullsecret:argocd/gone
    b.pull-secret: secret:argocd/pairs#missing
    c.pull-secret: secret:argocd/pairs#token
    d.pull-secret: bot:marker
    e.pull-secret: env:LOGIN
    f.pull-secret: ext:/scripts/login
    g.pull-secret: secret:team/login#pair
    write-back-method: git:secret:git
  lacks: [gone]
  more:
    - {apiVersion: v1, kind: Secret, metadata: {name: pairs}, stringData: {token: marker}}
    - {apiVersion: v1, kind: Secret, metadata: {name: docker}, stringData: {.dockerconfigjson: '{"auths": {"https://api.a.io": {"auth": "marker"}}}'}}
    - {apiVersion: v1, kind: Secret, metadata: {name: git}, data: {password: bWFya2Vy}}
  says:
    - "Broken a: Secret argocd/gone does not exist"
    - "Broken b: Secret argocd/pairs has no key missing"
    - "Broken c: Secret argocd/pairs has no user:password in token"
    - "Broken d: its pull secret is none of"
    - "Dropped e: the login in the old controller's variable LOGIN"
    - "Dropped f: the login that the program /scripts/login printed"
    - "Differs g: Secret team/login must be in namespace argocd"
    - "Differs h: Secret argocd/docker has no entry for a.io"
    - kubectl get secret login --namespace team
    - kubectl patch secret git --namespace argocd --patch '{"stringData":{"url":"https://g.io/shop/deploy.git"}}'

- name: one Secret for several repositories, with a quote in their names
  updater:
    writeBackConfig: {method: "git:secret:argocd/git"}
    applicationRefs:
      - {namePattern: a, images: [{alias: a, imageName: a.io/a}], writeBackConfig: {gitConfig: {repository: "git@g.io:it's/a.git"}}}
      - {namePattern: b, images: [{alias: a, imageName: a.io/a}], writeBackConfig: {gitConfig: {repository: "git@g.io:it's/b.git"}}}
      - {namePattern: c, images: [{alias: a, imageName: a.io/a}], writeBackConfig: {gitConfig: {repository: "https://h.io/c"}}}
  says:
    - --patch '{"stringData":{"url":"ssh://g.io:22/it'\''s"}}'
    - give the policies that write to https://h.io/c another
    - Differs the input has no such Application

- name: inheritance is by field
  updater:
    commonUpdateSettings: {updateStrategy: newest-build, allowTags: "regexp:^a", ignoreTags: [x], platforms: [linux/arm64]}
    writeBackConfig: {method: git, gitConfig: {branch: main, pullRequest: {github: {}, labels: [outer]}}}
    imagesVerification: {cosignKey: {secretName: keys, key: release.pub}}
    applicationRefs:
      - namePattern: shop
        commonUpdateSettings: {ignoreTags: [z], pullSecret: "pullsecret:argocd/regcred", colour: red}
        writeBackConfig: {gitConfig: {writeBackTarget: "kustomization:../base", pullRequest: {gitlab: {}}}}
        images:
          - {alias: a, imageName: a.io/api, commonUpdateSettings: {updateStrategy: semver, allowTags: any}, imagesVerification: {enabled: false}}
          - {alias: b, imageName: a.io/api, manifestTargets: {kustomize: {name: b}}}
  makes:
    shop:
      images:
        - {alias: a, repository: a.io/api, select: {exclude: [z]}, pullSecretRef: {name: regcred}}
        - alias: b
          repository: a.io/api
          select: {strategy: NewestBuild, include: ^a, exclude: [z], platforms: [linux/arm64]}
          pullSecretRef: {name: regcred}
          target: {kustomize: {name: b}}
          verify: {cosign: {secretRef: {name: keys}}}
      writeBack: {method: Git, git: {target: Kustomization, path: ../base, branch: main, pullRequest: {provider: GitLab}}}
  says:
    - "Differs a: updateStrategy is semver, which hides the outer newest-build"
    - "Differs b: updateStrategy is inherited here"
    - Differs method is inherited here
    - "Differs b: a verified version is written as tag@digest"
    - Dropped spec.applicationRefs.0.commonUpdateSettings.colour
    - '"cosign.pub":"{{index .data "release.pub"}}"'
    - removes its finalizer

- name: patterns become sets, in the old order
  updater:
    applicationRefs:
      - {namePattern: "*", images: [{alias: all, imageName: a.io/api}]}
      - {namePattern: "s*", labelSelectors: {matchLabels: {tier: front}}, images: [{alias: front, imageName: a.io/api}]}
      - {namePattern: "[sx]ho?", images: [{alias: sho, imageName: a.io/api, manifestTargets: {plugin: {name: NAME, tag: TAG}}}]}
  app: {metadata: {labels: {tier: front}}}
  makes:
    old: {namePatterns: ["*"], template: {spec: {images: [{alias: all, repository: a.io/api, select: {}}]}}}
    old-2: {namePatterns: [s*], priority: 20, selector: {matchLabels: {tier: front}}, template: {spec: {images: [{alias: front, repository: a.io/api, select: {}}]}}}
    old-3: {namePatterns: ["[sx]ho?"], priority: 10, template: {spec: {images: [{alias: sho, repository: a.io/api, select: {}, target: {plugin: {repository: NAME, tag: TAG}}}]}}}
  says: ["shop: in set old-2"]

- name: a pattern gives an Application no image that it does not run
  updater: {applicationRefs: [{namePattern: "*", images: [{alias: api, imageName: a.io/api}, {alias: web, imageName: a.io/web}]}]}
  makes:
    shop: {images: [{alias: api, repository: a.io/api, select: {}}]}
    old:
      namePatterns: ["*"]
      excludeNamePatterns: [shop]
      template: {spec: {images: [{alias: api, repository: a.io/api, select: {}}, {alias: web, repository: a.io/web, select: {}}]}}
  says: ["Dropped web: no Pod of this Application runs it"]

- name: invalid annotations give way to the next entry, and two resources fight
  annotations: {image-list: annotated=a.io/api, write-back-method: gut}
  updater: {applicationRefs: [{namePattern: shop, useAnnotations: true, images: []}, {namePattern: "sh*", images: [{alias: next, imageName: a.io/api}]}]}
  more:
    - {apiVersion: argocd-image-updater.argoproj.io/v1alpha1, kind: ImageUpdater, metadata: {name: rival}, spec: {applicationRefs: [{namePattern: "*", images: [{alias: rival, imageName: a.io/api}]}]}}
  says:
    - "shop: in set old"
    - "Broken the settings from applicationRefs[0] of ImageUpdater argocd/old are invalid"
    - Broken ImageUpdater argocd/rival selects it too
    - Dropped its annotations
    - "Dropped the images and settings of applicationRefs[0]"

- name: spec.namespace
  updater: {namespace: team, applicationRefs: [{namePattern: web, images: [{alias: web, imageName: a.io/web}]}]}
  says: ["Application team/web: policy web", Differs spec.namespace is team]
  values: {argocdNamespace: team}

- name: a flag wins over a variable, and that over the ConfigMap
  annotations: {image-list: api=a.io/api, api.helm.image-tag: tag}
  more:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {name: argocd-image-updater-config, namespace: updater}
      data:
        interval: 1m
        log.format: text
        log.level: warn
        git.user: From The Map
        git.commit-sign-off: "true"
        git.commit-signing-key: /app/ssh-keys/id_rsa
        git.commit-signing-method: ssh
        watch.namespaces: argocd, team
        webhook.enable: "true"
        argocd.server_addr: marker
        surprise: marker
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: updater, namespace: updater}
      spec:
        template:
          spec:
            containers:
              - image: quay.io/argoprojlabs/argocd-image-updater:v0.18.0
                args: [run, --dry-run, --interval, 1h30s, --argocd-auth-token=marker]
                env:
                  - {name: IMAGE_UPDATER_INTERVAL, value: 5m}
                  - {name: GIT_COMMIT_USER, value: Bot}
                  - {name: HTTPS_PROXY, value: marker}
                  - {name: GHCR_WEBHOOK_SECRET, valueFrom: {secretKeyRef: {name: hooks, key: webhook.ghcr-secret}}}
  makes: {shop: {dryRun: true, interval: 3630s, images: [{alias: api, repository: a.io/api, select: {}, target: {helm: {tag: tag}}}]}}
  values:
    applicationNamespaces: [team]
    log: warn
    logFormat: text
    webhook: {enabled: true, secretName: hooks}
    config: {git: {commit: {author: {name: Bot, email: noreply@argoproj.io}, signOff: true, signing: {secretRef: {name: landfall-signing}}}}}
  says: ["Dropped argocd-server-addr: ", "Dropped argocd-auth-token: ", "Dropped surprise: ", "Dropped HTTPS_PROXY: ", kubectl get secret ssh-git-creds --namespace updater]

- name: version 0 did not see it
  annotations: {image-list: api=a.io/api}
  more:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: updater}
      spec: {template: {spec: {containers: [{image: argocd-image-updater, args: [--match-application-name=s*, --match-application-name=web, --match-application-label, team=a]}]}}}
  makes: {}
  says: ["Dropped all of it, since the old controller's --match-application-label"]

- name: registries.conf
  more:
    - registries:
        - {name: hub, prefix: docker.io, api_url: "https://registry-1.docker.io", credentials: "pullsecret:argocd/hub", defaultns: library, default: true, limit: 5, ping: "yes"}
        - {name: a, prefix: "a.io:5000/team", api_url: "http://a.svc:5000/", credentials: "secret:argocd/a#login", credsexpire: 1h, limit: 7}
        - {name: a2, prefix: "a.io:5000", api_url: "http://b.svc", credentials: "env:LOGIN", tagsortmode: latest-first}
        - {name: ecr, prefix: 1.dkr.ecr.eu-west-1.amazonaws.com, api_url: "https://1.dkr.ecr.eu-west-1.amazonaws.com", credentials: "ext:/ecr.sh"}
        - {name: tls, prefix: t.io, api_url: "https://t.io", insecure: "yes", ca_data: "A\nB", defaultns: x, colour: red, credentials: "ext:/t.sh"}
        - {name: lost, prefix: l.io, api_url: "https://bot:marker@l.io"}
  values:
    config:
      registries:
        - {host: 1.dkr.ecr.eu-west-1.amazonaws.com, credentials: [{ecr: {}}]}
        - {host: "a.io:5000", url: "http://a.svc:5000", requestsPerSecond: 7, credentials: [{prefix: team, secretRef: {name: a}}]}
        - {host: docker.io, requestsPerSecond: 5, credentials: [{secretRef: {name: hub}}]}
        - {host: t.io, caFile: /etc/landfall-ca-1/ca.crt}
    extraVolumes: [{name: landfall-ca-1, configMap: {name: landfall-ca-1}}]
    extraVolumeMounts: [{name: landfall-ca-1, mountPath: /etc/landfall-ca-1, readOnly: true}]
  says:
    - "Dropped registry hub: ping"
    - "Dropped registry a: credsexpire"
    - "Dropped registry a2: its url, since a host has only one"
    - "Dropped registry a2: tagsortmode"
    - "Dropped registry a2: the login in the old controller's variable LOGIN"
    - "Differs registry ecr: the Pod's own identity (ecr)"
    - "Dropped registry tls: insecure"
    - "Dropped registry tls: defaultns x"
    - "Dropped registry tls: the login that the program /t.sh"
    - "Broken registry tls: there is no key colour"
    - "Broken registry lost: its api_url"
    - printf '%s\n' 'A' 'B' | kubectl create configmap landfall-ca-1

- name: a default registry
  more: [{registries: [{name: own, prefix: own.io, api_url: "https://own.io", default: true, limit: 9}]}]
  values: {config: {registries: [{host: docker.io, mirror: own.io}, {host: own.io, requestsPerSecond: 9}]}}
  says: ["Differs registry own: it served the images that name no host"]

- name: a namespace that the old controller did not watch
  annotations: {image-list: api=a.io/api}
  more:
    - apiVersion: apps/v1
      kind: Deployment
      metadata: {name: updater}
      spec: {template: {spec: {volumes: [{configMap: {name: argocd-tls-certs-cm}}], containers: [{image: argocd-image-updater, args: [--watch-namespaces=team]}]}}}
  makes: {}
  says: ["Dropped all of it, since the old controller's --watch-namespaces", Dropped argocd-tls-certs-cm]

- name: Helm keys for a plugin
  annotations: {image-list: api=a.io/library/api, api.helm.image-tag: tag, write-back-method: git}
  app: {status: {sourceType: Plugin}}
  says: ["Dropped api: its Helm keys: an override file", "Broken api: its source is a plugin", "Differs api: up to version 1.3.0"]

- name: a values file that another Application reads
  annotations: {image-list: api=a.io/api, api.helm.image-tag: tag, api.helm.image-name: name, write-back-method: git, write-back-target: "helmvalues:values.yaml"}
  more:
    - {apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: prod}, spec: {source: {repoURL: "git@g.io:shop/deploy", path: ./chart}}}
    - {apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: other}, spec: {source: {repoURL: "git@g.io:shop/deploy", path: other}}}
  says: ["Differs /chart/values.yaml is shared with Application argocd/prod. Unless"]

- name: an ApplicationSet's template becomes a set with variables
  annotations: {image-list: "api=a.io/api:1.x", api.helm.image-tag: api.tag}
  app: {metadata: {labels: {service: api, team: shop}, ownerReferences: [{kind: ApplicationSet, name: all}]}}
  more:
    - {apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop-other, labels: {service: a, team: shop}}}
    - apiVersion: argoproj.io/v1alpha1
      kind: ApplicationSet
      metadata: {name: all}
      spec:
        template:
          metadata:
            name: "shop{{ .suffix }}"
            labels: {service: "{{ .service }}", team: shop}
            annotations:
              argocd-image-updater.argoproj.io/image-list: "{{.service}}=a.io/{{- .service }}:1.x"
              "argocd-image-updater.argoproj.io/{{.service}}.helm.image-tag": "{{.service}}.tag"
          spec: {source: {repoURL: "https://g.io/shop/deploy.git", path: chart}}
  makes:
    all:
      namePatterns: [shop*]
      excludeNamePatterns: [shop-other]
      selector: {matchLabels: {team: shop}, matchExpressions: [{key: service, operator: Exists}]}
      template:
        spec:
          images:
            - alias: ${app.labels.service}
              repository: a.io/${app.labels.service}
              select: {range: 1.x}
              target: {helm: {tag: "${app.labels.service}.tag"}}
  says: ["Application argocd/shop: in the set of ApplicationSet all", "ApplicationSet argocd/all: set all"]

- name: a template whose Applications have neither its values nor anything to be chosen by
  more:
    - apiVersion: argoproj.io/v1alpha1
      kind: ApplicationSet
      metadata: {name: all}
      spec:
        template:
          metadata:
            name: "{{cluster}}-{{path.basename}}"
            annotations: {argocd-image-updater.argoproj.io/image-list: "app=a.io/{{path.basename}}:1.x"}
  makes:
    all:
      namePatterns: ["*-*"]
      selector: {matchLabels: {landfall.dev/application-set: all}}
      template: {spec: {images: [{alias: app, repository: "a.io/${app.annotations.landfall.dev/path-basename}", select: {range: 1.x}}]}}
  says:
    - 'until the template has the annotation landfall.dev/path-basename: "{{path.basename}}"'
    - "until the template has the label landfall.dev/application-set: all"

- name: a template that leaves the strategy open
  more:
    - apiVersion: argoproj.io/v1alpha1
      kind: ApplicationSet
      metadata: {name: all}
      spec:
        template:
          metadata:
            name: a
            annotations: {argocd-image-updater.argoproj.io/image-list: a=a.io/a, argocd-image-updater.argoproj.io/a.update-strategy: "{{how}}"}
  makes: {}
  says: ["since a.update-strategy is not known before the template is filled in"]
