# New minor versions and patches of the chart that the Application installs, once they are three days old.
apiVersion: landfall.dev/v1alpha1
kind: ImageUpdatePolicy
metadata: {name: ingress, namespace: argocd}
spec:
  applicationRef: {name: ingress}
  rollback: OnFailure
  charts:
    - alias: ingress
      select: {limit: Minor, minAge: 72h}
