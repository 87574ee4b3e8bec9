FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package landfall

# The versions that Argo CD 3.5 has. Give those of yours with --build-arg.
FROM golang:1.26-bookworm AS renderers
ARG HELM_VERSION=v4.2.1
# For Argo CD before 3.5.
ARG HELM3_VERSION=v3.19.4
ARG KUSTOMIZE_VERSION=v5.8.1
ENV CGO_ENABLED=0
RUN go install -trimpath -ldflags="-s -w -X helm.sh/helm/v3/internal/version.version=${HELM3_VERSION}" "helm.sh/helm/v3/cmd/helm@${HELM3_VERSION}" \
    && mv /go/bin/helm /go/bin/helm3 \
    && go install -trimpath -ldflags="-s -w -X helm.sh/helm/v4/internal/version.version=${HELM_VERSION}" "helm.sh/helm/v4/cmd/helm@${HELM_VERSION}" \
    && go install -trimpath -ldflags="-s -w" "sigs.k8s.io/kustomize/kustomize/v5@${KUSTOMIZE_VERSION}"

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/*
COPY --from=renderers /go/bin/helm /go/bin/helm3 /go/bin/kustomize /usr/local/bin/
COPY --from=build /src/target/release/landfall /usr/local/bin/landfall
COPY LICENSE /usr/share/doc/landfall/LICENSE
# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["landfall"]
CMD ["run"]
