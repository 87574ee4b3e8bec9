apiVersion: landfall.dev/v1alpha1
kind: ImageUpdatePolicySet
metadata: {name: shop, namespace: argocd, generation: 2}
spec:
  selector:
    matchLabels: {fleet: shop}
    matchExpressions: [{key: tier, operator: In, values: [front]}]
  namePatterns: [shop-*]
  excludeNamePatterns: [shop-test]
  priority: 10
  template:
    metadata:
      labels: {landfall.dev/shard: eu}
      annotations: {landfall.dev/retry: "1"}
    spec:
      interval: 2m
      images: [{alias: api, repository: registry.example.com/shop/api}]
status:
  observedGeneration: 2
  matched: 3
  applied: 1/2
  states: {Applied: 1, Stalled: 1}
  state: Stalled
  reason: Degraded
  message: "1 of 2 policies: shop-us"
  conditions:
    - {type: Stalled, status: "True", reason: Degraded, message: "1 of 2 policies: shop-us", observedGeneration: 2, lastTransitionTime: "2026-01-01T00:00:00Z"}
  skipped:
    - {application: shop-root, reason: ParentApplication, message: it deploys other Applications}
