# A policy for each Application that an ApplicationSet makes. A write to git lasts, where it would undo a patch.
apiVersion: landfall.dev/v1alpha1
kind: ImageUpdatePolicySet
metadata: {name: shop, namespace: argocd}
spec:
  selector:
    matchLabels: {fleet: shop}
  namePatterns: [shop-*]
  template:
    spec:
      writeBack: {method: Git}
      images:
        - alias: api
          repository: registry.example.com/shop/api
          select: {range: 1.x}
