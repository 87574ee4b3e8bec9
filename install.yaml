---
# Source: landfall/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "landfall"
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"
spec:
  # Unlike minAvailable, this never keeps the node of a single replica from being drained.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/instance: landfall
      app.kubernetes.io/name: landfall

---
# Source: landfall/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "landfall"
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"

---
# Source: landfall/templates/configmap.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: "landfall"
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"
data:
  config.yaml: |
    allowedRegistries: []
    registries: []

---
# Source: landfall/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: landfall
    app.kubernetes.io/name: landfall
    app.kubernetes.io/version: 0.1.0
  name: imageupdateapprovals.landfall.dev
spec:
  group: landfall.dev
  names:
    kind: ImageUpdateApproval
    plural: imageupdateapprovals
    shortNames:
    - iua
    singular: imageupdateapproval
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.policyRef.name
      name: Policy
      type: string
    - jsonPath: .spec.decision
      name: Decision
      type: string
    - jsonPath: .spec.by
      name: By
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.images[0].version
      name: Version
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Lets an ImageUpdatePolicy write versions that wait for approval,
          or bars them. An approval is removed once its versions are written.
        properties:
          spec:
            description: Which versions of which policy are approved or barred, and
              by whom.
            properties:
              by:
                description: Your user name, as kubectl auth whoami prints it. The
                  chart's admission policy refuses any other.
                maxLength: 256
                minLength: 1
                pattern: ^[^\x00-\x1f\x7f]+$
                type: string
              decision:
                default: Approve
                description: Approve lets the versions be written. Reject bars their
                  digests for as long as this object exists.
                enum:
                - Approve
                - Reject
                type: string
              images:
                description: The versions. Images that move together need one approval
                  for all of them.
                items:
                  properties:
                    alias:
                      description: The image's alias.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9._]*$
                      type: string
                    version:
                      description: As tag@digest.
                      maxLength: 264
                      pattern: ^[A-Za-z0-9_][-A-Za-z0-9._]{0,127}@(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$
                      type: string
                  required:
                  - alias
                  - version
                  type: object
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - alias
                x-kubernetes-list-type: map
              policyRef:
                description: The ImageUpdatePolicy, in the approval's own namespace.
                properties:
                  name:
                    description: Its name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  uid:
                    description: Its metadata.uid. A policy that is made anew has
                      another, and none of the earlier approvals.
                    maxLength: 64
                    minLength: 1
                    pattern: ^[-0-9A-Za-z]+$
                    type: string
                required:
                - name
                - uid
                type: object
            required:
            - by
            - images
            - policyRef
            type: object
            x-kubernetes-validations:
            - message: 'an approval cannot be changed: delete it, and make another'
              rule: self == oldSelf
        required:
        - spec
        title: ImageUpdateApproval
        type: object
    served: true
    storage: true
---
# Source: landfall/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: landfall
    app.kubernetes.io/name: landfall
    app.kubernetes.io/version: 0.1.0
  name: imageupdatenotifiers.landfall.dev
spec:
  group: landfall.dev
  names:
    kind: ImageUpdateNotifier
    plural: imageupdatenotifiers
    shortNames:
    - iun
    singular: imageupdatenotifier
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.conditions[0].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[0].reason
      name: Reason
      type: string
    - jsonPath: .status.lastDelivery.time
      name: Delivered
      type: date
    - jsonPath: .status.dropped
      name: Dropped
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[0].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Tells a chat, a webhook or a forge what has become of the updates
          in its namespace.
        properties:
          spec:
            description: Where to send messages, about which policies of its namespace,
              and on which events.
            properties:
              events:
                description: What to tell of. By default, all but Written.
                items:
                  enum:
                  - Stalled
                  - RolledBack
                  - Blocked
                  - AwaitingApproval
                  - AwaitingMerge
                  - Landed
                  - Written
                  type: string
                maxItems: 16
                minItems: 1
                type: array
              secretRef:
                description: A Secret with the address under the key url. A forge
                  needs token too, and a Webhook is signed with secret.
                properties:
                  name:
                    description: The object's name. It is always in the policy's own
                      namespace.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be one object''s name in the policy''s namespace:
                        lower-case letters, digits, ''-'' and ''.'', with no namespace
                        and no pattern'
                      rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                required:
                - name
                type: object
              selector:
                description: |-
                  The labels that a policy must have. It also has those of its Application. By default, all policies of the
                  namespace.
                nullable: true
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: A label selector requirement is a selector that
                        contains values, a key, and an operator that relates the key
                        and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: operator represents a key's relationship to
                            a set of values. Valid operators are In, NotIn, Exists
                            and DoesNotExist.
                          type: string
                        values:
                          description: values is an array of string values. If the
                            operator is In or NotIn, the values array must be non-empty.
                            If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: matchLabels is a map of {key,value} pairs. A single
                      {key,value} in the matchLabels map is equivalent to an element
                      of matchExpressions, whose key field is "key", the operator
                      is "In", and the values array contains only "value". The requirements
                      are ANDed.
                    type: object
                type: object
              type:
                description: |-
                  Slack, Teams, Discord or GoogleChat post a message. Webhook sends a CloudEvent. GitHub, GitLab or Gitea mark the
                  commit that an image was built from.
                enum:
                - Slack
                - Teams
                - Discord
                - GoogleChat
                - Webhook
                - GitHub
                - GitLab
                - Gitea
                type: string
            required:
            - secretRef
            - type
            type: object
          status:
            description: What has become of the last messages. Nothing here has the
              address, or any other part of the Secret.
            nullable: true
            properties:
              conditions:
                description: 'Ready: its Secret can be used, and the last delivery
                  has not failed.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              dropped:
                default: 0
                description: 'How many messages were given up: each had waited for
                  a day, or its policy had too many.'
                format: int64
                type: integer
              lastDelivery:
                description: The last message that the receiver has taken.
                nullable: true
                properties:
                  message:
                    description: What happened.
                    type: string
                  time:
                    description: When it happened.
                    format: date-time
                    type: string
                required:
                - message
                - time
                type: object
              lastDropped:
                description: The last of those.
                nullable: true
                properties:
                  message:
                    description: What happened.
                    type: string
                  time:
                    description: When it happened.
                    format: date-time
                    type: string
                required:
                - message
                - time
                type: object
              lastFailure:
                description: The last failure, and when it began. It stays when deliveries
                  work again.
                nullable: true
                properties:
                  message:
                    description: What happened.
                    type: string
                  time:
                    description: When it happened.
                    format: date-time
                    type: string
                required:
                - message
                - time
                type: object
              lastSkipped:
                description: 'For a forge: the last message for which no commit was
                  marked, and why.'
                nullable: true
                properties:
                  message:
                    description: What happened.
                    type: string
                  time:
                    description: When it happened.
                    format: date-time
                    type: string
                required:
                - message
                - time
                type: object
              lastTest:
                description: What became of the last sample that the annotation landfall.dev/test
                  has asked for.
                nullable: true
                properties:
                  message:
                    description: What was done, or what is wrong.
                    type: string
                  passed:
                    description: Whether it has worked.
                    type: boolean
                  request:
                    description: The value of the annotation.
                    type: string
                required:
                - message
                - passed
                - request
                type: object
              observedGeneration:
                description: The generation of the notifier that this status describes.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: ImageUpdateNotifier
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: landfall/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: landfall
    app.kubernetes.io/name: landfall
    app.kubernetes.io/version: 0.1.0
  name: imageupdatepolicies.landfall.dev
spec:
  group: landfall.dev
  names:
    kind: ImageUpdatePolicy
    plural: imageupdatepolicies
    shortNames:
    - iup
    singular: imageupdatepolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.applicationRef.name
      name: Application
      type: string
    - jsonPath: .status.applied
      name: Applied
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.version
      name: Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Keeps the container images and Helm charts of one Argo CD Application
          up to date, and reports whether each update has landed.
        properties:
          spec:
            description: Which Application to keep up to date, and which of its images
              and charts.
            properties:
              applicationRef:
                description: The Argo CD Application to update, in the policy's own
                  namespace.
                properties:
                  name:
                    description: The object's name. It is always in the policy's own
                      namespace.
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: 'must be one object''s name in the policy''s namespace:
                        lower-case letters, digits, ''-'' and ''.'', with no namespace
                        and no pattern'
                      rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                required:
                - name
                type: object
              approval:
                description: |-
                  Manual holds each version until an ImageUpdateApproval names it. A rollback and a pin need none. Automatic by
                  default.
                enum:
                - Automatic
                - Manual
                - null
                nullable: true
                type: string
              charts:
                description: The Helm charts to keep up to date, each under an alias
                  of its own.
                items:
                  description: One Helm chart. Its name and its repository come from
                    the Application.
                  properties:
                    alias:
                      description: A name for this chart, which no other chart or
                        image of the policy has. The status uses it.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9._]*$
                      type: string
                    dependency:
                      description: |-
                        The name or alias of a dependency in Chart.yaml, or the name or releaseName of an entry in a kustomization's
                        helmCharts. Needed only where there are several.
                      maxLength: 253
                      minLength: 1
                      nullable: true
                      type: string
                    file:
                      description: 'For writeBack.method Git: the file with the Application''s
                        manifest, where landfall cannot find that itself.'
                      maxLength: 1024
                      minLength: 1
                      nullable: true
                      type: string
                    pin:
                      description: Hold the chart at this version. It may be an older
                        one, or one that select rules out.
                      maxLength: 128
                      nullable: true
                      pattern: ^v?[0-9]+\.[0-9]+[-+A-Za-z0-9._]*$
                      type: string
                    select:
                      default: {}
                      description: How to choose the version. By default, the highest
                        that is no pre-release.
                      properties:
                        allowDowngrade:
                          description: Write the best version even when it ranks below
                            the current one.
                          type: boolean
                        exclude:
                          description: Globs, such as 4.3.*, for versions that are
                            never chosen.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 100
                          type: array
                        limit:
                          description: How far to go from the current version. From
                            4.2.1, Patch takes any 4.2.x and Minor any 4.x.
                          enum:
                          - Patch
                          - Minor
                          - null
                          nullable: true
                          type: string
                        minAge:
                          description: |-
                            Take a version only once it is this old, such as 72h. Age counts from when the repository says that it was
                            published or, where it does not, from when landfall first saw it.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration of at least 1s in the units
                              h, m and s, such as 30s, 2m or 1h30m
                            rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                              && duration(self) >= duration('1s')
                        range:
                          description: 'The allowed versions, as in Helm: 4.x, ~4.2,
                            ">=4.2 <6". A pre-release matches only where the range
                            names one.'
                          maxLength: 256
                          minLength: 1
                          nullable: true
                          type: string
                      type: object
                    source:
                      description: The name of an entry of spec.sources, or its index
                        from 0. Needed only where several have a chart.
                      nullable: true
                      x-kubernetes-int-or-string: true
                  required:
                  - alias
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - alias
                x-kubernetes-list-type: map
              degradedFor:
                description: How long the Application must be Degraded before a version
                  has failed. 1m by default.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration in the units h, m and s, such as 0s,
                    30s, 2m or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    && duration(self) >= duration('0s')
              dryRun:
                description: Look and report what would be written, but never write.
                type: boolean
              healthyFor:
                description: |-
                  How long a written version must stay healthy before it is Applied. Until then it is Soaking, and newer
                  versions wait. 0s by default.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration in the units h, m and s, such as 0s,
                    30s, 2m or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    && duration(self) >= duration('0s')
              images:
                description: The images to keep up to date, each under an alias of
                  its own.
                items:
                  description: 'One image: where it comes from, which version to choose,
                    and where to write it.'
                  properties:
                    alias:
                      description: A name for this image, unique in the policy. The
                        status uses it.
                      maxLength: 63
                      type: string
                      x-kubernetes-validations:
                      - message: must start with a letter or digit, and hold only
                          letters, digits, '-', '.' and '_'
                        rule: self.matches('^[A-Za-z0-9][-A-Za-z0-9._]*$')
                    group:
                      description: Images with the same group move in one write, to
                        the best version that all of them have.
                      maxLength: 63
                      nullable: true
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9._]*$
                      type: string
                    pin:
                      description: |-
                        Hold the image, and its group, at this tag or tag@digest. It may be an older one, or one that select
                        rules out.
                      maxLength: 264
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: must be one tag, such as 1.4.2, or tag@sha256:…,
                          with no repository
                        rule: self.matches('^[A-Za-z0-9_][-A-Za-z0-9._]*(@sha(256|512):[0-9a-f]+)?$')
                    pinDigest:
                      description: Write tag@digest instead of the tag alone, and
                        follow the tag if it is pushed again.
                      type: boolean
                    pullSecretRef:
                      description: |-
                        A Secret with the registry's login: .dockerconfigjson, .dockercfg, or the keys username,
                        password and url. Without it the registry is read anonymously.
                      nullable: true
                      properties:
                        name:
                          description: The object's name. It is always in the policy's
                            own namespace.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be one object''s name in the policy''s
                              namespace: lower-case letters, digits, ''-'' and ''.'',
                              with no namespace and no pattern'
                            rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      required:
                      - name
                      type: object
                    repository:
                      description: The image without tag or digest, such as registry.example.com:5000/shop/api
                        or nginx.
                      maxLength: 255
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be an image name, not a URL: remove the scheme'
                        rule: '!self.contains(''://'')'
                      - message: 'must have no tag and no digest: choose the version
                          with select.range or select.tag'
                        rule: '!self.contains(''@'') && !self.matches('':[^/]*$'')'
                    select:
                      default:
                        strategy: Semver
                      description: How to choose the version. By default, the highest
                        semantic version that is no pre-release.
                      properties:
                        allowDowngrade:
                          description: Write the best version even when it ranks below
                            the current one.
                          type: boolean
                        exclude:
                          description: Globs, such as *-debug, for tags that are never
                            chosen.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 100
                          type: array
                        include:
                          description: |-
                            A regular expression that a tag must match; anchor it with ^ and $. A capture named key is what
                            gets compared, as in ^(?<key>.+)-alpine$. One named build orders the tags whose key is equal.
                          maxLength: 1024
                          minLength: 1
                          nullable: true
                          type: string
                        limit:
                          description: |-
                            For Semver: how far to go from the current version. From 1.4.2, Patch takes any 1.4.x and Minor
                            any 1.x. While the current version is not known, nothing is written.
                          enum:
                          - Patch
                          - Minor
                          - null
                          nullable: true
                          type: string
                        minAge:
                          description: |-
                            Take a version only once it is this old, such as 30m or 72h. Age counts from its build time or,
                            where it has none, from when landfall first saw it.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration of at least 1s in the units
                              h, m and s, such as 30s, 2m or 1h30m
                            rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                              && duration(self) >= duration('1s')
                        platforms:
                          description: Platforms, such as linux/arm64 or linux/arm/v7.
                            A tag is chosen only if it has all of them.
                          items:
                            maxLength: 64
                            pattern: ^[a-z0-9]+/[a-z0-9_]+(/[a-z0-9.]+)?$
                            type: string
                          maxItems: 16
                          type: array
                        range:
                          description: |-
                            For Semver: the allowed versions, as in Helm: 1.x, ~1.2, ^0.2, ">=1.2 <2", "1.2 - 1.4",
                            "1.x || 2.x". A pre-release matches only where the range names one, as in 1.x-0.
                          maxLength: 256
                          minLength: 1
                          nullable: true
                          type: string
                        strategy:
                          default: Semver
                          description: |-
                            Semver takes the highest version in range. Natural takes the last tag with runs of digits
                            compared as numbers, and Alphabetical the last in byte order; both need include. NewestBuild
                            takes the latest creation time. Digest follows the digest of one tag.
                          enum:
                          - Semver
                          - Natural
                          - Alphabetical
                          - NewestBuild
                          - Digest
                          type: string
                        tag:
                          description: 'For Digest: the tag to follow.'
                          maxLength: 128
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be one tag, such as prod: letters, digits,
                              ''-'', ''.'' and ''_'''
                            rule: self.matches('^[A-Za-z0-9_][-A-Za-z0-9._]*$')
                      type: object
                      x-kubernetes-validations:
                      - message: 'strategy Digest follows one tag: set tag'
                        rule: self.strategy != 'Digest' || has(self.tag)
                      - message: 'tag works only with strategy Digest: set that strategy,
                          or use range or include'
                        rule: self.strategy == 'Digest' || !has(self.tag)
                      - message: 'range works only with strategy Semver: remove it,
                          or use include'
                        rule: self.strategy == 'Semver' || !has(self.range)
                      - message: 'limit works only with strategy Semver: remove it,
                          or use include'
                        rule: self.strategy == 'Semver' || !has(self.limit)
                      - message: 'strategies Natural and Alphabetical rank any text:
                          set include to say which tags are releases'
                        rule: '!(self.strategy in [''Natural'', ''Alphabetical''])
                          || has(self.include)'
                      - message: 'strategy Digest follows one tag: remove include
                          and exclude'
                        rule: self.strategy != 'Digest' || !(has(self.include) ||
                          has(self.exclude))
                    target:
                      description: Where in the Application the version is written.
                        By default, a render finds it.
                      nullable: true
                      properties:
                        chart:
                          description: Only in status.charts.
                          nullable: true
                          properties:
                            dependency:
                              description: What its entry in Chart.yaml or in helmCharts
                                goes by.
                              nullable: true
                              type: string
                            name:
                              description: The chart's name.
                              type: string
                            place:
                              description: TargetRevision, Dependency or HelmCharts.
                                Absent until the chart has been found.
                              nullable: true
                              type: string
                            repoURL:
                              description: Its Helm repository or registry.
                              type: string
                          type: object
                        file:
                          description: 'For writeBack.method Git: this image''s file,
                            in place of writeBack.git.path.'
                          maxLength: 1024
                          minLength: 1
                          nullable: true
                          type: string
                        helm:
                          description: 'For a Helm source: the value keys to set,
                            written as for helm --set.'
                          nullable: true
                          properties:
                            digest:
                              description: The key of the digest, for a chart that
                                has one. Naming it implies pinDigest.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            digestPrefix:
                              description: 'sha256: if the chart puts that before
                                the value of digest. By default, a render finds it.'
                              nullable: true
                              pattern: ^sha256:$
                              type: string
                            image:
                              description: The key of the whole reference, for a chart
                                with a single image value.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            prefix:
                              description: |-
                                What the chart puts before the value of tag, such as v, or before that of image, such as
                                registry.example.com/. By default, a render finds it.
                              maxLength: 255
                              minLength: 1
                              nullable: true
                              pattern: ^[-A-Za-z0-9._/:]+$
                              type: string
                            repository:
                              description: The key of the repository. It is written
                                only if the Application uses another repository.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            suffix:
                              description: What the chart puts after the value of
                                tag or image, such as -slim. By default, a render
                                finds it.
                              maxLength: 127
                              minLength: 1
                              nullable: true
                              pattern: ^[-A-Za-z0-9._]+$
                              type: string
                            tag:
                              description: The key of the tag, such as image.tag.
                                It gets tag@digest if a digest is written and has
                                no key.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                        kustomize:
                          description: 'For a Kustomize source: the image to set.'
                          nullable: true
                          properties:
                            name:
                              description: The image's name exactly as the manifests
                                spell it. By default, the repository.
                              maxLength: 255
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                        plugin:
                          description: 'For a plugin source: the names in plugin.env
                            to set.'
                          nullable: true
                          properties:
                            image:
                              description: The variable for the whole reference.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            repository:
                              description: The variable for the repository. It is
                                written only if the Application uses another repository.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            tag:
                              description: The variable for the tag. The plugin receives
                                it with the prefix ARGOCD_ENV_.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                        source:
                          description: |-
                            The name of an entry of spec.sources, or its index from 0. Needed only where several sources
                            could take the image.
                          nullable: true
                          x-kubernetes-int-or-string: true
                      type: object
                    verify:
                      description: Write only a version that is signed. It implies
                        pinDigest, so that what was verified is what runs.
                      nullable: true
                      properties:
                        cosign:
                          description: A signature that cosign has made with a key.
                          properties:
                            secretRef:
                              description: A Secret with the public key under cosign.pub.
                                With several keys there, one signature is enough.
                              properties:
                                name:
                                  description: The object's name. It is always in
                                    the policy's own namespace.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'must be one object''s name in the policy''s
                                      namespace: lower-case letters, digits, ''-''
                                      and ''.'', with no namespace and no pattern'
                                    rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              required:
                              - name
                              type: object
                          required:
                          - secretRef
                          type: object
                      required:
                      - cosign
                      type: object
                  required:
                  - alias
                  - repository
                  type: object
                  x-kubernetes-validations:
                  - message: 'target takes one of helm, kustomize and plugin: remove
                      the others'
                    rule: '!has(self.target) || [has(self.target.helm), has(self.target.kustomize),
                      has(self.target.plugin)].filter(x, x).size() <= 1'
                  - message: target.helm needs tag (the key of the tag) or image (the
                      key of the whole reference); digest alone works only with strategy
                      Digest
                    rule: '!has(self.target) || !has(self.target.helm) || has(self.target.helm.tag)
                      || has(self.target.helm.image) || (has(self.target.helm.digest)
                      && has(self.select) && self.select.strategy == ''Digest'')'
                  - message: 'target.helm.image holds the whole reference: remove
                      tag, repository and digest, or remove image'
                    rule: '!has(self.target) || !has(self.target.helm) || !has(self.target.helm.image)
                      || !(has(self.target.helm.tag) || has(self.target.helm.repository)
                      || has(self.target.helm.digest))'
                  - message: 'in target.helm, prefix and suffix go with tag or image,
                      and digestPrefix with digest: name that key, or remove them'
                    rule: '!has(self.target) || !has(self.target.helm) || ((has(self.target.helm.digest)
                      || !has(self.target.helm.digestPrefix)) && (has(self.target.helm.tag)
                      || has(self.target.helm.image) || !(has(self.target.helm.prefix)
                      || has(self.target.helm.suffix))))'
                  - message: target.plugin needs either tag (with repository, if you
                      like) or image alone
                    rule: '!has(self.target) || !has(self.target.plugin) || (has(self.target.plugin.image)
                      ? !has(self.target.plugin.tag) && !has(self.target.plugin.repository)
                      : has(self.target.plugin.tag))'
                  - message: 'a chart belongs in charts: remove target.chart'
                    rule: '!has(self.target) || !has(self.target.chart)'
                  - message: 'a group moves to a version that all its images have,
                      and strategy Digest has none: remove group'
                    rule: '!has(self.group) || !has(self.select) || self.select.strategy
                      != ''Digest'''
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - alias
                x-kubernetes-list-type: map
              interval:
                default: 2m
                description: How often to list the registry, such as 30s, 2m or 1h30m.
                  At least 1s.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s in the units h, m and
                    s, such as 30s, 2m or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    && duration(self) >= duration('1s')
              preflight:
                default: Auto
                description: |-
                  Whether to render the source before a write, and stop one that would not work. Where it cannot be
                  rendered, Auto writes with a warning and Required does not write. Disabled renders nothing.
                enum:
                - Auto
                - Required
                - Disabled
                type: string
              promotion:
                description: 'Take only versions that have run together, and healthy,
                  under other policies: staging''s, say.'
                nullable: true
                properties:
                  from:
                    description: The upstream policies. A release must have passed
                      all of them, and each must have this policy's aliases.
                    items:
                      properties:
                        kubeconfigSecretRef:
                          description: |-
                            For an upstream in another cluster: a Secret with a kubeconfig under the key kubeconfig. That must hold its
                            token or certificate itself, and may name no program and no file.
                          nullable: true
                          properties:
                            name:
                              description: The object's name. It is always in the
                                policy's own namespace.
                              maxLength: 253
                              type: string
                              x-kubernetes-validations:
                              - message: 'must be one object''s name in the policy''s
                                  namespace: lower-case letters, digits, ''-'' and
                                  ''.'', with no namespace and no pattern'
                                rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                          required:
                          - name
                          type: object
                        name:
                          description: The ImageUpdatePolicy's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        namespace:
                          description: |-
                            By default, this policy's. In another, the upstream must name this policy's namespace in its annotation
                            landfall.dev/promote-to.
                          maxLength: 63
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    minItems: 1
                    type: array
                  soak:
                    description: How long a release must have run healthy in each,
                      without a break, such as 2h. 0s by default.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in the units h, m and s, such as
                        0s, 30s, 2m or 1h30m
                      rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                        && duration(self) >= duration('0s')
                required:
                - from
                type: object
              rollback:
                default: Never
                description: |-
                  OnFailure writes the last healthy version back when a new one ends Degraded, SyncFailed or TimedOut,
                  and does not take that one again.
                enum:
                - Never
                - OnFailure
                type: string
              rolloutTimeout:
                default: 15m
                description: |-
                  How long a rollout may take, from the start of its sync, until it is TimedOut. Waiting for a
                  person, a sync window or a paused rollout does not count.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: must be a duration of at least 1s in the units h, m and
                    s, such as 30s, 2m or 1h30m
                  rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                    && duration(self) >= duration('1s')
              suspend:
                description: Stop looking at registries and stop writing. What was
                  written stays.
                type: boolean
              windows:
                description: When updates may be written. By default, at any time.
                  A rollback waits for no window.
                items:
                  description: A time, recurring, in which updates are or are not
                    written.
                  properties:
                    duration:
                      description: How long it lasts, such as 8h.
                      maxLength: 32
                      type: string
                      x-kubernetes-validations:
                      - message: must be a duration of at least 1s in the units h,
                          m and s, such as 30s, 2m or 1h30m
                        rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                          && duration(self) >= duration('1s')
                    kind:
                      description: Nothing is written during a Deny window. If there
                        are Allow windows, nothing is written outside them.
                      enum:
                      - Allow
                      - Deny
                      type: string
                    schedule:
                      description: 'When it starts, as a cron line: minute, hour,
                        day of the month, month and day of the week.'
                      maxLength: 256
                      type: string
                      x-kubernetes-validations:
                      - message: must be a cron line of five fields (minute, hour,
                          day, month, weekday), such as "0 9 * * MON-FRI"
                        rule: self.matches('^ *([-0-9*/,]+ +){2}([-0-9A-Za-z*/,?#]+
                          +){2}[-0-9A-Za-z*/,?#]+ *$')
                    timeZone:
                      description: The zone of the schedule, such as Europe/Berlin.
                        UTC by default.
                      maxLength: 64
                      minLength: 1
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: must be the name of a time zone, such as Europe/Berlin
                          or UTC
                        rule: self.matches('^[A-Z]') && self != 'Local' && timestamp('2026-01-01T00:00:00Z').getHours(self)
                          >= 0
                  required:
                  - duration
                  - kind
                  - schedule
                  type: object
                maxItems: 32
                type: array
              writeBack:
                description: Where updates are written.
                nullable: true
                properties:
                  git:
                    description: |-
                      For the method Git. By default, landfall commits an override file to the branch that the
                      Application follows, with Argo CD's credentials.
                    nullable: true
                    properties:
                      branch:
                        description: The base branch. By default, the source's targetRevision,
                          which must then be a branch or HEAD.
                        maxLength: 200
                        minLength: 1
                        nullable: true
                        type: string
                      commit:
                        description: Who commits, and with what message.
                        nullable: true
                        properties:
                          author:
                            description: The author and committer.
                            nullable: true
                            properties:
                              email:
                                description: A forge shows a signature as verified
                                  only if this is an address of the key's owner.
                                maxLength: 254
                                minLength: 1
                                pattern: ^[^<>\s]+$
                                type: string
                              name:
                                description: Such as Image Updates.
                                maxLength: 128
                                minLength: 1
                                pattern: ^[^<>\n]+$
                                type: string
                            required:
                            - email
                            - name
                            type: object
                          message:
                            description: |-
                              A Jinja template with application, namespace, policy and changes. Each change has alias,
                              repository, from, to and file. Versions that it leaves out are added below it.
                            maxLength: 4096
                            minLength: 1
                            nullable: true
                            type: string
                          signOff:
                            description: Add a Signed-off-by line for the author.
                            nullable: true
                            type: boolean
                          signing:
                            description: Sign each commit.
                            nullable: true
                            properties:
                              secretRef:
                                description: |-
                                  A Secret with an SSH or an armoured OpenPGP private key in signingKey, and its passphrase, if it
                                  has one, in passphrase.
                                properties:
                                  name:
                                    description: The object's name. It is always in
                                      the policy's own namespace.
                                    maxLength: 253
                                    type: string
                                    x-kubernetes-validations:
                                    - message: 'must be one object''s name in the
                                        policy''s namespace: lower-case letters, digits,
                                        ''-'' and ''.'', with no namespace and no
                                        pattern'
                                      rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                required:
                                - name
                                type: object
                            required:
                            - secretRef
                            type: object
                        type: object
                      copyEntries:
                        description: |-
                          Let an override file take a copy of the Application's list, which its own list would hide. Later
                          changes to that list in the Application then have no effect.
                        type: boolean
                      path:
                        description: |-
                          The file or folder, from the source's path, or from the repository's root with a leading slash.
                          Needed only where several files could be meant.
                        maxLength: 1024
                        minLength: 1
                        nullable: true
                        type: string
                      pullRequest:
                        description: Open a pull request, and wait until it is merged.
                          {} is enough for a well-known host.
                        nullable: true
                        properties:
                          apiURL:
                            description: |-
                              Where the forge's API is, such as https://git.example.com/api/v1. By default, its usual place on
                              the repository's host.
                            maxLength: 1024
                            nullable: true
                            pattern: ^https?://[^@/]+(/.*)?$
                            type: string
                          autoMerge:
                            description: |-
                              Merge the request once all of its checks have passed, and the forge allows it. In a project with CI, a
                              request with no check yet is not merged.
                            nullable: true
                            type: boolean
                          labels:
                            description: Labels for the request. Neither Bitbucket
                              has any.
                            items:
                              maxLength: 100
                              minLength: 1
                              type: string
                            maxItems: 20
                            nullable: true
                            type: array
                          mergeMethod:
                            description: |-
                              How autoMerge merges. By default, in a way that the base branch allows. GitHub and Azure DevOps have no
                              FastForward, and GitLab has no Rebase.
                            enum:
                            - Merge
                            - Squash
                            - Rebase
                            - FastForward
                            - null
                            nullable: true
                            type: string
                          provider:
                            description: |-
                              Needed unless the host is github.com, gitlab.com, gitea.com, codeberg.org, bitbucket.org or
                              dev.azure.com. Bitbucket is Bitbucket Cloud, and BitbucketDataCenter the one that you host.
                            enum:
                            - GitHub
                            - GitLab
                            - Gitea
                            - Forgejo
                            - Bitbucket
                            - AzureDevOps
                            - BitbucketDataCenter
                            - null
                            nullable: true
                            type: string
                          secretRef:
                            description: |-
                              A Secret with url and a token, in password or token. By default, the login that pushes, which must
                              then be no SSH key.
                            nullable: true
                            properties:
                              name:
                                description: The object's name. It is always in the
                                  policy's own namespace.
                                maxLength: 253
                                type: string
                                x-kubernetes-validations:
                                - message: 'must be one object''s name in the policy''s
                                    namespace: lower-case letters, digits, ''-'' and
                                    ''.'', with no namespace and no pattern'
                                  rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                            required:
                            - name
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      pushBranch:
                        description: |-
                          Commit to this branch instead, and wait until it is merged. It is made from the base if it does
                          not exist, and is never forced.
                        maxLength: 200
                        minLength: 1
                        nullable: true
                        type: string
                      repoURL:
                        description: |-
                          The repository, over HTTPS or SSH, if it is not the source's. One that the Application does not use
                          needs secretRef.
                        maxLength: 1024
                        minLength: 1
                        nullable: true
                        type: string
                        x-kubernetes-validations:
                        - message: must be an https://, ssh:// or user@host:path address
                          rule: self.matches('^((https?|ssh)://|[^/:]+:[^/:]|[^/:]+@[^/:]+:/)')
                        - message: 'must hold no password: put the login in a Secret,
                            and name it in secretRef'
                          rule: '!self.matches(''^[a-z]+://[^/]*:[^/]*@'')'
                      secretRef:
                        description: |-
                          A Secret with url and a login, in the keys of Argo CD's repository Secrets. By default, Argo CD's
                          own Secrets are used.
                        nullable: true
                        properties:
                          name:
                            description: The object's name. It is always in the policy's
                              own namespace.
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: 'must be one object''s name in the policy''s
                                namespace: lower-case letters, digits, ''-'' and ''.'',
                                with no namespace and no pattern'
                              rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                        required:
                        - name
                        type: object
                      target:
                        description: |-
                          OverrideFile, the default, is the Application's .argocd-source-NAME.yaml. Kustomization is the
                          images of a kustomization.yaml, HelmValues a values file, and Manifest the image fields of plain
                          YAML. ApplicationManifest is a child Application's own YAML in its parent's repository.
                        enum:
                        - OverrideFile
                        - Kustomization
                        - HelmValues
                        - Manifest
                        - ApplicationManifest
                        - null
                        nullable: true
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: 'a pull request needs two branches: remove pushBranch,
                        or name another'
                      rule: '!has(self.pullRequest) || !has(self.branch) || !has(self.pushBranch)
                        || self.branch != self.pushBranch'
                    - message: 'copyEntries works only with target OverrideFile: remove
                        it'
                      rule: '!has(self.copyEntries) || !self.copyEntries || !has(self.target)
                        || self.target == ''OverrideFile'''
                  method:
                    default: Application
                    description: Application patches the image fields of the Application
                      itself. Git commits to its repository.
                    enum:
                    - Application
                    - Git
                    type: string
                type: object
                x-kubernetes-validations:
                - message: 'git works only with method Git: set that method, or remove
                    git'
                  rule: self.method == 'Git' || !has(self.git)
            required:
            - applicationRef
            type: object
            x-kubernetes-validations:
            - message: 'say what to keep up to date: set images, charts or both'
              rule: has(self.images) || has(self.charts)
            - message: 'a chart and an image have one alias: rename one of them'
              rule: '!has(self.images) || !has(self.charts) || self.charts.all(c,
                self.images.all(i, i.alias != c.alias))'
          status:
            description: Where each image stands.
            nullable: true
            properties:
              applicationUID:
                description: The UID of the Application that this status describes.
                  A new UID starts afresh.
                nullable: true
                type: string
              applied:
                description: How many of the images and charts are applied, such as
                  3/4.
                type: string
              charts:
                description: One entry for each chart of the spec. A version has _
                  in place of +.
                items:
                  description: Where one image stands. A version is a tag, or tag@digest.
                  properties:
                    alias:
                      description: The image's alias in the spec.
                      type: string
                    applied:
                      description: |-
                        True when the desired version has landed and no update is owed, False when one is pending or
                        blocked, Unknown without evidence.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    awaitingApproval:
                      description: The version that has been proved and waits for
                        approval, as tag@digest.
                      nullable: true
                      type: string
                    claim:
                      description: 'For a write to git: the place that this image
                        has or asks for, which a younger policy must leave alone.'
                      nullable: true
                      properties:
                        branch:
                          description: The base branch.
                          type: string
                        due:
                          description: The write that this policy would make there
                            now, if other Applications' policies must agree to it.
                          nullable: true
                          properties:
                            by:
                              description: 'How it would reach the base branch: by
                                Commit, by a person''s Merge, or by AutoMerge.'
                              type: string
                            generation:
                              description: The generation of the policy that it holds
                                for.
                              format: int64
                              type: integer
                            until:
                              description: When the policy's windows close.
                              format: date-time
                              nullable: true
                              type: string
                            version:
                              description: The version.
                              type: string
                          required:
                          - by
                          - generation
                          - version
                          type: object
                        granted:
                          description: False while an older policy has the place,
                            or may be about to claim it.
                          type: boolean
                        repoURL:
                          description: The git repository.
                          type: string
                        selectionHash:
                          description: Identifies the repository, selection and pin.
                            Policies with the same one may share the place.
                          type: string
                        target:
                          description: The file, and the keys or the name in it.
                          properties:
                            chart:
                              description: Only in status.charts.
                              nullable: true
                              properties:
                                dependency:
                                  description: What its entry in Chart.yaml or in
                                    helmCharts goes by.
                                  nullable: true
                                  type: string
                                name:
                                  description: The chart's name.
                                  type: string
                                place:
                                  description: TargetRevision, Dependency or HelmCharts.
                                    Absent until the chart has been found.
                                  nullable: true
                                  type: string
                                repoURL:
                                  description: Its Helm repository or registry.
                                  type: string
                              type: object
                            file:
                              description: 'For writeBack.method Git: this image''s
                                file, in place of writeBack.git.path.'
                              maxLength: 1024
                              minLength: 1
                              nullable: true
                              type: string
                            helm:
                              description: 'For a Helm source: the value keys to set,
                                written as for helm --set.'
                              nullable: true
                              properties:
                                digest:
                                  description: The key of the digest, for a chart
                                    that has one. Naming it implies pinDigest.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                digestPrefix:
                                  description: 'sha256: if the chart puts that before
                                    the value of digest. By default, a render finds
                                    it.'
                                  nullable: true
                                  pattern: ^sha256:$
                                  type: string
                                image:
                                  description: The key of the whole reference, for
                                    a chart with a single image value.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                prefix:
                                  description: |-
                                    What the chart puts before the value of tag, such as v, or before that of image, such as
                                    registry.example.com/. By default, a render finds it.
                                  maxLength: 255
                                  minLength: 1
                                  nullable: true
                                  pattern: ^[-A-Za-z0-9._/:]+$
                                  type: string
                                repository:
                                  description: The key of the repository. It is written
                                    only if the Application uses another repository.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                suffix:
                                  description: What the chart puts after the value
                                    of tag or image, such as -slim. By default, a
                                    render finds it.
                                  maxLength: 127
                                  minLength: 1
                                  nullable: true
                                  pattern: ^[-A-Za-z0-9._]+$
                                  type: string
                                tag:
                                  description: The key of the tag, such as image.tag.
                                    It gets tag@digest if a digest is written and
                                    has no key.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            kustomize:
                              description: 'For a Kustomize source: the image to set.'
                              nullable: true
                              properties:
                                name:
                                  description: The image's name exactly as the manifests
                                    spell it. By default, the repository.
                                  maxLength: 255
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            plugin:
                              description: 'For a plugin source: the names in plugin.env
                                to set.'
                              nullable: true
                              properties:
                                image:
                                  description: The variable for the whole reference.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                repository:
                                  description: The variable for the repository. It
                                    is written only if the Application uses another
                                    repository.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                tag:
                                  description: The variable for the tag. The plugin
                                    receives it with the prefix ARGOCD_ENV_.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            source:
                              description: |-
                                The name of an entry of spec.sources, or its index from 0. Needed only where several sources
                                could take the image.
                              nullable: true
                              x-kubernetes-int-or-string: true
                          type: object
                      required:
                      - branch
                      - granted
                      - repoURL
                      - selectionHash
                      - target
                      type: object
                    degradedSince:
                      description: Since when the Application has been Degraded with
                        the desired version, for degradedFor.
                      format: date-time
                      nullable: true
                      type: string
                    desired:
                      description: The version that the Application, or git, asks
                        for.
                      nullable: true
                      type: string
                    discovered:
                      description: The target that a render has found, where the policy
                        leaves it open.
                      nullable: true
                      properties:
                        basis:
                          description: Identifies the image and the sources that it
                            was found for.
                          type: string
                        target:
                          description: It stands in for the policy's own.
                          properties:
                            chart:
                              description: Only in status.charts.
                              nullable: true
                              properties:
                                dependency:
                                  description: What its entry in Chart.yaml or in
                                    helmCharts goes by.
                                  nullable: true
                                  type: string
                                name:
                                  description: The chart's name.
                                  type: string
                                place:
                                  description: TargetRevision, Dependency or HelmCharts.
                                    Absent until the chart has been found.
                                  nullable: true
                                  type: string
                                repoURL:
                                  description: Its Helm repository or registry.
                                  type: string
                              type: object
                            file:
                              description: 'For writeBack.method Git: this image''s
                                file, in place of writeBack.git.path.'
                              maxLength: 1024
                              minLength: 1
                              nullable: true
                              type: string
                            helm:
                              description: 'For a Helm source: the value keys to set,
                                written as for helm --set.'
                              nullable: true
                              properties:
                                digest:
                                  description: The key of the digest, for a chart
                                    that has one. Naming it implies pinDigest.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                digestPrefix:
                                  description: 'sha256: if the chart puts that before
                                    the value of digest. By default, a render finds
                                    it.'
                                  nullable: true
                                  pattern: ^sha256:$
                                  type: string
                                image:
                                  description: The key of the whole reference, for
                                    a chart with a single image value.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                prefix:
                                  description: |-
                                    What the chart puts before the value of tag, such as v, or before that of image, such as
                                    registry.example.com/. By default, a render finds it.
                                  maxLength: 255
                                  minLength: 1
                                  nullable: true
                                  pattern: ^[-A-Za-z0-9._/:]+$
                                  type: string
                                repository:
                                  description: The key of the repository. It is written
                                    only if the Application uses another repository.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                suffix:
                                  description: What the chart puts after the value
                                    of tag or image, such as -slim. By default, a
                                    render finds it.
                                  maxLength: 127
                                  minLength: 1
                                  nullable: true
                                  pattern: ^[-A-Za-z0-9._]+$
                                  type: string
                                tag:
                                  description: The key of the tag, such as image.tag.
                                    It gets tag@digest if a digest is written and
                                    has no key.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            kustomize:
                              description: 'For a Kustomize source: the image to set.'
                              nullable: true
                              properties:
                                name:
                                  description: The image's name exactly as the manifests
                                    spell it. By default, the repository.
                                  maxLength: 255
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            plugin:
                              description: 'For a plugin source: the names in plugin.env
                                to set.'
                              nullable: true
                              properties:
                                image:
                                  description: The variable for the whole reference.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                repository:
                                  description: The variable for the repository. It
                                    is written only if the Application uses another
                                    repository.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                tag:
                                  description: The variable for the tag. The plugin
                                    receives it with the prefix ARGOCD_ENV_.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            source:
                              description: |-
                                The name of an entry of spec.sources, or its index from 0. Needed only where several sources
                                could take the image.
                              nullable: true
                              x-kubernetes-int-or-string: true
                          type: object
                      required:
                      - basis
                      - target
                      type: object
                    failedSync:
                      description: The sync of the desired version that failed. It
                        stays until a later sync with that version succeeds.
                      nullable: true
                      properties:
                        byHook:
                          description: Whether a hook failed. A sync of selected resources
                            runs no hook, and so does not make up for that.
                          type: boolean
                        deployments:
                          description: How many deployments the Application's history
                            had counted. A later one makes up for the failure.
                          format: int64
                          nullable: true
                          type: integer
                        message:
                          description: What Argo CD said.
                          type: string
                      required:
                      - message
                      type: object
                    healthySince:
                      description: Since when the written version has run healthy,
                        while it waits for healthyFor.
                      format: date-time
                      nullable: true
                      type: string
                    landedAt:
                      description: When the desired version was first seen to have
                        landed.
                      format: date-time
                      nullable: true
                      type: string
                    landings:
                      description: The last five versions that landed, oldest first.
                        Absent while only the desired one has.
                      items:
                        properties:
                          digest:
                            description: What it resolved to when landfall wrote it,
                              or the digest by which its Pods go.
                            nullable: true
                            type: string
                          time:
                            description: When it was first seen to have landed.
                            format: date-time
                            type: string
                          version:
                            description: The version that landed.
                            type: string
                        required:
                        - time
                        - version
                        type: object
                      type: array
                    lastGood:
                      description: The last version that was seen to have landed.
                      nullable: true
                      type: string
                    lastWrite:
                      description: The last write that was made.
                      nullable: true
                      properties:
                        applicationGeneration:
                          description: The Application's generation after the write.
                            An older copy says nothing about the write.
                          format: int64
                          nullable: true
                          type: integer
                        approvedBy:
                          description: Who has approved it. The name is followed by
                            (unverified) unless the admission policy has checked it.
                          nullable: true
                          type: string
                        attempts:
                          description: |-
                            1, or 2 once the version has been written again after a wipe. There is no third attempt.
                            landfall.dev/retry sets it to 0.
                          format: int32
                          type: integer
                        branch:
                          description: 'For a write to git: the base branch.'
                          nullable: true
                          type: string
                        built:
                          description: When the image was built, under the strategy
                            NewestBuild.
                          format: date-time
                          nullable: true
                          type: string
                        commit:
                          description: 'For a write to git: its commit or, after a
                            merge or a restart, the first seen to hold it.'
                          nullable: true
                          type: string
                        digest:
                          description: What the version resolved to in the registry
                            when it was written. Empty if a rollback did not know.
                          type: string
                        doubt:
                          description: Why no render could show that.
                          nullable: true
                          type: string
                        ended:
                          description: |-
                            For a write on another branch: Closed if its pull request was closed unmerged, or Undone if someone has
                            taken it off the branch or reverted its merge. Withdrawn if the policy no longer wants it.
                          nullable: true
                          type: string
                        fallback:
                          description: |-
                            The version to write back if this one fails. It is removed once the version has landed, and when a
                            failure could not be its fault. In a rollback itself, it is the version written.
                          nullable: true
                          type: string
                        followed:
                          description: |-
                            How far the Application had come when landfall began to follow this write without a break. It is kept
                            while the write can be rolled back or is soaking, and tells after a restart what may have been missed.
                          nullable: true
                          properties:
                            deployments:
                              description: How many deployments its history had counted
                                before the write.
                              format: int64
                              type: integer
                            generation:
                              description: The Application's generation. It is -1
                                while landfall does not follow the rollout, as when
                                it is suspended.
                              format: int64
                              type: integer
                          required:
                          - deployments
                          - generation
                          type: object
                        from:
                          description: The version before the write, if one was known.
                          nullable: true
                          type: string
                        proved:
                          description: Whether a render has shown that it changes
                            the image, and harms nothing.
                          type: boolean
                        provenance:
                          description: What the two versions were built from, if the
                            image says.
                          nullable: true
                          properties:
                            fromRevision:
                              description: That of the version before, if it has the
                                same source.
                              nullable: true
                              type: string
                            labels:
                              additionalProperties:
                                type: string
                              description: The image's labels, if the commit message's
                                template uses them.
                              type: object
                            revision:
                              description: The commit in org.opencontainers.image.revision.
                              nullable: true
                              type: string
                            source:
                              description: The page of the repository in org.opencontainers.image.source.
                              nullable: true
                              type: string
                          type: object
                        pullRequest:
                          description: The page of the pull request that has carried
                            it.
                          nullable: true
                          type: string
                        refreshedAfter:
                          description: The end of the last sync after which Argo CD
                            was asked to assess the Application again.
                          format: date-time
                          nullable: true
                          type: string
                        refreshes:
                          description: How often Argo CD has been asked to fetch the
                            commit.
                          nullable: true
                          properties:
                            count:
                              description: At most three.
                              format: int32
                              type: integer
                            last:
                              description: When it was last asked.
                              format: date-time
                              type: string
                          required:
                          - count
                          - last
                          type: object
                        replaced:
                          description: |-
                            What the Application's entry held before landfall first wrote it. An owner that puts this back
                            has wiped the write.
                          nullable: true
                          type: string
                        repoURL:
                          description: 'For a write to git: the repository.'
                          nullable: true
                          type: string
                        repository:
                          description: The repository that the version belongs to.
                          type: string
                        rollout:
                          description: The time that counts towards rolloutTimeout.
                            Absent until the sync starts.
                          nullable: true
                          properties:
                            runningSince:
                              description: Since when time has been counting. Absent
                                while it does not.
                              format: date-time
                              nullable: true
                              type: string
                            spentSeconds:
                              description: Seconds counted before the last pause.
                              format: int64
                              type: integer
                          required:
                          - spentSeconds
                          type: object
                        selectionHash:
                          description: The selectionHash under which the version was
                            chosen.
                          type: string
                        summary:
                          description: 'For a chart: what changes in the manifests.'
                          items:
                            type: string
                          type: array
                        time:
                          description: When it was written.
                          format: date-time
                          type: string
                        to:
                          description: The version written.
                          type: string
                        uses:
                          description: The objects that have the image in that render.
                          items:
                            properties:
                              group:
                                description: The object's API group.
                                type: string
                              ignored:
                                description: Whether a rule in argocd-cm may hide
                                  a change of its image from Argo CD.
                                type: boolean
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name. Absent if it is generated,
                                  or if the entry stands for several objects.
                                type: string
                              role:
                                description: |-
                                  How a new version reaches its Pods. Rolling: Argo CD's health check waits for all replicas. Manual: a person
                                  replaces them, as under OnDelete or a partition. Unchecked: its health does not tell. Batch: a Job or a
                                  CronJob. Hook: it runs in a sync.
                                type: string
                              version:
                                description: The version that the manifests give it.
                                type: string
                            required:
                            - kind
                            - role
                            - version
                            type: object
                          type: array
                      required:
                      - attempts
                      - digest
                      - repository
                      - selectionHash
                      - time
                      - to
                      type: object
                    latest:
                      description: The best candidate in the registry, as last seen.
                      nullable: true
                      type: string
                    live:
                      description: The versions that the Application's Pods run.
                      items:
                        type: string
                      type: array
                    message:
                      description: What is wrong, where, and what to do.
                      type: string
                    offered:
                      description: The last five versions that have waited for approval
                        since the last write, oldest first. Each can be approved.
                      items:
                        type: string
                      type: array
                    overruled:
                      description: What a person has decided against, by changing
                        the version while the policy existed.
                      nullable: true
                      properties:
                        selectionHash:
                          description: Identifies the repository, selection and pin
                            that it holds for.
                          type: string
                        version:
                          description: Only a version that is newer than this one
                            is written.
                          type: string
                      required:
                      - selectionHash
                      - version
                      type: object
                    pendingWrite:
                      description: A write that is about to be made. It is recorded
                        first, so that a restart loses nothing.
                      nullable: true
                      properties:
                        applicationGeneration:
                          description: The Application's generation after the write.
                            An older copy says nothing about the write.
                          format: int64
                          nullable: true
                          type: integer
                        approvedBy:
                          description: Who has approved it. The name is followed by
                            (unverified) unless the admission policy has checked it.
                          nullable: true
                          type: string
                        attempts:
                          description: |-
                            1, or 2 once the version has been written again after a wipe. There is no third attempt.
                            landfall.dev/retry sets it to 0.
                          format: int32
                          type: integer
                        branch:
                          description: 'For a write to git: the base branch.'
                          nullable: true
                          type: string
                        built:
                          description: When the image was built, under the strategy
                            NewestBuild.
                          format: date-time
                          nullable: true
                          type: string
                        commit:
                          description: 'For a write to git: its commit or, after a
                            merge or a restart, the first seen to hold it.'
                          nullable: true
                          type: string
                        digest:
                          description: What the version resolved to in the registry
                            when it was written. Empty if a rollback did not know.
                          type: string
                        doubt:
                          description: Why no render could show that.
                          nullable: true
                          type: string
                        ended:
                          description: |-
                            For a write on another branch: Closed if its pull request was closed unmerged, or Undone if someone has
                            taken it off the branch or reverted its merge. Withdrawn if the policy no longer wants it.
                          nullable: true
                          type: string
                        fallback:
                          description: |-
                            The version to write back if this one fails. It is removed once the version has landed, and when a
                            failure could not be its fault. In a rollback itself, it is the version written.
                          nullable: true
                          type: string
                        followed:
                          description: |-
                            How far the Application had come when landfall began to follow this write without a break. It is kept
                            while the write can be rolled back or is soaking, and tells after a restart what may have been missed.
                          nullable: true
                          properties:
                            deployments:
                              description: How many deployments its history had counted
                                before the write.
                              format: int64
                              type: integer
                            generation:
                              description: The Application's generation. It is -1
                                while landfall does not follow the rollout, as when
                                it is suspended.
                              format: int64
                              type: integer
                          required:
                          - deployments
                          - generation
                          type: object
                        from:
                          description: The version before the write, if one was known.
                          nullable: true
                          type: string
                        proved:
                          description: Whether a render has shown that it changes
                            the image, and harms nothing.
                          type: boolean
                        provenance:
                          description: What the two versions were built from, if the
                            image says.
                          nullable: true
                          properties:
                            fromRevision:
                              description: That of the version before, if it has the
                                same source.
                              nullable: true
                              type: string
                            labels:
                              additionalProperties:
                                type: string
                              description: The image's labels, if the commit message's
                                template uses them.
                              type: object
                            revision:
                              description: The commit in org.opencontainers.image.revision.
                              nullable: true
                              type: string
                            source:
                              description: The page of the repository in org.opencontainers.image.source.
                              nullable: true
                              type: string
                          type: object
                        pullRequest:
                          description: The page of the pull request that has carried
                            it.
                          nullable: true
                          type: string
                        refreshedAfter:
                          description: The end of the last sync after which Argo CD
                            was asked to assess the Application again.
                          format: date-time
                          nullable: true
                          type: string
                        refreshes:
                          description: How often Argo CD has been asked to fetch the
                            commit.
                          nullable: true
                          properties:
                            count:
                              description: At most three.
                              format: int32
                              type: integer
                            last:
                              description: When it was last asked.
                              format: date-time
                              type: string
                          required:
                          - count
                          - last
                          type: object
                        replaced:
                          description: |-
                            What the Application's entry held before landfall first wrote it. An owner that puts this back
                            has wiped the write.
                          nullable: true
                          type: string
                        repoURL:
                          description: 'For a write to git: the repository.'
                          nullable: true
                          type: string
                        repository:
                          description: The repository that the version belongs to.
                          type: string
                        rollout:
                          description: The time that counts towards rolloutTimeout.
                            Absent until the sync starts.
                          nullable: true
                          properties:
                            runningSince:
                              description: Since when time has been counting. Absent
                                while it does not.
                              format: date-time
                              nullable: true
                              type: string
                            spentSeconds:
                              description: Seconds counted before the last pause.
                              format: int64
                              type: integer
                          required:
                          - spentSeconds
                          type: object
                        selectionHash:
                          description: The selectionHash under which the version was
                            chosen.
                          type: string
                        summary:
                          description: 'For a chart: what changes in the manifests.'
                          items:
                            type: string
                          type: array
                        time:
                          description: When it was written.
                          format: date-time
                          type: string
                        to:
                          description: The version written.
                          type: string
                        uses:
                          description: The objects that have the image in that render.
                          items:
                            properties:
                              group:
                                description: The object's API group.
                                type: string
                              ignored:
                                description: Whether a rule in argocd-cm may hide
                                  a change of its image from Argo CD.
                                type: boolean
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name. Absent if it is generated,
                                  or if the entry stands for several objects.
                                type: string
                              role:
                                description: |-
                                  How a new version reaches its Pods. Rolling: Argo CD's health check waits for all replicas. Manual: a person
                                  replaces them, as under OnDelete or a partition. Unchecked: its health does not tell. Batch: a Job or a
                                  CronJob. Hook: it runs in a sync.
                                type: string
                              version:
                                description: The version that the manifests give it.
                                type: string
                            required:
                            - kind
                            - role
                            - version
                            type: object
                          type: array
                      required:
                      - attempts
                      - digest
                      - repository
                      - selectionHash
                      - time
                      - to
                      type: object
                    proof:
                      description: What earlier renders have shown. It decides what
                        happens while no render can be made.
                      nullable: true
                      properties:
                        refusal:
                          description: What the last render refused. It stands until
                            a render says otherwise.
                          nullable: true
                          properties:
                            basis:
                              description: Identifies the sources and the target that
                                it holds for.
                              type: string
                            message:
                              description: What is wrong, where, and what to do.
                              type: string
                            reason:
                              description: Why it was refused, in one word.
                              type: string
                            version:
                              description: The version that was tried. Absent if it
                                was the search for a target that failed.
                              nullable: true
                              type: string
                          required:
                          - basis
                          - message
                          - reason
                          type: object
                        source:
                          description: Identifies the source that has been rendered.
                            While that cannot be rendered, a write waits.
                          nullable: true
                          type: string
                      type: object
                    proposedWrite:
                      description: A write that is on another branch, and has not
                        been merged.
                      nullable: true
                      properties:
                        applicationGeneration:
                          description: The Application's generation after the write.
                            An older copy says nothing about the write.
                          format: int64
                          nullable: true
                          type: integer
                        approvedBy:
                          description: Who has approved it. The name is followed by
                            (unverified) unless the admission policy has checked it.
                          nullable: true
                          type: string
                        attempts:
                          description: |-
                            1, or 2 once the version has been written again after a wipe. There is no third attempt.
                            landfall.dev/retry sets it to 0.
                          format: int32
                          type: integer
                        branch:
                          description: 'For a write to git: the base branch.'
                          nullable: true
                          type: string
                        built:
                          description: When the image was built, under the strategy
                            NewestBuild.
                          format: date-time
                          nullable: true
                          type: string
                        commit:
                          description: 'For a write to git: its commit or, after a
                            merge or a restart, the first seen to hold it.'
                          nullable: true
                          type: string
                        digest:
                          description: What the version resolved to in the registry
                            when it was written. Empty if a rollback did not know.
                          type: string
                        doubt:
                          description: Why no render could show that.
                          nullable: true
                          type: string
                        ended:
                          description: |-
                            For a write on another branch: Closed if its pull request was closed unmerged, or Undone if someone has
                            taken it off the branch or reverted its merge. Withdrawn if the policy no longer wants it.
                          nullable: true
                          type: string
                        fallback:
                          description: |-
                            The version to write back if this one fails. It is removed once the version has landed, and when a
                            failure could not be its fault. In a rollback itself, it is the version written.
                          nullable: true
                          type: string
                        followed:
                          description: |-
                            How far the Application had come when landfall began to follow this write without a break. It is kept
                            while the write can be rolled back or is soaking, and tells after a restart what may have been missed.
                          nullable: true
                          properties:
                            deployments:
                              description: How many deployments its history had counted
                                before the write.
                              format: int64
                              type: integer
                            generation:
                              description: The Application's generation. It is -1
                                while landfall does not follow the rollout, as when
                                it is suspended.
                              format: int64
                              type: integer
                          required:
                          - deployments
                          - generation
                          type: object
                        from:
                          description: The version before the write, if one was known.
                          nullable: true
                          type: string
                        proved:
                          description: Whether a render has shown that it changes
                            the image, and harms nothing.
                          type: boolean
                        provenance:
                          description: What the two versions were built from, if the
                            image says.
                          nullable: true
                          properties:
                            fromRevision:
                              description: That of the version before, if it has the
                                same source.
                              nullable: true
                              type: string
                            labels:
                              additionalProperties:
                                type: string
                              description: The image's labels, if the commit message's
                                template uses them.
                              type: object
                            revision:
                              description: The commit in org.opencontainers.image.revision.
                              nullable: true
                              type: string
                            source:
                              description: The page of the repository in org.opencontainers.image.source.
                              nullable: true
                              type: string
                          type: object
                        pullRequest:
                          description: The page of the pull request that has carried
                            it.
                          nullable: true
                          type: string
                        refreshedAfter:
                          description: The end of the last sync after which Argo CD
                            was asked to assess the Application again.
                          format: date-time
                          nullable: true
                          type: string
                        refreshes:
                          description: How often Argo CD has been asked to fetch the
                            commit.
                          nullable: true
                          properties:
                            count:
                              description: At most three.
                              format: int32
                              type: integer
                            last:
                              description: When it was last asked.
                              format: date-time
                              type: string
                          required:
                          - count
                          - last
                          type: object
                        replaced:
                          description: |-
                            What the Application's entry held before landfall first wrote it. An owner that puts this back
                            has wiped the write.
                          nullable: true
                          type: string
                        repoURL:
                          description: 'For a write to git: the repository.'
                          nullable: true
                          type: string
                        repository:
                          description: The repository that the version belongs to.
                          type: string
                        rollout:
                          description: The time that counts towards rolloutTimeout.
                            Absent until the sync starts.
                          nullable: true
                          properties:
                            runningSince:
                              description: Since when time has been counting. Absent
                                while it does not.
                              format: date-time
                              nullable: true
                              type: string
                            spentSeconds:
                              description: Seconds counted before the last pause.
                              format: int64
                              type: integer
                          required:
                          - spentSeconds
                          type: object
                        selectionHash:
                          description: The selectionHash under which the version was
                            chosen.
                          type: string
                        summary:
                          description: 'For a chart: what changes in the manifests.'
                          items:
                            type: string
                          type: array
                        time:
                          description: When it was written.
                          format: date-time
                          type: string
                        to:
                          description: The version written.
                          type: string
                        uses:
                          description: The objects that have the image in that render.
                          items:
                            properties:
                              group:
                                description: The object's API group.
                                type: string
                              ignored:
                                description: Whether a rule in argocd-cm may hide
                                  a change of its image from Argo CD.
                                type: boolean
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name. Absent if it is generated,
                                  or if the entry stands for several objects.
                                type: string
                              role:
                                description: |-
                                  How a new version reaches its Pods. Rolling: Argo CD's health check waits for all replicas. Manual: a person
                                  replaces them, as under OnDelete or a partition. Unchecked: its health does not tell. Batch: a Job or a
                                  CronJob. Hook: it runs in a sync.
                                type: string
                              version:
                                description: The version that the manifests give it.
                                type: string
                            required:
                            - kind
                            - role
                            - version
                            type: object
                          type: array
                      required:
                      - attempts
                      - digest
                      - repository
                      - selectionHash
                      - time
                      - to
                      type: object
                    reason:
                      description: Why the image is in its state, in one word.
                      type: string
                    rejected:
                      description: The last eight versions that were rolled back,
                        oldest first. landfall.dev/retry clears them.
                      items:
                        properties:
                          fallback:
                            description: The version that its rollback writes.
                            nullable: true
                            type: string
                          message:
                            description: What Argo CD said of the failure, if anything.
                            type: string
                          reason:
                            description: Degraded, SyncFailed or TimedOut.
                            type: string
                          repository:
                            description: The repository that the version belongs to.
                            type: string
                          retryAlone:
                            description: Whether it will be tried once more, alone.
                              It failed beside other images, which may have been the
                              cause.
                            type: boolean
                          stopped:
                            description: 'While it is still asked for: the rollback,
                              and the last newer version, if they could not be written
                              in its place.'
                            items:
                              properties:
                                declined:
                                  description: True if a person has closed its pull
                                    request or undone its commit, false if a render
                                    or a server refused it.
                                  type: boolean
                                version:
                                  description: The version that was to be written.
                                  type: string
                              required:
                              - version
                              type: object
                            type: array
                          time:
                            description: When it was given up.
                            format: date-time
                            type: string
                          version:
                            description: The version that failed.
                            type: string
                        required:
                        - reason
                        - repository
                        - time
                        - version
                        type: object
                      type: array
                    rendered:
                      description: What a render says about the image, where its Pods
                        do not tell enough.
                      nullable: true
                      properties:
                        inputs:
                          description: Identifies the files and settings that were
                            rendered.
                          type: string
                        kinds:
                          description: The kinds of the objects that have it.
                          items:
                            type: string
                          type: array
                        name:
                          description: 'The name that the manifests give the image,
                            if it is not its repository: a mirror''s, say.'
                          nullable: true
                          type: string
                        uses:
                          description: Those objects.
                          items:
                            properties:
                              group:
                                description: The object's API group.
                                type: string
                              ignored:
                                description: Whether a rule in argocd-cm may hide
                                  a change of its image from Argo CD.
                                type: boolean
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name. Absent if it is generated,
                                  or if the entry stands for several objects.
                                type: string
                              role:
                                description: |-
                                  How a new version reaches its Pods. Rolling: Argo CD's health check waits for all replicas. Manual: a person
                                  replaces them, as under OnDelete or a partition. Unchecked: its health does not tell. Batch: a Job or a
                                  CronJob. Hook: it runs in a sync.
                                type: string
                              version:
                                description: The version that the manifests give it.
                                type: string
                            required:
                            - kind
                            - role
                            - version
                            type: object
                          type: array
                        versions:
                          description: Its versions in the source that Argo CD compared
                            last.
                          items:
                            type: string
                          type: array
                      type: object
                    seen:
                      description: 'For select.minAge: versions whose age the registry
                        cannot tell, or whose tag may move on. Best first.'
                      items:
                        properties:
                          time:
                            description: When it was built, or else first seen.
                            format: date-time
                            type: string
                          version:
                            description: As tag@digest.
                            type: string
                        required:
                        - time
                        - version
                        type: object
                      type: array
                    selectionHash:
                      description: Identifies the repository and selection that latest
                        belongs to.
                      type: string
                    since:
                      description: When the reason last changed.
                      format: date-time
                      nullable: true
                      type: string
                    state:
                      description: Applied, Pending, Held, Blocked, Stalled or Unverified.
                      type: string
                    step:
                      description: |-
                        The step of the update that the reason comes from, if that is not its usual one. Git, say, for
                        CredentialsInvalid, which usually comes from the Registry.
                      nullable: true
                      type: string
                    target:
                      description: Where the version is written.
                      nullable: true
                      properties:
                        chart:
                          description: Only in status.charts.
                          nullable: true
                          properties:
                            dependency:
                              description: What its entry in Chart.yaml or in helmCharts
                                goes by.
                              nullable: true
                              type: string
                            name:
                              description: The chart's name.
                              type: string
                            place:
                              description: TargetRevision, Dependency or HelmCharts.
                                Absent until the chart has been found.
                              nullable: true
                              type: string
                            repoURL:
                              description: Its Helm repository or registry.
                              type: string
                          type: object
                        file:
                          description: 'For writeBack.method Git: this image''s file,
                            in place of writeBack.git.path.'
                          maxLength: 1024
                          minLength: 1
                          nullable: true
                          type: string
                        helm:
                          description: 'For a Helm source: the value keys to set,
                            written as for helm --set.'
                          nullable: true
                          properties:
                            digest:
                              description: The key of the digest, for a chart that
                                has one. Naming it implies pinDigest.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            digestPrefix:
                              description: 'sha256: if the chart puts that before
                                the value of digest. By default, a render finds it.'
                              nullable: true
                              pattern: ^sha256:$
                              type: string
                            image:
                              description: The key of the whole reference, for a chart
                                with a single image value.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            prefix:
                              description: |-
                                What the chart puts before the value of tag, such as v, or before that of image, such as
                                registry.example.com/. By default, a render finds it.
                              maxLength: 255
                              minLength: 1
                              nullable: true
                              pattern: ^[-A-Za-z0-9._/:]+$
                              type: string
                            repository:
                              description: The key of the repository. It is written
                                only if the Application uses another repository.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            suffix:
                              description: What the chart puts after the value of
                                tag or image, such as -slim. By default, a render
                                finds it.
                              maxLength: 127
                              minLength: 1
                              nullable: true
                              pattern: ^[-A-Za-z0-9._]+$
                              type: string
                            tag:
                              description: The key of the tag, such as image.tag.
                                It gets tag@digest if a digest is written and has
                                no key.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                        kustomize:
                          description: 'For a Kustomize source: the image to set.'
                          nullable: true
                          properties:
                            name:
                              description: The image's name exactly as the manifests
                                spell it. By default, the repository.
                              maxLength: 255
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                        plugin:
                          description: 'For a plugin source: the names in plugin.env
                            to set.'
                          nullable: true
                          properties:
                            image:
                              description: The variable for the whole reference.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            repository:
                              description: The variable for the repository. It is
                                written only if the Application uses another repository.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            tag:
                              description: The variable for the tag. The plugin receives
                                it with the prefix ARGOCD_ENV_.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                        source:
                          description: |-
                            The name of an entry of spec.sources, or its index from 0. Needed only where several sources
                            could take the image.
                          nullable: true
                          x-kubernetes-int-or-string: true
                      type: object
                  required:
                  - alias
                  - applied
                  - message
                  - reason
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - alias
                x-kubernetes-list-type: map
              conditions:
                description: |-
                  Ready: nothing blocks any image. UpdatePending: some image is pending or held. UpdateApplied:
                  every image has landed. Stalled: some write did not land.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              history:
                description: The last ten writes, oldest first, with one entry for
                  each image of a write. For display only.
                items:
                  properties:
                    alias:
                      description: The image's alias.
                      type: string
                    appliedAt:
                      description: When it landed. Absent if it has not.
                      format: date-time
                      nullable: true
                      type: string
                    approvedBy:
                      description: Who has approved it.
                      nullable: true
                      type: string
                    commit:
                      description: 'For a write to git: its commit.'
                      nullable: true
                      type: string
                    from:
                      description: The version before the write, if one was known.
                      nullable: true
                      type: string
                    to:
                      description: The version written.
                      type: string
                    writtenAt:
                      description: When it was written.
                      format: date-time
                      type: string
                  required:
                  - alias
                  - to
                  - writtenAt
                  type: object
                type: array
              images:
                description: One entry for each image of the spec.
                items:
                  description: Where one image stands. A version is a tag, or tag@digest.
                  properties:
                    alias:
                      description: The image's alias in the spec.
                      type: string
                    applied:
                      description: |-
                        True when the desired version has landed and no update is owed, False when one is pending or
                        blocked, Unknown without evidence.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    awaitingApproval:
                      description: The version that has been proved and waits for
                        approval, as tag@digest.
                      nullable: true
                      type: string
                    claim:
                      description: 'For a write to git: the place that this image
                        has or asks for, which a younger policy must leave alone.'
                      nullable: true
                      properties:
                        branch:
                          description: The base branch.
                          type: string
                        due:
                          description: The write that this policy would make there
                            now, if other Applications' policies must agree to it.
                          nullable: true
                          properties:
                            by:
                              description: 'How it would reach the base branch: by
                                Commit, by a person''s Merge, or by AutoMerge.'
                              type: string
                            generation:
                              description: The generation of the policy that it holds
                                for.
                              format: int64
                              type: integer
                            until:
                              description: When the policy's windows close.
                              format: date-time
                              nullable: true
                              type: string
                            version:
                              description: The version.
                              type: string
                          required:
                          - by
                          - generation
                          - version
                          type: object
                        granted:
                          description: False while an older policy has the place,
                            or may be about to claim it.
                          type: boolean
                        repoURL:
                          description: The git repository.
                          type: string
                        selectionHash:
                          description: Identifies the repository, selection and pin.
                            Policies with the same one may share the place.
                          type: string
                        target:
                          description: The file, and the keys or the name in it.
                          properties:
                            chart:
                              description: Only in status.charts.
                              nullable: true
                              properties:
                                dependency:
                                  description: What its entry in Chart.yaml or in
                                    helmCharts goes by.
                                  nullable: true
                                  type: string
                                name:
                                  description: The chart's name.
                                  type: string
                                place:
                                  description: TargetRevision, Dependency or HelmCharts.
                                    Absent until the chart has been found.
                                  nullable: true
                                  type: string
                                repoURL:
                                  description: Its Helm repository or registry.
                                  type: string
                              type: object
                            file:
                              description: 'For writeBack.method Git: this image''s
                                file, in place of writeBack.git.path.'
                              maxLength: 1024
                              minLength: 1
                              nullable: true
                              type: string
                            helm:
                              description: 'For a Helm source: the value keys to set,
                                written as for helm --set.'
                              nullable: true
                              properties:
                                digest:
                                  description: The key of the digest, for a chart
                                    that has one. Naming it implies pinDigest.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                digestPrefix:
                                  description: 'sha256: if the chart puts that before
                                    the value of digest. By default, a render finds
                                    it.'
                                  nullable: true
                                  pattern: ^sha256:$
                                  type: string
                                image:
                                  description: The key of the whole reference, for
                                    a chart with a single image value.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                prefix:
                                  description: |-
                                    What the chart puts before the value of tag, such as v, or before that of image, such as
                                    registry.example.com/. By default, a render finds it.
                                  maxLength: 255
                                  minLength: 1
                                  nullable: true
                                  pattern: ^[-A-Za-z0-9._/:]+$
                                  type: string
                                repository:
                                  description: The key of the repository. It is written
                                    only if the Application uses another repository.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                suffix:
                                  description: What the chart puts after the value
                                    of tag or image, such as -slim. By default, a
                                    render finds it.
                                  maxLength: 127
                                  minLength: 1
                                  nullable: true
                                  pattern: ^[-A-Za-z0-9._]+$
                                  type: string
                                tag:
                                  description: The key of the tag, such as image.tag.
                                    It gets tag@digest if a digest is written and
                                    has no key.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            kustomize:
                              description: 'For a Kustomize source: the image to set.'
                              nullable: true
                              properties:
                                name:
                                  description: The image's name exactly as the manifests
                                    spell it. By default, the repository.
                                  maxLength: 255
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            plugin:
                              description: 'For a plugin source: the names in plugin.env
                                to set.'
                              nullable: true
                              properties:
                                image:
                                  description: The variable for the whole reference.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                repository:
                                  description: The variable for the repository. It
                                    is written only if the Application uses another
                                    repository.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                tag:
                                  description: The variable for the tag. The plugin
                                    receives it with the prefix ARGOCD_ENV_.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            source:
                              description: |-
                                The name of an entry of spec.sources, or its index from 0. Needed only where several sources
                                could take the image.
                              nullable: true
                              x-kubernetes-int-or-string: true
                          type: object
                      required:
                      - branch
                      - granted
                      - repoURL
                      - selectionHash
                      - target
                      type: object
                    degradedSince:
                      description: Since when the Application has been Degraded with
                        the desired version, for degradedFor.
                      format: date-time
                      nullable: true
                      type: string
                    desired:
                      description: The version that the Application, or git, asks
                        for.
                      nullable: true
                      type: string
                    discovered:
                      description: The target that a render has found, where the policy
                        leaves it open.
                      nullable: true
                      properties:
                        basis:
                          description: Identifies the image and the sources that it
                            was found for.
                          type: string
                        target:
                          description: It stands in for the policy's own.
                          properties:
                            chart:
                              description: Only in status.charts.
                              nullable: true
                              properties:
                                dependency:
                                  description: What its entry in Chart.yaml or in
                                    helmCharts goes by.
                                  nullable: true
                                  type: string
                                name:
                                  description: The chart's name.
                                  type: string
                                place:
                                  description: TargetRevision, Dependency or HelmCharts.
                                    Absent until the chart has been found.
                                  nullable: true
                                  type: string
                                repoURL:
                                  description: Its Helm repository or registry.
                                  type: string
                              type: object
                            file:
                              description: 'For writeBack.method Git: this image''s
                                file, in place of writeBack.git.path.'
                              maxLength: 1024
                              minLength: 1
                              nullable: true
                              type: string
                            helm:
                              description: 'For a Helm source: the value keys to set,
                                written as for helm --set.'
                              nullable: true
                              properties:
                                digest:
                                  description: The key of the digest, for a chart
                                    that has one. Naming it implies pinDigest.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                digestPrefix:
                                  description: 'sha256: if the chart puts that before
                                    the value of digest. By default, a render finds
                                    it.'
                                  nullable: true
                                  pattern: ^sha256:$
                                  type: string
                                image:
                                  description: The key of the whole reference, for
                                    a chart with a single image value.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                prefix:
                                  description: |-
                                    What the chart puts before the value of tag, such as v, or before that of image, such as
                                    registry.example.com/. By default, a render finds it.
                                  maxLength: 255
                                  minLength: 1
                                  nullable: true
                                  pattern: ^[-A-Za-z0-9._/:]+$
                                  type: string
                                repository:
                                  description: The key of the repository. It is written
                                    only if the Application uses another repository.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                suffix:
                                  description: What the chart puts after the value
                                    of tag or image, such as -slim. By default, a
                                    render finds it.
                                  maxLength: 127
                                  minLength: 1
                                  nullable: true
                                  pattern: ^[-A-Za-z0-9._]+$
                                  type: string
                                tag:
                                  description: The key of the tag, such as image.tag.
                                    It gets tag@digest if a digest is written and
                                    has no key.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            kustomize:
                              description: 'For a Kustomize source: the image to set.'
                              nullable: true
                              properties:
                                name:
                                  description: The image's name exactly as the manifests
                                    spell it. By default, the repository.
                                  maxLength: 255
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            plugin:
                              description: 'For a plugin source: the names in plugin.env
                                to set.'
                              nullable: true
                              properties:
                                image:
                                  description: The variable for the whole reference.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                repository:
                                  description: The variable for the repository. It
                                    is written only if the Application uses another
                                    repository.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                tag:
                                  description: The variable for the tag. The plugin
                                    receives it with the prefix ARGOCD_ENV_.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            source:
                              description: |-
                                The name of an entry of spec.sources, or its index from 0. Needed only where several sources
                                could take the image.
                              nullable: true
                              x-kubernetes-int-or-string: true
                          type: object
                      required:
                      - basis
                      - target
                      type: object
                    failedSync:
                      description: The sync of the desired version that failed. It
                        stays until a later sync with that version succeeds.
                      nullable: true
                      properties:
                        byHook:
                          description: Whether a hook failed. A sync of selected resources
                            runs no hook, and so does not make up for that.
                          type: boolean
                        deployments:
                          description: How many deployments the Application's history
                            had counted. A later one makes up for the failure.
                          format: int64
                          nullable: true
                          type: integer
                        message:
                          description: What Argo CD said.
                          type: string
                      required:
                      - message
                      type: object
                    healthySince:
                      description: Since when the written version has run healthy,
                        while it waits for healthyFor.
                      format: date-time
                      nullable: true
                      type: string
                    landedAt:
                      description: When the desired version was first seen to have
                        landed.
                      format: date-time
                      nullable: true
                      type: string
                    landings:
                      description: The last five versions that landed, oldest first.
                        Absent while only the desired one has.
                      items:
                        properties:
                          digest:
                            description: What it resolved to when landfall wrote it,
                              or the digest by which its Pods go.
                            nullable: true
                            type: string
                          time:
                            description: When it was first seen to have landed.
                            format: date-time
                            type: string
                          version:
                            description: The version that landed.
                            type: string
                        required:
                        - time
                        - version
                        type: object
                      type: array
                    lastGood:
                      description: The last version that was seen to have landed.
                      nullable: true
                      type: string
                    lastWrite:
                      description: The last write that was made.
                      nullable: true
                      properties:
                        applicationGeneration:
                          description: The Application's generation after the write.
                            An older copy says nothing about the write.
                          format: int64
                          nullable: true
                          type: integer
                        approvedBy:
                          description: Who has approved it. The name is followed by
                            (unverified) unless the admission policy has checked it.
                          nullable: true
                          type: string
                        attempts:
                          description: |-
                            1, or 2 once the version has been written again after a wipe. There is no third attempt.
                            landfall.dev/retry sets it to 0.
                          format: int32
                          type: integer
                        branch:
                          description: 'For a write to git: the base branch.'
                          nullable: true
                          type: string
                        built:
                          description: When the image was built, under the strategy
                            NewestBuild.
                          format: date-time
                          nullable: true
                          type: string
                        commit:
                          description: 'For a write to git: its commit or, after a
                            merge or a restart, the first seen to hold it.'
                          nullable: true
                          type: string
                        digest:
                          description: What the version resolved to in the registry
                            when it was written. Empty if a rollback did not know.
                          type: string
                        doubt:
                          description: Why no render could show that.
                          nullable: true
                          type: string
                        ended:
                          description: |-
                            For a write on another branch: Closed if its pull request was closed unmerged, or Undone if someone has
                            taken it off the branch or reverted its merge. Withdrawn if the policy no longer wants it.
                          nullable: true
                          type: string
                        fallback:
                          description: |-
                            The version to write back if this one fails. It is removed once the version has landed, and when a
                            failure could not be its fault. In a rollback itself, it is the version written.
                          nullable: true
                          type: string
                        followed:
                          description: |-
                            How far the Application had come when landfall began to follow this write without a break. It is kept
                            while the write can be rolled back or is soaking, and tells after a restart what may have been missed.
                          nullable: true
                          properties:
                            deployments:
                              description: How many deployments its history had counted
                                before the write.
                              format: int64
                              type: integer
                            generation:
                              description: The Application's generation. It is -1
                                while landfall does not follow the rollout, as when
                                it is suspended.
                              format: int64
                              type: integer
                          required:
                          - deployments
                          - generation
                          type: object
                        from:
                          description: The version before the write, if one was known.
                          nullable: true
                          type: string
                        proved:
                          description: Whether a render has shown that it changes
                            the image, and harms nothing.
                          type: boolean
                        provenance:
                          description: What the two versions were built from, if the
                            image says.
                          nullable: true
                          properties:
                            fromRevision:
                              description: That of the version before, if it has the
                                same source.
                              nullable: true
                              type: string
                            labels:
                              additionalProperties:
                                type: string
                              description: The image's labels, if the commit message's
                                template uses them.
                              type: object
                            revision:
                              description: The commit in org.opencontainers.image.revision.
                              nullable: true
                              type: string
                            source:
                              description: The page of the repository in org.opencontainers.image.source.
                              nullable: true
                              type: string
                          type: object
                        pullRequest:
                          description: The page of the pull request that has carried
                            it.
                          nullable: true
                          type: string
                        refreshedAfter:
                          description: The end of the last sync after which Argo CD
                            was asked to assess the Application again.
                          format: date-time
                          nullable: true
                          type: string
                        refreshes:
                          description: How often Argo CD has been asked to fetch the
                            commit.
                          nullable: true
                          properties:
                            count:
                              description: At most three.
                              format: int32
                              type: integer
                            last:
                              description: When it was last asked.
                              format: date-time
                              type: string
                          required:
                          - count
                          - last
                          type: object
                        replaced:
                          description: |-
                            What the Application's entry held before landfall first wrote it. An owner that puts this back
                            has wiped the write.
                          nullable: true
                          type: string
                        repoURL:
                          description: 'For a write to git: the repository.'
                          nullable: true
                          type: string
                        repository:
                          description: The repository that the version belongs to.
                          type: string
                        rollout:
                          description: The time that counts towards rolloutTimeout.
                            Absent until the sync starts.
                          nullable: true
                          properties:
                            runningSince:
                              description: Since when time has been counting. Absent
                                while it does not.
                              format: date-time
                              nullable: true
                              type: string
                            spentSeconds:
                              description: Seconds counted before the last pause.
                              format: int64
                              type: integer
                          required:
                          - spentSeconds
                          type: object
                        selectionHash:
                          description: The selectionHash under which the version was
                            chosen.
                          type: string
                        summary:
                          description: 'For a chart: what changes in the manifests.'
                          items:
                            type: string
                          type: array
                        time:
                          description: When it was written.
                          format: date-time
                          type: string
                        to:
                          description: The version written.
                          type: string
                        uses:
                          description: The objects that have the image in that render.
                          items:
                            properties:
                              group:
                                description: The object's API group.
                                type: string
                              ignored:
                                description: Whether a rule in argocd-cm may hide
                                  a change of its image from Argo CD.
                                type: boolean
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name. Absent if it is generated,
                                  or if the entry stands for several objects.
                                type: string
                              role:
                                description: |-
                                  How a new version reaches its Pods. Rolling: Argo CD's health check waits for all replicas. Manual: a person
                                  replaces them, as under OnDelete or a partition. Unchecked: its health does not tell. Batch: a Job or a
                                  CronJob. Hook: it runs in a sync.
                                type: string
                              version:
                                description: The version that the manifests give it.
                                type: string
                            required:
                            - kind
                            - role
                            - version
                            type: object
                          type: array
                      required:
                      - attempts
                      - digest
                      - repository
                      - selectionHash
                      - time
                      - to
                      type: object
                    latest:
                      description: The best candidate in the registry, as last seen.
                      nullable: true
                      type: string
                    live:
                      description: The versions that the Application's Pods run.
                      items:
                        type: string
                      type: array
                    message:
                      description: What is wrong, where, and what to do.
                      type: string
                    offered:
                      description: The last five versions that have waited for approval
                        since the last write, oldest first. Each can be approved.
                      items:
                        type: string
                      type: array
                    overruled:
                      description: What a person has decided against, by changing
                        the version while the policy existed.
                      nullable: true
                      properties:
                        selectionHash:
                          description: Identifies the repository, selection and pin
                            that it holds for.
                          type: string
                        version:
                          description: Only a version that is newer than this one
                            is written.
                          type: string
                      required:
                      - selectionHash
                      - version
                      type: object
                    pendingWrite:
                      description: A write that is about to be made. It is recorded
                        first, so that a restart loses nothing.
                      nullable: true
                      properties:
                        applicationGeneration:
                          description: The Application's generation after the write.
                            An older copy says nothing about the write.
                          format: int64
                          nullable: true
                          type: integer
                        approvedBy:
                          description: Who has approved it. The name is followed by
                            (unverified) unless the admission policy has checked it.
                          nullable: true
                          type: string
                        attempts:
                          description: |-
                            1, or 2 once the version has been written again after a wipe. There is no third attempt.
                            landfall.dev/retry sets it to 0.
                          format: int32
                          type: integer
                        branch:
                          description: 'For a write to git: the base branch.'
                          nullable: true
                          type: string
                        built:
                          description: When the image was built, under the strategy
                            NewestBuild.
                          format: date-time
                          nullable: true
                          type: string
                        commit:
                          description: 'For a write to git: its commit or, after a
                            merge or a restart, the first seen to hold it.'
                          nullable: true
                          type: string
                        digest:
                          description: What the version resolved to in the registry
                            when it was written. Empty if a rollback did not know.
                          type: string
                        doubt:
                          description: Why no render could show that.
                          nullable: true
                          type: string
                        ended:
                          description: |-
                            For a write on another branch: Closed if its pull request was closed unmerged, or Undone if someone has
                            taken it off the branch or reverted its merge. Withdrawn if the policy no longer wants it.
                          nullable: true
                          type: string
                        fallback:
                          description: |-
                            The version to write back if this one fails. It is removed once the version has landed, and when a
                            failure could not be its fault. In a rollback itself, it is the version written.
                          nullable: true
                          type: string
                        followed:
                          description: |-
                            How far the Application had come when landfall began to follow this write without a break. It is kept
                            while the write can be rolled back or is soaking, and tells after a restart what may have been missed.
                          nullable: true
                          properties:
                            deployments:
                              description: How many deployments its history had counted
                                before the write.
                              format: int64
                              type: integer
                            generation:
                              description: The Application's generation. It is -1
                                while landfall does not follow the rollout, as when
                                it is suspended.
                              format: int64
                              type: integer
                          required:
                          - deployments
                          - generation
                          type: object
                        from:
                          description: The version before the write, if one was known.
                          nullable: true
                          type: string
                        proved:
                          description: Whether a render has shown that it changes
                            the image, and harms nothing.
                          type: boolean
                        provenance:
                          description: What the two versions were built from, if the
                            image says.
                          nullable: true
                          properties:
                            fromRevision:
                              description: That of the version before, if it has the
                                same source.
                              nullable: true
                              type: string
                            labels:
                              additionalProperties:
                                type: string
                              description: The image's labels, if the commit message's
                                template uses them.
                              type: object
                            revision:
                              description: The commit in org.opencontainers.image.revision.
                              nullable: true
                              type: string
                            source:
                              description: The page of the repository in org.opencontainers.image.source.
                              nullable: true
                              type: string
                          type: object
                        pullRequest:
                          description: The page of the pull request that has carried
                            it.
                          nullable: true
                          type: string
                        refreshedAfter:
                          description: The end of the last sync after which Argo CD
                            was asked to assess the Application again.
                          format: date-time
                          nullable: true
                          type: string
                        refreshes:
                          description: How often Argo CD has been asked to fetch the
                            commit.
                          nullable: true
                          properties:
                            count:
                              description: At most three.
                              format: int32
                              type: integer
                            last:
                              description: When it was last asked.
                              format: date-time
                              type: string
                          required:
                          - count
                          - last
                          type: object
                        replaced:
                          description: |-
                            What the Application's entry held before landfall first wrote it. An owner that puts this back
                            has wiped the write.
                          nullable: true
                          type: string
                        repoURL:
                          description: 'For a write to git: the repository.'
                          nullable: true
                          type: string
                        repository:
                          description: The repository that the version belongs to.
                          type: string
                        rollout:
                          description: The time that counts towards rolloutTimeout.
                            Absent until the sync starts.
                          nullable: true
                          properties:
                            runningSince:
                              description: Since when time has been counting. Absent
                                while it does not.
                              format: date-time
                              nullable: true
                              type: string
                            spentSeconds:
                              description: Seconds counted before the last pause.
                              format: int64
                              type: integer
                          required:
                          - spentSeconds
                          type: object
                        selectionHash:
                          description: The selectionHash under which the version was
                            chosen.
                          type: string
                        summary:
                          description: 'For a chart: what changes in the manifests.'
                          items:
                            type: string
                          type: array
                        time:
                          description: When it was written.
                          format: date-time
                          type: string
                        to:
                          description: The version written.
                          type: string
                        uses:
                          description: The objects that have the image in that render.
                          items:
                            properties:
                              group:
                                description: The object's API group.
                                type: string
                              ignored:
                                description: Whether a rule in argocd-cm may hide
                                  a change of its image from Argo CD.
                                type: boolean
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name. Absent if it is generated,
                                  or if the entry stands for several objects.
                                type: string
                              role:
                                description: |-
                                  How a new version reaches its Pods. Rolling: Argo CD's health check waits for all replicas. Manual: a person
                                  replaces them, as under OnDelete or a partition. Unchecked: its health does not tell. Batch: a Job or a
                                  CronJob. Hook: it runs in a sync.
                                type: string
                              version:
                                description: The version that the manifests give it.
                                type: string
                            required:
                            - kind
                            - role
                            - version
                            type: object
                          type: array
                      required:
                      - attempts
                      - digest
                      - repository
                      - selectionHash
                      - time
                      - to
                      type: object
                    proof:
                      description: What earlier renders have shown. It decides what
                        happens while no render can be made.
                      nullable: true
                      properties:
                        refusal:
                          description: What the last render refused. It stands until
                            a render says otherwise.
                          nullable: true
                          properties:
                            basis:
                              description: Identifies the sources and the target that
                                it holds for.
                              type: string
                            message:
                              description: What is wrong, where, and what to do.
                              type: string
                            reason:
                              description: Why it was refused, in one word.
                              type: string
                            version:
                              description: The version that was tried. Absent if it
                                was the search for a target that failed.
                              nullable: true
                              type: string
                          required:
                          - basis
                          - message
                          - reason
                          type: object
                        source:
                          description: Identifies the source that has been rendered.
                            While that cannot be rendered, a write waits.
                          nullable: true
                          type: string
                      type: object
                    proposedWrite:
                      description: A write that is on another branch, and has not
                        been merged.
                      nullable: true
                      properties:
                        applicationGeneration:
                          description: The Application's generation after the write.
                            An older copy says nothing about the write.
                          format: int64
                          nullable: true
                          type: integer
                        approvedBy:
                          description: Who has approved it. The name is followed by
                            (unverified) unless the admission policy has checked it.
                          nullable: true
                          type: string
                        attempts:
                          description: |-
                            1, or 2 once the version has been written again after a wipe. There is no third attempt.
                            landfall.dev/retry sets it to 0.
                          format: int32
                          type: integer
                        branch:
                          description: 'For a write to git: the base branch.'
                          nullable: true
                          type: string
                        built:
                          description: When the image was built, under the strategy
                            NewestBuild.
                          format: date-time
                          nullable: true
                          type: string
                        commit:
                          description: 'For a write to git: its commit or, after a
                            merge or a restart, the first seen to hold it.'
                          nullable: true
                          type: string
                        digest:
                          description: What the version resolved to in the registry
                            when it was written. Empty if a rollback did not know.
                          type: string
                        doubt:
                          description: Why no render could show that.
                          nullable: true
                          type: string
                        ended:
                          description: |-
                            For a write on another branch: Closed if its pull request was closed unmerged, or Undone if someone has
                            taken it off the branch or reverted its merge. Withdrawn if the policy no longer wants it.
                          nullable: true
                          type: string
                        fallback:
                          description: |-
                            The version to write back if this one fails. It is removed once the version has landed, and when a
                            failure could not be its fault. In a rollback itself, it is the version written.
                          nullable: true
                          type: string
                        followed:
                          description: |-
                            How far the Application had come when landfall began to follow this write without a break. It is kept
                            while the write can be rolled back or is soaking, and tells after a restart what may have been missed.
                          nullable: true
                          properties:
                            deployments:
                              description: How many deployments its history had counted
                                before the write.
                              format: int64
                              type: integer
                            generation:
                              description: The Application's generation. It is -1
                                while landfall does not follow the rollout, as when
                                it is suspended.
                              format: int64
                              type: integer
                          required:
                          - deployments
                          - generation
                          type: object
                        from:
                          description: The version before the write, if one was known.
                          nullable: true
                          type: string
                        proved:
                          description: Whether a render has shown that it changes
                            the image, and harms nothing.
                          type: boolean
                        provenance:
                          description: What the two versions were built from, if the
                            image says.
                          nullable: true
                          properties:
                            fromRevision:
                              description: That of the version before, if it has the
                                same source.
                              nullable: true
                              type: string
                            labels:
                              additionalProperties:
                                type: string
                              description: The image's labels, if the commit message's
                                template uses them.
                              type: object
                            revision:
                              description: The commit in org.opencontainers.image.revision.
                              nullable: true
                              type: string
                            source:
                              description: The page of the repository in org.opencontainers.image.source.
                              nullable: true
                              type: string
                          type: object
                        pullRequest:
                          description: The page of the pull request that has carried
                            it.
                          nullable: true
                          type: string
                        refreshedAfter:
                          description: The end of the last sync after which Argo CD
                            was asked to assess the Application again.
                          format: date-time
                          nullable: true
                          type: string
                        refreshes:
                          description: How often Argo CD has been asked to fetch the
                            commit.
                          nullable: true
                          properties:
                            count:
                              description: At most three.
                              format: int32
                              type: integer
                            last:
                              description: When it was last asked.
                              format: date-time
                              type: string
                          required:
                          - count
                          - last
                          type: object
                        replaced:
                          description: |-
                            What the Application's entry held before landfall first wrote it. An owner that puts this back
                            has wiped the write.
                          nullable: true
                          type: string
                        repoURL:
                          description: 'For a write to git: the repository.'
                          nullable: true
                          type: string
                        repository:
                          description: The repository that the version belongs to.
                          type: string
                        rollout:
                          description: The time that counts towards rolloutTimeout.
                            Absent until the sync starts.
                          nullable: true
                          properties:
                            runningSince:
                              description: Since when time has been counting. Absent
                                while it does not.
                              format: date-time
                              nullable: true
                              type: string
                            spentSeconds:
                              description: Seconds counted before the last pause.
                              format: int64
                              type: integer
                          required:
                          - spentSeconds
                          type: object
                        selectionHash:
                          description: The selectionHash under which the version was
                            chosen.
                          type: string
                        summary:
                          description: 'For a chart: what changes in the manifests.'
                          items:
                            type: string
                          type: array
                        time:
                          description: When it was written.
                          format: date-time
                          type: string
                        to:
                          description: The version written.
                          type: string
                        uses:
                          description: The objects that have the image in that render.
                          items:
                            properties:
                              group:
                                description: The object's API group.
                                type: string
                              ignored:
                                description: Whether a rule in argocd-cm may hide
                                  a change of its image from Argo CD.
                                type: boolean
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name. Absent if it is generated,
                                  or if the entry stands for several objects.
                                type: string
                              role:
                                description: |-
                                  How a new version reaches its Pods. Rolling: Argo CD's health check waits for all replicas. Manual: a person
                                  replaces them, as under OnDelete or a partition. Unchecked: its health does not tell. Batch: a Job or a
                                  CronJob. Hook: it runs in a sync.
                                type: string
                              version:
                                description: The version that the manifests give it.
                                type: string
                            required:
                            - kind
                            - role
                            - version
                            type: object
                          type: array
                      required:
                      - attempts
                      - digest
                      - repository
                      - selectionHash
                      - time
                      - to
                      type: object
                    reason:
                      description: Why the image is in its state, in one word.
                      type: string
                    rejected:
                      description: The last eight versions that were rolled back,
                        oldest first. landfall.dev/retry clears them.
                      items:
                        properties:
                          fallback:
                            description: The version that its rollback writes.
                            nullable: true
                            type: string
                          message:
                            description: What Argo CD said of the failure, if anything.
                            type: string
                          reason:
                            description: Degraded, SyncFailed or TimedOut.
                            type: string
                          repository:
                            description: The repository that the version belongs to.
                            type: string
                          retryAlone:
                            description: Whether it will be tried once more, alone.
                              It failed beside other images, which may have been the
                              cause.
                            type: boolean
                          stopped:
                            description: 'While it is still asked for: the rollback,
                              and the last newer version, if they could not be written
                              in its place.'
                            items:
                              properties:
                                declined:
                                  description: True if a person has closed its pull
                                    request or undone its commit, false if a render
                                    or a server refused it.
                                  type: boolean
                                version:
                                  description: The version that was to be written.
                                  type: string
                              required:
                              - version
                              type: object
                            type: array
                          time:
                            description: When it was given up.
                            format: date-time
                            type: string
                          version:
                            description: The version that failed.
                            type: string
                        required:
                        - reason
                        - repository
                        - time
                        - version
                        type: object
                      type: array
                    rendered:
                      description: What a render says about the image, where its Pods
                        do not tell enough.
                      nullable: true
                      properties:
                        inputs:
                          description: Identifies the files and settings that were
                            rendered.
                          type: string
                        kinds:
                          description: The kinds of the objects that have it.
                          items:
                            type: string
                          type: array
                        name:
                          description: 'The name that the manifests give the image,
                            if it is not its repository: a mirror''s, say.'
                          nullable: true
                          type: string
                        uses:
                          description: Those objects.
                          items:
                            properties:
                              group:
                                description: The object's API group.
                                type: string
                              ignored:
                                description: Whether a rule in argocd-cm may hide
                                  a change of its image from Argo CD.
                                type: boolean
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name. Absent if it is generated,
                                  or if the entry stands for several objects.
                                type: string
                              role:
                                description: |-
                                  How a new version reaches its Pods. Rolling: Argo CD's health check waits for all replicas. Manual: a person
                                  replaces them, as under OnDelete or a partition. Unchecked: its health does not tell. Batch: a Job or a
                                  CronJob. Hook: it runs in a sync.
                                type: string
                              version:
                                description: The version that the manifests give it.
                                type: string
                            required:
                            - kind
                            - role
                            - version
                            type: object
                          type: array
                        versions:
                          description: Its versions in the source that Argo CD compared
                            last.
                          items:
                            type: string
                          type: array
                      type: object
                    seen:
                      description: 'For select.minAge: versions whose age the registry
                        cannot tell, or whose tag may move on. Best first.'
                      items:
                        properties:
                          time:
                            description: When it was built, or else first seen.
                            format: date-time
                            type: string
                          version:
                            description: As tag@digest.
                            type: string
                        required:
                        - time
                        - version
                        type: object
                      type: array
                    selectionHash:
                      description: Identifies the repository and selection that latest
                        belongs to.
                      type: string
                    since:
                      description: When the reason last changed.
                      format: date-time
                      nullable: true
                      type: string
                    state:
                      description: Applied, Pending, Held, Blocked, Stalled or Unverified.
                      type: string
                    step:
                      description: |-
                        The step of the update that the reason comes from, if that is not its usual one. Git, say, for
                        CredentialsInvalid, which usually comes from the Registry.
                      nullable: true
                      type: string
                    target:
                      description: Where the version is written.
                      nullable: true
                      properties:
                        chart:
                          description: Only in status.charts.
                          nullable: true
                          properties:
                            dependency:
                              description: What its entry in Chart.yaml or in helmCharts
                                goes by.
                              nullable: true
                              type: string
                            name:
                              description: The chart's name.
                              type: string
                            place:
                              description: TargetRevision, Dependency or HelmCharts.
                                Absent until the chart has been found.
                              nullable: true
                              type: string
                            repoURL:
                              description: Its Helm repository or registry.
                              type: string
                          type: object
                        file:
                          description: 'For writeBack.method Git: this image''s file,
                            in place of writeBack.git.path.'
                          maxLength: 1024
                          minLength: 1
                          nullable: true
                          type: string
                        helm:
                          description: 'For a Helm source: the value keys to set,
                            written as for helm --set.'
                          nullable: true
                          properties:
                            digest:
                              description: The key of the digest, for a chart that
                                has one. Naming it implies pinDigest.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            digestPrefix:
                              description: 'sha256: if the chart puts that before
                                the value of digest. By default, a render finds it.'
                              nullable: true
                              pattern: ^sha256:$
                              type: string
                            image:
                              description: The key of the whole reference, for a chart
                                with a single image value.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            prefix:
                              description: |-
                                What the chart puts before the value of tag, such as v, or before that of image, such as
                                registry.example.com/. By default, a render finds it.
                              maxLength: 255
                              minLength: 1
                              nullable: true
                              pattern: ^[-A-Za-z0-9._/:]+$
                              type: string
                            repository:
                              description: The key of the repository. It is written
                                only if the Application uses another repository.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            suffix:
                              description: What the chart puts after the value of
                                tag or image, such as -slim. By default, a render
                                finds it.
                              maxLength: 127
                              minLength: 1
                              nullable: true
                              pattern: ^[-A-Za-z0-9._]+$
                              type: string
                            tag:
                              description: The key of the tag, such as image.tag.
                                It gets tag@digest if a digest is written and has
                                no key.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                        kustomize:
                          description: 'For a Kustomize source: the image to set.'
                          nullable: true
                          properties:
                            name:
                              description: The image's name exactly as the manifests
                                spell it. By default, the repository.
                              maxLength: 255
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                        plugin:
                          description: 'For a plugin source: the names in plugin.env
                            to set.'
                          nullable: true
                          properties:
                            image:
                              description: The variable for the whole reference.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            repository:
                              description: The variable for the repository. It is
                                written only if the Application uses another repository.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            tag:
                              description: The variable for the tag. The plugin receives
                                it with the prefix ARGOCD_ENV_.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                        source:
                          description: |-
                            The name of an entry of spec.sources, or its index from 0. Needed only where several sources
                            could take the image.
                          nullable: true
                          x-kubernetes-int-or-string: true
                      type: object
                  required:
                  - alias
                  - applied
                  - message
                  - reason
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - alias
                x-kubernetes-list-type: map
              message:
                description: The alias and message of the image that most needs attention.
                type: string
              observedGeneration:
                description: The generation of the policy that this status describes.
                format: int64
                nullable: true
                type: integer
              observedRetry:
                description: The last value of the annotation landfall.dev/retry that
                  was acted on.
                nullable: true
                type: string
              outbox:
                description: The messages that notifiers have yet to deliver.
                nullable: true
                properties:
                  notices:
                    description: Those that a notifier has yet to deliver, oldest
                      first.
                    items:
                      properties:
                        approvedBy:
                          description: Who has approved the write.
                          nullable: true
                          type: string
                        command:
                          description: The command that approves the versions.
                          nullable: true
                          type: string
                        commit:
                          description: 'For a write to git: its commit.'
                          nullable: true
                          type: string
                        event:
                          description: What it tells of.
                          type: string
                        id:
                          description: The same in each attempt to deliver it.
                          type: string
                        images:
                          description: The images and charts that it is about.
                          items:
                            properties:
                              alias:
                                description: Its alias in the spec.
                                type: string
                              from:
                                description: The version before, if one is known.
                                nullable: true
                                type: string
                              provenance:
                                description: What the two versions were built from.
                                nullable: true
                                properties:
                                  fromRevision:
                                    description: That of the version before, if it
                                      has the same source.
                                    nullable: true
                                    type: string
                                  labels:
                                    additionalProperties:
                                      type: string
                                    description: The image's labels, if the commit
                                      message's template uses them.
                                    type: object
                                  revision:
                                    description: The commit in org.opencontainers.image.revision.
                                    nullable: true
                                    type: string
                                  source:
                                    description: The page of the repository in org.opencontainers.image.source.
                                    nullable: true
                                    type: string
                                type: object
                              repository:
                                description: Its repository, if that is known.
                                type: string
                              rollback:
                                description: Whether it goes back from a version that
                                  has failed.
                                type: boolean
                              to:
                                description: The version that is written or wanted,
                                  if one is known.
                                nullable: true
                                type: string
                            required:
                            - alias
                            type: object
                          type: array
                        message:
                          description: That cause, in full.
                          type: string
                        notifiers:
                          description: The notifiers that have yet to deliver it.
                          items:
                            type: string
                          type: array
                        pullRequest:
                          description: The page of the write's pull request.
                          nullable: true
                          type: string
                        reason:
                          description: The cause of trouble or of a rollback, in one
                            word.
                          nullable: true
                          type: string
                        time:
                          description: When that was seen.
                          format: date-time
                          type: string
                      required:
                      - event
                      - id
                      - images
                      - notifiers
                      - time
                      type: object
                    type: array
                  told:
                    description: What has been told of an update that has not ended,
                      so that it is not told again.
                    items:
                      properties:
                        alias:
                          description: The image's alias.
                          type: string
                        event:
                          description: What was told of it. Landed stands for RolledBack
                            too.
                          type: string
                        key:
                          description: Identifies the write or the version.
                          type: string
                      required:
                      - alias
                      - event
                      - key
                      type: object
                    type: array
                type: object
              pullRequest:
                description: The pull request that an update waits for, or that was
                  closed.
                nullable: true
                properties:
                  url:
                    description: Its page.
                    type: string
                required:
                - url
                type: object
              reason:
                description: The reason of the image that most needs attention.
                nullable: true
                type: string
              releases:
                description: Up to eight combinations of versions that have run, oldest
                  first. Other policies promote from these.
                items:
                  description: Versions that have run together.
                  properties:
                    healthySeconds:
                      default: 0
                      description: |-
                        The longest that they are known to have run healthy without a break. Time under running is added only when
                        the status changes for another cause.
                      format: int64
                      type: integer
                    images:
                      description: Each image that was seen to run.
                      items:
                        properties:
                          alias:
                            description: The image's alias.
                            maxLength: 63
                            pattern: ^[A-Za-z0-9][-A-Za-z0-9._]*$
                            type: string
                          version:
                            description: As tag@digest.
                            maxLength: 264
                            pattern: ^[A-Za-z0-9_][-A-Za-z0-9._]{0,127}@(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$
                            type: string
                        required:
                        - alias
                        - version
                        type: object
                      type: array
                    running:
                      description: Present while they run healthy.
                      nullable: true
                      properties:
                        deployments:
                          description: How many deployments the Application's history
                            has counted. Present if no Pod shows one of the images.
                          format: int64
                          nullable: true
                          type: integer
                        generation:
                          description: The Application's generation then.
                          format: int64
                          type: integer
                        since:
                          description: When it began.
                          format: date-time
                          type: string
                      required:
                      - generation
                      - since
                      type: object
                    withdrawn:
                      description: Why it is no longer promoted.
                      nullable: true
                      type: string
                  required:
                  - images
                  type: object
                type: array
              state:
                description: The state of the image that most needs attention.
                nullable: true
                type: string
              upstreamUIDs:
                description: The UIDs of the policies that this one follows, directly
                  or not. They show a cycle, across clusters too.
                items:
                  type: string
                type: array
              version:
                description: What runs of that image, such as 1.4.1, or 1.4.1->1.4.2
                  until a write has landed. For display only.
                type: string
              warnings:
                description: What stops nothing, but may surprise.
                items:
                  properties:
                    alias:
                      description: The image that it is about. Absent if it is about
                        the Application.
                      nullable: true
                      type: string
                    message:
                      description: What may surprise, and what to do.
                      type: string
                    reason:
                      description: The kind of warning, in one word.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        title: ImageUpdatePolicy
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: landfall/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: landfall
    app.kubernetes.io/name: landfall
    app.kubernetes.io/version: 0.1.0
  name: imageupdatepolicysets.landfall.dev
spec:
  group: landfall.dev
  names:
    kind: ImageUpdatePolicySet
    plural: imageupdatepolicysets
    shortNames:
    - iups
    singular: imageupdatepolicyset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.matched
      name: Matched
      type: integer
    - jsonPath: .status.applied
      name: Applied
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Makes one ImageUpdatePolicy for each Argo CD Application that
          it selects, and sums up their states.
        properties:
          spec:
            description: Which Applications of the set's namespace get a policy, and
              which policy.
            properties:
              discover:
                description: |-
                  Each Application's policy gets an entry for every image of its render that one of these matches. The first
                  that matches decides.
                items:
                  description: 'One image: where it comes from, which version to choose,
                    and where to write it.'
                  properties:
                    group:
                      description: Images with the same group move in one write, to
                        the best version that all of them have.
                      maxLength: 128
                      nullable: true
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9._]*$|[$][{]app[.]
                      type: string
                    pin:
                      description: |-
                        Hold the image, and its group, at this tag or tag@digest. It may be an older one, or one that select
                        rules out.
                      maxLength: 264
                      nullable: true
                      type: string
                      x-kubernetes-validations:
                      - message: must be one tag, such as 1.4.2, or tag@sha256:…,
                          with no repository
                        rule: self.contains('${app.') || (self.matches('^[A-Za-z0-9_][-A-Za-z0-9._]*(@sha(256|512):[0-9a-f]+)?$'))
                    pinDigest:
                      description: Write tag@digest instead of the tag alone, and
                        follow the tag if it is pushed again.
                      type: boolean
                    pullSecretRef:
                      description: |-
                        A Secret with the registry's login: .dockerconfigjson, .dockercfg, or the keys username,
                        password and url. Without it the registry is read anonymously.
                      nullable: true
                      properties:
                        name:
                          description: The object's name. It is always in the policy's
                            own namespace.
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be one object''s name in the policy''s
                              namespace: lower-case letters, digits, ''-'' and ''.'',
                              with no namespace and no pattern'
                            rule: self.contains('${app.') || (self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'))
                      required:
                      - name
                      type: object
                    repository:
                      description: A glob for the images' names, such as registry.example.com/shop/*.
                      maxLength: 255
                      minLength: 1
                      type: string
                    select:
                      default:
                        strategy: Semver
                      description: How to choose the version. By default, the highest
                        semantic version that is no pre-release.
                      properties:
                        allowDowngrade:
                          description: Write the best version even when it ranks below
                            the current one.
                          type: boolean
                        exclude:
                          description: Globs, such as *-debug, for tags that are never
                            chosen.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 100
                          type: array
                        include:
                          description: |-
                            A regular expression that a tag must match; anchor it with ^ and $. A capture named key is what
                            gets compared, as in ^(?<key>.+)-alpine$. One named build orders the tags whose key is equal.
                          maxLength: 1024
                          minLength: 1
                          nullable: true
                          type: string
                        limit:
                          description: |-
                            For Semver: how far to go from the current version. From 1.4.2, Patch takes any 1.4.x and Minor
                            any 1.x. While the current version is not known, nothing is written.
                          enum:
                          - Patch
                          - Minor
                          - null
                          nullable: true
                          type: string
                        minAge:
                          description: |-
                            Take a version only once it is this old, such as 30m or 72h. Age counts from its build time or,
                            where it has none, from when landfall first saw it.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: must be a duration of at least 1s in the units
                              h, m and s, such as 30s, 2m or 1h30m
                            rule: self.contains('${app.') || (self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                              && duration(self) >= duration('1s'))
                        platforms:
                          description: Platforms, such as linux/arm64 or linux/arm/v7.
                            A tag is chosen only if it has all of them.
                          items:
                            maxLength: 128
                            pattern: ^[a-z0-9]+/[a-z0-9_]+(/[a-z0-9.]+)?$|[$][{]app[.]
                            type: string
                          maxItems: 16
                          type: array
                        range:
                          description: |-
                            For Semver: the allowed versions, as in Helm: 1.x, ~1.2, ^0.2, ">=1.2 <2", "1.2 - 1.4",
                            "1.x || 2.x". A pre-release matches only where the range names one, as in 1.x-0.
                          maxLength: 256
                          minLength: 1
                          nullable: true
                          type: string
                        strategy:
                          default: Semver
                          description: |-
                            Semver takes the highest version in range. Natural takes the last tag with runs of digits
                            compared as numbers, and Alphabetical the last in byte order; both need include. NewestBuild
                            takes the latest creation time. Digest follows the digest of one tag.
                          enum:
                          - Semver
                          - Natural
                          - Alphabetical
                          - NewestBuild
                          - Digest
                          type: string
                        tag:
                          description: 'For Digest: the tag to follow.'
                          maxLength: 128
                          nullable: true
                          type: string
                          x-kubernetes-validations:
                          - message: 'must be one tag, such as prod: letters, digits,
                              ''-'', ''.'' and ''_'''
                            rule: self.contains('${app.') || (self.matches('^[A-Za-z0-9_][-A-Za-z0-9._]*$'))
                      type: object
                      x-kubernetes-validations:
                      - message: 'strategy Digest follows one tag: set tag'
                        rule: self.strategy != 'Digest' || has(self.tag)
                      - message: 'tag works only with strategy Digest: set that strategy,
                          or use range or include'
                        rule: self.strategy == 'Digest' || !has(self.tag)
                      - message: 'range works only with strategy Semver: remove it,
                          or use include'
                        rule: self.strategy == 'Semver' || !has(self.range)
                      - message: 'limit works only with strategy Semver: remove it,
                          or use include'
                        rule: self.strategy == 'Semver' || !has(self.limit)
                      - message: 'strategies Natural and Alphabetical rank any text:
                          set include to say which tags are releases'
                        rule: '!(self.strategy in [''Natural'', ''Alphabetical''])
                          || has(self.include)'
                      - message: 'strategy Digest follows one tag: remove include
                          and exclude'
                        rule: self.strategy != 'Digest' || !(has(self.include) ||
                          has(self.exclude))
                    target:
                      description: Where in the Application the version is written.
                        By default, a render finds it.
                      nullable: true
                      properties:
                        chart:
                          description: Only in status.charts.
                          nullable: true
                          properties:
                            dependency:
                              description: What its entry in Chart.yaml or in helmCharts
                                goes by.
                              nullable: true
                              type: string
                            name:
                              description: The chart's name.
                              type: string
                            place:
                              description: TargetRevision, Dependency or HelmCharts.
                                Absent until the chart has been found.
                              nullable: true
                              type: string
                            repoURL:
                              description: Its Helm repository or registry.
                              type: string
                          type: object
                        file:
                          description: 'For writeBack.method Git: this image''s file,
                            in place of writeBack.git.path.'
                          maxLength: 1024
                          minLength: 1
                          nullable: true
                          type: string
                        helm:
                          description: 'For a Helm source: the value keys to set,
                            written as for helm --set.'
                          nullable: true
                          properties:
                            digest:
                              description: The key of the digest, for a chart that
                                has one. Naming it implies pinDigest.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            digestPrefix:
                              description: 'sha256: if the chart puts that before
                                the value of digest. By default, a render finds it.'
                              nullable: true
                              pattern: ^sha256:$|[$][{]app[.]
                              type: string
                            image:
                              description: The key of the whole reference, for a chart
                                with a single image value.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            prefix:
                              description: |-
                                What the chart puts before the value of tag, such as v, or before that of image, such as
                                registry.example.com/. By default, a render finds it.
                              maxLength: 255
                              minLength: 1
                              nullable: true
                              pattern: ^[-A-Za-z0-9._/:]+$|[$][{]app[.]
                              type: string
                            repository:
                              description: The key of the repository. It is written
                                only if the Application uses another repository.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            suffix:
                              description: What the chart puts after the value of
                                tag or image, such as -slim. By default, a render
                                finds it.
                              maxLength: 128
                              minLength: 1
                              nullable: true
                              pattern: ^[-A-Za-z0-9._]+$|[$][{]app[.]
                              type: string
                            tag:
                              description: The key of the tag, such as image.tag.
                                It gets tag@digest if a digest is written and has
                                no key.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                        kustomize:
                          description: 'For a Kustomize source: the image to set.'
                          nullable: true
                          properties:
                            name:
                              description: The image's name exactly as the manifests
                                spell it. By default, the repository.
                              maxLength: 255
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                        plugin:
                          description: 'For a plugin source: the names in plugin.env
                            to set.'
                          nullable: true
                          properties:
                            image:
                              description: The variable for the whole reference.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            repository:
                              description: The variable for the repository. It is
                                written only if the Application uses another repository.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            tag:
                              description: The variable for the tag. The plugin receives
                                it with the prefix ARGOCD_ENV_.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                        source:
                          description: |-
                            The name of an entry of spec.sources, or its index from 0. Needed only where several sources
                            could take the image.
                          nullable: true
                          x-kubernetes-int-or-string: true
                      type: object
                    verify:
                      description: Write only a version that is signed. It implies
                        pinDigest, so that what was verified is what runs.
                      nullable: true
                      properties:
                        cosign:
                          description: A signature that cosign has made with a key.
                          properties:
                            secretRef:
                              description: A Secret with the public key under cosign.pub.
                                With several keys there, one signature is enough.
                              properties:
                                name:
                                  description: The object's name. It is always in
                                    the policy's own namespace.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'must be one object''s name in the policy''s
                                      namespace: lower-case letters, digits, ''-''
                                      and ''.'', with no namespace and no pattern'
                                    rule: self.contains('${app.') || (self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'))
                              required:
                              - name
                              type: object
                          required:
                          - secretRef
                          type: object
                      required:
                      - cosign
                      type: object
                  required:
                  - repository
                  type: object
                  x-kubernetes-validations:
                  - message: 'target takes one of helm, kustomize and plugin: remove
                      the others'
                    rule: '!has(self.target) || [has(self.target.helm), has(self.target.kustomize),
                      has(self.target.plugin)].filter(x, x).size() <= 1'
                  - message: target.helm needs tag (the key of the tag) or image (the
                      key of the whole reference); digest alone works only with strategy
                      Digest
                    rule: '!has(self.target) || !has(self.target.helm) || has(self.target.helm.tag)
                      || has(self.target.helm.image) || (has(self.target.helm.digest)
                      && has(self.select) && self.select.strategy == ''Digest'')'
                  - message: 'target.helm.image holds the whole reference: remove
                      tag, repository and digest, or remove image'
                    rule: '!has(self.target) || !has(self.target.helm) || !has(self.target.helm.image)
                      || !(has(self.target.helm.tag) || has(self.target.helm.repository)
                      || has(self.target.helm.digest))'
                  - message: 'in target.helm, prefix and suffix go with tag or image,
                      and digestPrefix with digest: name that key, or remove them'
                    rule: '!has(self.target) || !has(self.target.helm) || ((has(self.target.helm.digest)
                      || !has(self.target.helm.digestPrefix)) && (has(self.target.helm.tag)
                      || has(self.target.helm.image) || !(has(self.target.helm.prefix)
                      || has(self.target.helm.suffix))))'
                  - message: target.plugin needs either tag (with repository, if you
                      like) or image alone
                    rule: '!has(self.target) || !has(self.target.plugin) || (has(self.target.plugin.image)
                      ? !has(self.target.plugin.tag) && !has(self.target.plugin.repository)
                      : has(self.target.plugin.tag))'
                  - message: 'a chart belongs in charts: remove target.chart'
                    rule: '!has(self.target) || !has(self.target.chart)'
                  - message: 'a group moves to a version that all its images have,
                      and strategy Digest has none: remove group'
                    rule: '!has(self.group) || !has(self.select) || self.select.strategy
                      != ''Digest'''
                maxItems: 32
                minItems: 1
                type: array
              excludeNamePatterns:
                description: Globs for the names of Applications that are left out.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 10000
                type: array
              namePatterns:
                description: Globs, such as shop-*, of which an Application's name
                  must match one. By default, any name.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 1000
                minItems: 1
                type: array
              priority:
                description: |-
                  Of several sets that select one Application, that with the highest gets it, and of equals the older.
                  0 by default.
                format: int32
                nullable: true
                type: integer
              selector:
                description: The labels that an Application must have.
                nullable: true
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: A label selector requirement is a selector that
                        contains values, a key, and an operator that relates the key
                        and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: operator represents a key's relationship to
                            a set of values. Valid operators are In, NotIn, Exists
                            and DoesNotExist.
                          type: string
                        values:
                          description: values is an array of string values. If the
                            operator is In or NotIn, the values array must be non-empty.
                            If the operator is Exists or DoesNotExist, the values
                            array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: matchLabels is a map of {key,value} pairs. A single
                      {key,value} in the matchLabels map is equivalent to an element
                      of matchExpressions, whose key field is "key", the operator
                      is "In", and the values array contains only "value". The requirements
                      are ANDed.
                    type: object
                type: object
              template:
                default:
                  spec: {}
                description: |-
                  Each policy, which is named after its Application. Its text may have ${app.name}, ${app.namespace},
                  ${app.project}, ${app.labels.KEY}, ${app.annotations.KEY}, ${app.destination.name} and
                  ${app.destination.namespace}.
                properties:
                  metadata:
                    description: What each policy gets beside the label landfall.dev/set.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations. A new value in landfall.dev/retry
                          retries all the policies.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels, such as that of a shard.
                        type: object
                    type: object
                  spec:
                    default: {}
                    description: The spec of an ImageUpdatePolicy, without applicationRef.
                    properties:
                      approval:
                        description: |-
                          Manual holds each version until an ImageUpdateApproval names it. A rollback and a pin need none. Automatic by
                          default.
                        enum:
                        - Automatic
                        - Manual
                        - null
                        nullable: true
                        type: string
                      charts:
                        description: The Helm charts to keep up to date, each under
                          an alias of its own.
                        items:
                          description: One Helm chart. Its name and its repository
                            come from the Application.
                          properties:
                            alias:
                              description: A name for this chart, which no other chart
                                or image of the policy has. The status uses it.
                              maxLength: 128
                              pattern: ^[A-Za-z0-9][-A-Za-z0-9._]*$|[$][{]app[.]
                              type: string
                            dependency:
                              description: |-
                                The name or alias of a dependency in Chart.yaml, or the name or releaseName of an entry in a kustomization's
                                helmCharts. Needed only where there are several.
                              maxLength: 253
                              minLength: 1
                              nullable: true
                              type: string
                            file:
                              description: 'For writeBack.method Git: the file with
                                the Application''s manifest, where landfall cannot
                                find that itself.'
                              maxLength: 1024
                              minLength: 1
                              nullable: true
                              type: string
                            pin:
                              description: Hold the chart at this version. It may
                                be an older one, or one that select rules out.
                              maxLength: 128
                              nullable: true
                              pattern: ^v?[0-9]+\.[0-9]+[-+A-Za-z0-9._]*$|[$][{]app[.]
                              type: string
                            select:
                              default: {}
                              description: How to choose the version. By default,
                                the highest that is no pre-release.
                              properties:
                                allowDowngrade:
                                  description: Write the best version even when it
                                    ranks below the current one.
                                  type: boolean
                                exclude:
                                  description: Globs, such as 4.3.*, for versions
                                    that are never chosen.
                                  items:
                                    maxLength: 256
                                    minLength: 1
                                    type: string
                                  maxItems: 100
                                  type: array
                                limit:
                                  description: How far to go from the current version.
                                    From 4.2.1, Patch takes any 4.2.x and Minor any
                                    4.x.
                                  enum:
                                  - Patch
                                  - Minor
                                  - null
                                  nullable: true
                                  type: string
                                minAge:
                                  description: |-
                                    Take a version only once it is this old, such as 72h. Age counts from when the repository says that it was
                                    published or, where it does not, from when landfall first saw it.
                                  maxLength: 128
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be a duration of at least 1s in
                                      the units h, m and s, such as 30s, 2m or 1h30m
                                    rule: self.contains('${app.') || (self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                                      && duration(self) >= duration('1s'))
                                range:
                                  description: 'The allowed versions, as in Helm:
                                    4.x, ~4.2, ">=4.2 <6". A pre-release matches only
                                    where the range names one.'
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                              type: object
                            source:
                              description: The name of an entry of spec.sources, or
                                its index from 0. Needed only where several have a
                                chart.
                              nullable: true
                              x-kubernetes-int-or-string: true
                          required:
                          - alias
                          type: object
                        maxItems: 16
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - alias
                        x-kubernetes-list-type: map
                      degradedFor:
                        description: How long the Application must be Degraded before
                          a version has failed. 1m by default.
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration in the units h, m and s, such
                            as 0s, 30s, 2m or 1h30m
                          rule: self.contains('${app.') || (self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                            && duration(self) >= duration('0s'))
                      dryRun:
                        description: Look and report what would be written, but never
                          write.
                        type: boolean
                      healthyFor:
                        description: |-
                          How long a written version must stay healthy before it is Applied. Until then it is Soaking, and newer
                          versions wait. 0s by default.
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration in the units h, m and s, such
                            as 0s, 30s, 2m or 1h30m
                          rule: self.contains('${app.') || (self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                            && duration(self) >= duration('0s'))
                      images:
                        description: The images to keep up to date, each under an
                          alias of its own.
                        items:
                          description: 'One image: where it comes from, which version
                            to choose, and where to write it.'
                          properties:
                            alias:
                              description: A name for this image, unique in the policy.
                                The status uses it.
                              maxLength: 128
                              type: string
                              x-kubernetes-validations:
                              - message: must start with a letter or digit, and hold
                                  only letters, digits, '-', '.' and '_'
                                rule: self.contains('${app.') || (self.matches('^[A-Za-z0-9][-A-Za-z0-9._]*$'))
                            group:
                              description: Images with the same group move in one
                                write, to the best version that all of them have.
                              maxLength: 128
                              nullable: true
                              pattern: ^[A-Za-z0-9][-A-Za-z0-9._]*$|[$][{]app[.]
                              type: string
                            pin:
                              description: |-
                                Hold the image, and its group, at this tag or tag@digest. It may be an older one, or one that select
                                rules out.
                              maxLength: 264
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be one tag, such as 1.4.2, or tag@sha256:…,
                                  with no repository
                                rule: self.contains('${app.') || (self.matches('^[A-Za-z0-9_][-A-Za-z0-9._]*(@sha(256|512):[0-9a-f]+)?$'))
                            pinDigest:
                              description: Write tag@digest instead of the tag alone,
                                and follow the tag if it is pushed again.
                              type: boolean
                            pullSecretRef:
                              description: |-
                                A Secret with the registry's login: .dockerconfigjson, .dockercfg, or the keys username,
                                password and url. Without it the registry is read anonymously.
                              nullable: true
                              properties:
                                name:
                                  description: The object's name. It is always in
                                    the policy's own namespace.
                                  maxLength: 253
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'must be one object''s name in the policy''s
                                      namespace: lower-case letters, digits, ''-''
                                      and ''.'', with no namespace and no pattern'
                                    rule: self.contains('${app.') || (self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'))
                              required:
                              - name
                              type: object
                            repository:
                              description: The image without tag or digest, such as
                                registry.example.com:5000/shop/api or nginx.
                              maxLength: 255
                              minLength: 1
                              type: string
                              x-kubernetes-validations:
                              - message: 'must be an image name, not a URL: remove
                                  the scheme'
                                rule: self.contains('${app.') || (!self.contains('://'))
                              - message: 'must have no tag and no digest: choose the
                                  version with select.range or select.tag'
                                rule: self.contains('${app.') || (!self.contains('@')
                                  && !self.matches(':[^/]*$'))
                            select:
                              default:
                                strategy: Semver
                              description: How to choose the version. By default,
                                the highest semantic version that is no pre-release.
                              properties:
                                allowDowngrade:
                                  description: Write the best version even when it
                                    ranks below the current one.
                                  type: boolean
                                exclude:
                                  description: Globs, such as *-debug, for tags that
                                    are never chosen.
                                  items:
                                    maxLength: 256
                                    minLength: 1
                                    type: string
                                  maxItems: 100
                                  type: array
                                include:
                                  description: |-
                                    A regular expression that a tag must match; anchor it with ^ and $. A capture named key is what
                                    gets compared, as in ^(?<key>.+)-alpine$. One named build orders the tags whose key is equal.
                                  maxLength: 1024
                                  minLength: 1
                                  nullable: true
                                  type: string
                                limit:
                                  description: |-
                                    For Semver: how far to go from the current version. From 1.4.2, Patch takes any 1.4.x and Minor
                                    any 1.x. While the current version is not known, nothing is written.
                                  enum:
                                  - Patch
                                  - Minor
                                  - null
                                  nullable: true
                                  type: string
                                minAge:
                                  description: |-
                                    Take a version only once it is this old, such as 30m or 72h. Age counts from its build time or,
                                    where it has none, from when landfall first saw it.
                                  maxLength: 128
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must be a duration of at least 1s in
                                      the units h, m and s, such as 30s, 2m or 1h30m
                                    rule: self.contains('${app.') || (self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                                      && duration(self) >= duration('1s'))
                                platforms:
                                  description: Platforms, such as linux/arm64 or linux/arm/v7.
                                    A tag is chosen only if it has all of them.
                                  items:
                                    maxLength: 128
                                    pattern: ^[a-z0-9]+/[a-z0-9_]+(/[a-z0-9.]+)?$|[$][{]app[.]
                                    type: string
                                  maxItems: 16
                                  type: array
                                range:
                                  description: |-
                                    For Semver: the allowed versions, as in Helm: 1.x, ~1.2, ^0.2, ">=1.2 <2", "1.2 - 1.4",
                                    "1.x || 2.x". A pre-release matches only where the range names one, as in 1.x-0.
                                  maxLength: 256
                                  minLength: 1
                                  nullable: true
                                  type: string
                                strategy:
                                  default: Semver
                                  description: |-
                                    Semver takes the highest version in range. Natural takes the last tag with runs of digits
                                    compared as numbers, and Alphabetical the last in byte order; both need include. NewestBuild
                                    takes the latest creation time. Digest follows the digest of one tag.
                                  enum:
                                  - Semver
                                  - Natural
                                  - Alphabetical
                                  - NewestBuild
                                  - Digest
                                  type: string
                                tag:
                                  description: 'For Digest: the tag to follow.'
                                  maxLength: 128
                                  nullable: true
                                  type: string
                                  x-kubernetes-validations:
                                  - message: 'must be one tag, such as prod: letters,
                                      digits, ''-'', ''.'' and ''_'''
                                    rule: self.contains('${app.') || (self.matches('^[A-Za-z0-9_][-A-Za-z0-9._]*$'))
                              type: object
                              x-kubernetes-validations:
                              - message: 'strategy Digest follows one tag: set tag'
                                rule: self.strategy != 'Digest' || has(self.tag)
                              - message: 'tag works only with strategy Digest: set
                                  that strategy, or use range or include'
                                rule: self.strategy == 'Digest' || !has(self.tag)
                              - message: 'range works only with strategy Semver: remove
                                  it, or use include'
                                rule: self.strategy == 'Semver' || !has(self.range)
                              - message: 'limit works only with strategy Semver: remove
                                  it, or use include'
                                rule: self.strategy == 'Semver' || !has(self.limit)
                              - message: 'strategies Natural and Alphabetical rank
                                  any text: set include to say which tags are releases'
                                rule: '!(self.strategy in [''Natural'', ''Alphabetical''])
                                  || has(self.include)'
                              - message: 'strategy Digest follows one tag: remove
                                  include and exclude'
                                rule: self.strategy != 'Digest' || !(has(self.include)
                                  || has(self.exclude))
                            target:
                              description: Where in the Application the version is
                                written. By default, a render finds it.
                              nullable: true
                              properties:
                                chart:
                                  description: Only in status.charts.
                                  nullable: true
                                  properties:
                                    dependency:
                                      description: What its entry in Chart.yaml or
                                        in helmCharts goes by.
                                      nullable: true
                                      type: string
                                    name:
                                      description: The chart's name.
                                      type: string
                                    place:
                                      description: TargetRevision, Dependency or HelmCharts.
                                        Absent until the chart has been found.
                                      nullable: true
                                      type: string
                                    repoURL:
                                      description: Its Helm repository or registry.
                                      type: string
                                  type: object
                                file:
                                  description: 'For writeBack.method Git: this image''s
                                    file, in place of writeBack.git.path.'
                                  maxLength: 1024
                                  minLength: 1
                                  nullable: true
                                  type: string
                                helm:
                                  description: 'For a Helm source: the value keys
                                    to set, written as for helm --set.'
                                  nullable: true
                                  properties:
                                    digest:
                                      description: The key of the digest, for a chart
                                        that has one. Naming it implies pinDigest.
                                      maxLength: 256
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    digestPrefix:
                                      description: 'sha256: if the chart puts that
                                        before the value of digest. By default, a
                                        render finds it.'
                                      nullable: true
                                      pattern: ^sha256:$|[$][{]app[.]
                                      type: string
                                    image:
                                      description: The key of the whole reference,
                                        for a chart with a single image value.
                                      maxLength: 256
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    prefix:
                                      description: |-
                                        What the chart puts before the value of tag, such as v, or before that of image, such as
                                        registry.example.com/. By default, a render finds it.
                                      maxLength: 255
                                      minLength: 1
                                      nullable: true
                                      pattern: ^[-A-Za-z0-9._/:]+$|[$][{]app[.]
                                      type: string
                                    repository:
                                      description: The key of the repository. It is
                                        written only if the Application uses another
                                        repository.
                                      maxLength: 256
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    suffix:
                                      description: What the chart puts after the value
                                        of tag or image, such as -slim. By default,
                                        a render finds it.
                                      maxLength: 128
                                      minLength: 1
                                      nullable: true
                                      pattern: ^[-A-Za-z0-9._]+$|[$][{]app[.]
                                      type: string
                                    tag:
                                      description: The key of the tag, such as image.tag.
                                        It gets tag@digest if a digest is written
                                        and has no key.
                                      maxLength: 256
                                      minLength: 1
                                      nullable: true
                                      type: string
                                  type: object
                                kustomize:
                                  description: 'For a Kustomize source: the image
                                    to set.'
                                  nullable: true
                                  properties:
                                    name:
                                      description: The image's name exactly as the
                                        manifests spell it. By default, the repository.
                                      maxLength: 255
                                      minLength: 1
                                      nullable: true
                                      type: string
                                  type: object
                                plugin:
                                  description: 'For a plugin source: the names in
                                    plugin.env to set.'
                                  nullable: true
                                  properties:
                                    image:
                                      description: The variable for the whole reference.
                                      maxLength: 256
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    repository:
                                      description: The variable for the repository.
                                        It is written only if the Application uses
                                        another repository.
                                      maxLength: 256
                                      minLength: 1
                                      nullable: true
                                      type: string
                                    tag:
                                      description: The variable for the tag. The plugin
                                        receives it with the prefix ARGOCD_ENV_.
                                      maxLength: 256
                                      minLength: 1
                                      nullable: true
                                      type: string
                                  type: object
                                source:
                                  description: |-
                                    The name of an entry of spec.sources, or its index from 0. Needed only where several sources
                                    could take the image.
                                  nullable: true
                                  x-kubernetes-int-or-string: true
                              type: object
                            verify:
                              description: Write only a version that is signed. It
                                implies pinDigest, so that what was verified is what
                                runs.
                              nullable: true
                              properties:
                                cosign:
                                  description: A signature that cosign has made with
                                    a key.
                                  properties:
                                    secretRef:
                                      description: A Secret with the public key under
                                        cosign.pub. With several keys there, one signature
                                        is enough.
                                      properties:
                                        name:
                                          description: The object's name. It is always
                                            in the policy's own namespace.
                                          maxLength: 253
                                          type: string
                                          x-kubernetes-validations:
                                          - message: 'must be one object''s name in
                                              the policy''s namespace: lower-case
                                              letters, digits, ''-'' and ''.'', with
                                              no namespace and no pattern'
                                            rule: self.contains('${app.') || (self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'))
                                      required:
                                      - name
                                      type: object
                                  required:
                                  - secretRef
                                  type: object
                              required:
                              - cosign
                              type: object
                          required:
                          - alias
                          - repository
                          type: object
                          x-kubernetes-validations:
                          - message: 'target takes one of helm, kustomize and plugin:
                              remove the others'
                            rule: '!has(self.target) || [has(self.target.helm), has(self.target.kustomize),
                              has(self.target.plugin)].filter(x, x).size() <= 1'
                          - message: target.helm needs tag (the key of the tag) or
                              image (the key of the whole reference); digest alone
                              works only with strategy Digest
                            rule: '!has(self.target) || !has(self.target.helm) ||
                              has(self.target.helm.tag) || has(self.target.helm.image)
                              || (has(self.target.helm.digest) && has(self.select)
                              && self.select.strategy == ''Digest'')'
                          - message: 'target.helm.image holds the whole reference:
                              remove tag, repository and digest, or remove image'
                            rule: '!has(self.target) || !has(self.target.helm) ||
                              !has(self.target.helm.image) || !(has(self.target.helm.tag)
                              || has(self.target.helm.repository) || has(self.target.helm.digest))'
                          - message: 'in target.helm, prefix and suffix go with tag
                              or image, and digestPrefix with digest: name that key,
                              or remove them'
                            rule: '!has(self.target) || !has(self.target.helm) ||
                              ((has(self.target.helm.digest) || !has(self.target.helm.digestPrefix))
                              && (has(self.target.helm.tag) || has(self.target.helm.image)
                              || !(has(self.target.helm.prefix) || has(self.target.helm.suffix))))'
                          - message: target.plugin needs either tag (with repository,
                              if you like) or image alone
                            rule: '!has(self.target) || !has(self.target.plugin) ||
                              (has(self.target.plugin.image) ? !has(self.target.plugin.tag)
                              && !has(self.target.plugin.repository) : has(self.target.plugin.tag))'
                          - message: 'a chart belongs in charts: remove target.chart'
                            rule: '!has(self.target) || !has(self.target.chart)'
                          - message: 'a group moves to a version that all its images
                              have, and strategy Digest has none: remove group'
                            rule: '!has(self.group) || !has(self.select) || self.select.strategy
                              != ''Digest'''
                        maxItems: 100
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - alias
                        x-kubernetes-list-type: map
                      interval:
                        default: 2m
                        description: How often to list the registry, such as 30s,
                          2m or 1h30m. At least 1s.
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration of at least 1s in the units
                            h, m and s, such as 30s, 2m or 1h30m
                          rule: self.contains('${app.') || (self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                            && duration(self) >= duration('1s'))
                      preflight:
                        default: Auto
                        description: |-
                          Whether to render the source before a write, and stop one that would not work. Where it cannot be
                          rendered, Auto writes with a warning and Required does not write. Disabled renders nothing.
                        enum:
                        - Auto
                        - Required
                        - Disabled
                        type: string
                      promotion:
                        description: 'Take only versions that have run together, and
                          healthy, under other policies: staging''s, say.'
                        nullable: true
                        properties:
                          from:
                            description: The upstream policies. A release must have
                              passed all of them, and each must have this policy's
                              aliases.
                            items:
                              properties:
                                kubeconfigSecretRef:
                                  description: |-
                                    For an upstream in another cluster: a Secret with a kubeconfig under the key kubeconfig. That must hold its
                                    token or certificate itself, and may name no program and no file.
                                  nullable: true
                                  properties:
                                    name:
                                      description: The object's name. It is always
                                        in the policy's own namespace.
                                      maxLength: 253
                                      type: string
                                      x-kubernetes-validations:
                                      - message: 'must be one object''s name in the
                                          policy''s namespace: lower-case letters,
                                          digits, ''-'' and ''.'', with no namespace
                                          and no pattern'
                                        rule: self.contains('${app.') || (self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'))
                                  required:
                                  - name
                                  type: object
                                name:
                                  description: The ImageUpdatePolicy's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$|[$][{]app[.]
                                  type: string
                                namespace:
                                  description: |-
                                    By default, this policy's. In another, the upstream must name this policy's namespace in its annotation
                                    landfall.dev/promote-to.
                                  maxLength: 128
                                  nullable: true
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$|[$][{]app[.]
                                  type: string
                              required:
                              - name
                              type: object
                            maxItems: 16
                            minItems: 1
                            type: array
                          soak:
                            description: How long a release must have run healthy
                              in each, without a break, such as 2h. 0s by default.
                            maxLength: 128
                            type: string
                            x-kubernetes-validations:
                            - message: must be a duration in the units h, m and s,
                                such as 0s, 30s, 2m or 1h30m
                              rule: self.contains('${app.') || (self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                                && duration(self) >= duration('0s'))
                        required:
                        - from
                        type: object
                      rollback:
                        default: Never
                        description: |-
                          OnFailure writes the last healthy version back when a new one ends Degraded, SyncFailed or TimedOut,
                          and does not take that one again.
                        enum:
                        - Never
                        - OnFailure
                        type: string
                      rolloutTimeout:
                        default: 15m
                        description: |-
                          How long a rollout may take, from the start of its sync, until it is TimedOut. Waiting for a
                          person, a sync window or a paused rollout does not count.
                        maxLength: 128
                        type: string
                        x-kubernetes-validations:
                        - message: must be a duration of at least 1s in the units
                            h, m and s, such as 30s, 2m or 1h30m
                          rule: self.contains('${app.') || (self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                            && duration(self) >= duration('1s'))
                      suspend:
                        description: Stop looking at registries and stop writing.
                          What was written stays.
                        type: boolean
                      windows:
                        description: When updates may be written. By default, at any
                          time. A rollback waits for no window.
                        items:
                          description: A time, recurring, in which updates are or
                            are not written.
                          properties:
                            duration:
                              description: How long it lasts, such as 8h.
                              maxLength: 128
                              type: string
                              x-kubernetes-validations:
                              - message: must be a duration of at least 1s in the
                                  units h, m and s, such as 30s, 2m or 1h30m
                                rule: self.contains('${app.') || (self.matches('^([0-9]{1,6}([.][0-9]{1,3})?(ms|s|m|h))+$')
                                  && duration(self) >= duration('1s'))
                            kind:
                              description: Nothing is written during a Deny window.
                                If there are Allow windows, nothing is written outside
                                them.
                              enum:
                              - Allow
                              - Deny
                              type: string
                            schedule:
                              description: 'When it starts, as a cron line: minute,
                                hour, day of the month, month and day of the week.'
                              maxLength: 256
                              type: string
                              x-kubernetes-validations:
                              - message: must be a cron line of five fields (minute,
                                  hour, day, month, weekday), such as "0 9 * * MON-FRI"
                                rule: self.contains('${app.') || (self.matches('^
                                  *([-0-9*/,]+ +){2}([-0-9A-Za-z*/,?#]+ +){2}[-0-9A-Za-z*/,?#]+
                                  *$'))
                            timeZone:
                              description: The zone of the schedule, such as Europe/Berlin.
                                UTC by default.
                              maxLength: 128
                              minLength: 1
                              nullable: true
                              type: string
                              x-kubernetes-validations:
                              - message: must be the name of a time zone, such as
                                  Europe/Berlin or UTC
                                rule: self.contains('${app.') || (self.matches('^[A-Z]')
                                  && self != 'Local' && timestamp('2026-01-01T00:00:00Z').getHours(self)
                                  >= 0)
                          required:
                          - duration
                          - kind
                          - schedule
                          type: object
                        maxItems: 32
                        type: array
                      writeBack:
                        description: Where updates are written.
                        nullable: true
                        properties:
                          git:
                            description: |-
                              For the method Git. By default, landfall commits an override file to the branch that the
                              Application follows, with Argo CD's credentials.
                            nullable: true
                            properties:
                              branch:
                                description: The base branch. By default, the source's
                                  targetRevision, which must then be a branch or HEAD.
                                maxLength: 200
                                minLength: 1
                                nullable: true
                                type: string
                              commit:
                                description: Who commits, and with what message.
                                nullable: true
                                properties:
                                  author:
                                    description: The author and committer.
                                    nullable: true
                                    properties:
                                      email:
                                        description: A forge shows a signature as
                                          verified only if this is an address of the
                                          key's owner.
                                        maxLength: 254
                                        minLength: 1
                                        pattern: ^[^<>\s]+$|[$][{]app[.]
                                        type: string
                                      name:
                                        description: Such as Image Updates.
                                        maxLength: 128
                                        minLength: 1
                                        pattern: ^[^<>\n]+$|[$][{]app[.]
                                        type: string
                                    required:
                                    - email
                                    - name
                                    type: object
                                  message:
                                    description: |-
                                      A Jinja template with application, namespace, policy and changes. Each change has alias,
                                      repository, from, to and file. Versions that it leaves out are added below it.
                                    maxLength: 4096
                                    minLength: 1
                                    nullable: true
                                    type: string
                                  signOff:
                                    description: Add a Signed-off-by line for the
                                      author.
                                    nullable: true
                                    type: boolean
                                  signing:
                                    description: Sign each commit.
                                    nullable: true
                                    properties:
                                      secretRef:
                                        description: |-
                                          A Secret with an SSH or an armoured OpenPGP private key in signingKey, and its passphrase, if it
                                          has one, in passphrase.
                                        properties:
                                          name:
                                            description: The object's name. It is
                                              always in the policy's own namespace.
                                            maxLength: 253
                                            type: string
                                            x-kubernetes-validations:
                                            - message: 'must be one object''s name
                                                in the policy''s namespace: lower-case
                                                letters, digits, ''-'' and ''.'',
                                                with no namespace and no pattern'
                                              rule: self.contains('${app.') || (self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'))
                                        required:
                                        - name
                                        type: object
                                    required:
                                    - secretRef
                                    type: object
                                type: object
                              copyEntries:
                                description: |-
                                  Let an override file take a copy of the Application's list, which its own list would hide. Later
                                  changes to that list in the Application then have no effect.
                                type: boolean
                              path:
                                description: |-
                                  The file or folder, from the source's path, or from the repository's root with a leading slash.
                                  Needed only where several files could be meant.
                                maxLength: 1024
                                minLength: 1
                                nullable: true
                                type: string
                              pullRequest:
                                description: Open a pull request, and wait until it
                                  is merged. {} is enough for a well-known host.
                                nullable: true
                                properties:
                                  apiURL:
                                    description: |-
                                      Where the forge's API is, such as https://git.example.com/api/v1. By default, its usual place on
                                      the repository's host.
                                    maxLength: 1024
                                    nullable: true
                                    pattern: ^https?://[^@/]+(/.*)?$|[$][{]app[.]
                                    type: string
                                  autoMerge:
                                    description: |-
                                      Merge the request once all of its checks have passed, and the forge allows it. In a project with CI, a
                                      request with no check yet is not merged.
                                    nullable: true
                                    type: boolean
                                  labels:
                                    description: Labels for the request. Neither Bitbucket
                                      has any.
                                    items:
                                      maxLength: 128
                                      minLength: 1
                                      type: string
                                    maxItems: 20
                                    nullable: true
                                    type: array
                                  mergeMethod:
                                    description: |-
                                      How autoMerge merges. By default, in a way that the base branch allows. GitHub and Azure DevOps have no
                                      FastForward, and GitLab has no Rebase.
                                    enum:
                                    - Merge
                                    - Squash
                                    - Rebase
                                    - FastForward
                                    - null
                                    nullable: true
                                    type: string
                                  provider:
                                    description: |-
                                      Needed unless the host is github.com, gitlab.com, gitea.com, codeberg.org, bitbucket.org or
                                      dev.azure.com. Bitbucket is Bitbucket Cloud, and BitbucketDataCenter the one that you host.
                                    enum:
                                    - GitHub
                                    - GitLab
                                    - Gitea
                                    - Forgejo
                                    - Bitbucket
                                    - AzureDevOps
                                    - BitbucketDataCenter
                                    - null
                                    nullable: true
                                    type: string
                                  secretRef:
                                    description: |-
                                      A Secret with url and a token, in password or token. By default, the login that pushes, which must
                                      then be no SSH key.
                                    nullable: true
                                    properties:
                                      name:
                                        description: The object's name. It is always
                                          in the policy's own namespace.
                                        maxLength: 253
                                        type: string
                                        x-kubernetes-validations:
                                        - message: 'must be one object''s name in
                                            the policy''s namespace: lower-case letters,
                                            digits, ''-'' and ''.'', with no namespace
                                            and no pattern'
                                          rule: self.contains('${app.') || (self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'))
                                    required:
                                    - name
                                    type: object
                                type: object
                                x-kubernetes-map-type: atomic
                              pushBranch:
                                description: |-
                                  Commit to this branch instead, and wait until it is merged. It is made from the base if it does
                                  not exist, and is never forced.
                                maxLength: 200
                                minLength: 1
                                nullable: true
                                type: string
                              repoURL:
                                description: |-
                                  The repository, over HTTPS or SSH, if it is not the source's. One that the Application does not use
                                  needs secretRef.
                                maxLength: 1024
                                minLength: 1
                                nullable: true
                                type: string
                                x-kubernetes-validations:
                                - message: must be an https://, ssh:// or user@host:path
                                    address
                                  rule: self.contains('${app.') || (self.matches('^((https?|ssh)://|[^/:]+:[^/:]|[^/:]+@[^/:]+:/)'))
                                - message: 'must hold no password: put the login in
                                    a Secret, and name it in secretRef'
                                  rule: self.contains('${app.') || (!self.matches('^[a-z]+://[^/]*:[^/]*@'))
                              secretRef:
                                description: |-
                                  A Secret with url and a login, in the keys of Argo CD's repository Secrets. By default, Argo CD's
                                  own Secrets are used.
                                nullable: true
                                properties:
                                  name:
                                    description: The object's name. It is always in
                                      the policy's own namespace.
                                    maxLength: 253
                                    type: string
                                    x-kubernetes-validations:
                                    - message: 'must be one object''s name in the
                                        policy''s namespace: lower-case letters, digits,
                                        ''-'' and ''.'', with no namespace and no
                                        pattern'
                                      rule: self.contains('${app.') || (self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'))
                                required:
                                - name
                                type: object
                              target:
                                description: |-
                                  OverrideFile, the default, is the Application's .argocd-source-NAME.yaml. Kustomization is the
                                  images of a kustomization.yaml, HelmValues a values file, and Manifest the image fields of plain
                                  YAML. ApplicationManifest is a child Application's own YAML in its parent's repository.
                                enum:
                                - OverrideFile
                                - Kustomization
                                - HelmValues
                                - Manifest
                                - ApplicationManifest
                                - null
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-validations:
                            - message: 'a pull request needs two branches: remove
                                pushBranch, or name another'
                              rule: '!has(self.pullRequest) || !has(self.branch) ||
                                !has(self.pushBranch) || self.branch != self.pushBranch'
                            - message: 'copyEntries works only with target OverrideFile:
                                remove it'
                              rule: '!has(self.copyEntries) || !self.copyEntries ||
                                !has(self.target) || self.target == ''OverrideFile'''
                          method:
                            default: Application
                            description: Application patches the image fields of the
                              Application itself. Git commits to its repository.
                            enum:
                            - Application
                            - Git
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: 'git works only with method Git: set that method,
                            or remove git'
                          rule: self.method == 'Git' || !has(self.git)
                    type: object
                type: object
            type: object
            x-kubernetes-validations:
            - message: 'say which Applications are meant: set selector or namePatterns;
                namePatterns [''*''] is all of them'
              rule: has(self.namePatterns) || (has(self.selector) && ((has(self.selector.matchLabels)
                && self.selector.matchLabels.size() > 0) || (has(self.selector.matchExpressions)
                && self.selector.matchExpressions.size() > 0)))
            - message: 'say which images are meant: set template.spec.images or discover,
                or else template.spec.charts'
              rule: has(self.discover) || (has(self.template.spec) && (has(self.template.spec.images)
                || has(self.template.spec.charts)))
          status:
            description: Where the set's policies stand, in sum.
            nullable: true
            properties:
              applied:
                default: ""
                description: How many of its policies have all their images applied,
                  such as 11/12.
                type: string
              conditions:
                description: 'Ready and UpdateApplied: that of every policy is True.
                  UpdatePending and Stalled: that of some policy is.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: lastTransitionTime is the last time the condition
                        transitioned from one status to another. This should be when
                        the underlying condition changed.  If that is not known, then
                        using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: message is a human readable message indicating
                        details about the transition. This may be an empty string.
                      type: string
                    observedGeneration:
                      description: observedGeneration represents the .metadata.generation
                        that the condition was set based upon. For instance, if .metadata.generation
                        is currently 12, but the .status.conditions[x].observedGeneration
                        is 9, the condition is out of date with respect to the current
                        state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: reason contains a programmatic identifier indicating
                        the reason for the condition's last transition. Producers
                        of specific condition types may define expected values and
                        meanings for this field, and whether the values are considered
                        a guaranteed API. The value should be a CamelCase string.
                        This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              matched:
                default: 0
                description: How many Applications it selects, the skipped ones included.
                format: int32
                type: integer
              message:
                default: ""
                description: Which policies those are.
                type: string
              observedGeneration:
                description: The generation of the set that this status describes.
                format: int64
                nullable: true
                type: integer
              outdated:
                description: How many of its policies have yet to be made, or to get
                  the present template.
                format: int32
                type: integer
              reason:
                description: The reason of the policy that most needs attention.
                nullable: true
                type: string
              skipped:
                description: The first 50 Applications that it selects and does not
                  apply its template to.
                items:
                  properties:
                    application:
                      description: The Application's name.
                      type: string
                    message:
                      description: Why, and what to do.
                      type: string
                    reason:
                      description: ParentApplication, PolicyConflict, EditedElsewhere,
                        InvalidSpec or LimitExceeded.
                      type: string
                  required:
                  - application
                  - message
                  - reason
                  type: object
                type: array
              state:
                description: The state of the policy that most needs attention. It
                  is Held if all are Applied and an Application is skipped.
                nullable: true
                type: string
              states:
                additionalProperties:
                  format: int32
                  type: integer
                description: How many of its policies are in each state.
                type: object
            type: object
        required:
        - spec
        title: ImageUpdatePolicySet
        type: object
        x-kubernetes-validations:
        - message: 'the name is a label of its policies: give it at most 63 characters'
          rule: self.metadata.name.size() <= 63
    served: true
    storage: true
    subresources:
      status: {}

---
# Source: landfall/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "landfall-argocd-admission"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"
rules:
  # To tell whether an approval's name has been checked.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [list, watch]
---
# Source: landfall/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "landfall-argocd-admission"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "landfall-argocd-admission"
subjects:
  - kind: ServiceAccount
    name: "landfall"
    namespace: "argocd"

---
# Source: landfall/templates/approvals.yaml
# For those who approve. Nobody is bound to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "landfall-approver"
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [landfall.dev]
    resources: [imageupdateapprovals]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [landfall.dev]
    resources: [imageupdatepolicies]
    verbs: [get, list, watch]
---
# Source: landfall/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "landfall"
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"
rules:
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
  # Argo CD's repository Secrets are found by their label, and RBAC cannot narrow a list to one.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list]
  - apiGroups: [argoproj.io]
    resources: [appprojects]
    verbs: [get]
---
# Source: landfall/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "landfall-leases"
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"
rules:
  # RBAC cannot narrow these to a name. The watch finds the leaders that webhooks are passed on to.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames:
      - "landfall"
    verbs: [get, update]
---
# Source: landfall/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "landfall"
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "landfall"
subjects:
  - kind: ServiceAccount
    name: "landfall"
    namespace: "argocd"
---
# Source: landfall/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "landfall-leases"
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "landfall-leases"
subjects:
  - kind: ServiceAccount
    name: "landfall"
    namespace: "argocd"
---
# Source: landfall/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "landfall"
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/instance: landfall
      app.kubernetes.io/name: landfall
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: landfall
        app.kubernetes.io/name: landfall
        app.kubernetes.io/part-of: landfall
        app.kubernetes.io/version: 0.1.0
      annotations:
        checksum/config: "292df41631e387746d005de94a39ef54e67beb5928da4c6ea9483f5813643a35"
    spec:
      serviceAccountName: "landfall"
      # A Service named landfall would otherwise set LANDFALL_* variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/instance: landfall
              app.kubernetes.io/name: landfall
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/instance: landfall
              app.kubernetes.io/name: landfall
      containers:
        - name: landfall
          image: "landfall:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --config=/etc/landfall/config.yaml
            - --argocd-namespace=argocd
            - --watch-namespace=argocd
            - --leader-elect
            - --lease-namespace=argocd
            - --lease-name=landfall
            - --lease-seconds=15
            - --scratch-dir=/scratch
            - --metrics-listen=:8080
          env:
            # A container that is restarted finds its Pod's name in the Lease, and leads again at once.
            - name: LANDFALL_IDENTITY
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: LANDFALL_ADVERTISE_ADDRESS
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            # glibc would keep a heap for each thread, and large buffers that have been freed.
            - name: GLIBC_TUNABLES
              value: glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=131072
          ports:
            - name: metrics
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: config
              mountPath: /etc/landfall
              readOnly: true
            - name: scratch
              mountPath: /scratch
      volumes:
        - name: config
          configMap:
            name: "landfall"
        - name: scratch
          emptyDir:
            {}
---
# Source: landfall/templates/approvals.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: "landfall-argocd-approver"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"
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
# Source: landfall/templates/approvals.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: "landfall-argocd-approver"
  labels:
    app.kubernetes.io/name: landfall
    app.kubernetes.io/instance: "landfall"
    app.kubernetes.io/version: "0.1.0"
    landfall.dev/verifies: approver
spec:
  policyName: "landfall-argocd-approver"
  validationActions: [Deny]
