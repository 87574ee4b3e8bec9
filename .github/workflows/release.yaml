# A tag such as v0.1.0 publishes the image, the chart and the binaries.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  # The runner sets it to a folder, and the Makefile takes it for the program.
  CONDA: conda

jobs:
  check:
    uses: ./.github/workflows/check.yaml

  names:
    runs-on: ubuntu-24.04
    outputs:
      version: ${{ steps.names.outputs.version }}
      registry: ${{ steps.names.outputs.registry }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: names
        name: Hold the tag to the chart's version, which a test holds to the binary's
        run: |
          version=${GITHUB_REF_NAME#v}
          grep --fixed-strings --line-regexp "version: $version" charts/landfall/Chart.yaml
          echo "version=$version" >> "$GITHUB_OUTPUT"
          echo "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_OUTPUT"

  binary:
    needs: names
    strategy:
      matrix:
        include:
          # The older Ubuntu, so that the binary runs on an older glibc.
          - {platform: linux-amd64, runner: ubuntu-22.04}
          - {platform: linux-arm64, runner: ubuntu-22.04-arm}
          - {platform: darwin-amd64, runner: macos-15-intel}
          - {platform: darwin-arm64, runner: macos-15}
    runs-on: ${{ matrix.runner }}
    env:
      ARCHIVE: landfall-${{ needs.names.outputs.version }}-${{ matrix.platform }}.tar.gz
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: |
          cargo build --release --locked --package landfall
          target/release/landfall --version
          ln -f target/release/landfall target/release/kubectl-landfall
          tar -czf "$ARCHIVE" LICENSE -C target/release landfall kubectl-landfall
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: ${{ env.ARCHIVE }}

  # Each platform is built on its own kind of machine: Rust takes hours under emulation.
  image:
    needs: [check, names]
    strategy:
      matrix:
        include:
          - {architecture: amd64, runner: ubuntu-24.04}
          - {architecture: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ needs.names.outputs.registry }}/landfall:${{ needs.names.outputs.version }}-${{ matrix.architecture }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag "$IMAGE" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
      - name: Run each program in it
        run: |
          docker run --rm --read-only "$IMAGE" --version
          docker run --rm --read-only --entrypoint helm "$IMAGE" version
          docker run --rm --read-only --entrypoint kustomize "$IMAGE" version
      - env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker push "$IMAGE"

  publish:
    needs: [names, binary, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ needs.names.outputs.version }}
      REGISTRY: ${{ needs.names.outputs.registry }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: make dist IMAGE="$REGISTRY/landfall"
      - uses: actions/download-artifact@v5
        with:
          pattern: "*-a??64"
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          image=$REGISTRY/landfall:$VERSION
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          .lab/bin/helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          .lab/bin/helm push "dist/landfall-$VERSION.tgz" "oci://$REGISTRY/charts"
          sums=$(cd dist && sha256sum -- *)
          echo "$sums" > dist/SHA256SUMS
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
