# The lab's programs, and the linters. `make tools` installs them into .lab/.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - actionlint
  - cargo-deny
  - cosign=3
  - etcd
  - git
  - gitea=1.25
  - gnupg
  - kubernetes-client=1.34
  - kubernetes-helm=4
  - kubernetes-server=1.34
  - kustomize=5
  - lua=5.1
  - openssh
  - openssl>=3.4
  - prometheus
  - redis-server
  - shellcheck
