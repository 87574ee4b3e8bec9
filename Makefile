# `make test`, `demo`, `lab` and `bench` install the lab's programs into .lab/ when they are missing.

CONDA ?= $(firstword $(shell for c in micromamba mamba conda; do command -v $$c; done; true) $(MAMBA_EXE) $(CONDA_EXE))

LANDFALL_CRD = "$${CARGO_TARGET_DIR:-target}/debug/landfall" crd

.PHONY: test demo lab bench fuzz lint crds tools

test: tools .lab/bin/docker-registry .lab/bin/promtool
	cargo test --workspace --locked

demo: tools
	cargo build --locked
	@cargo run --quiet --locked --bin lab -- demo

lab: tools
	cargo build --locked
	@cargo run --quiet --locked --bin lab -- up

bench: tools
	cargo build --locked --release --package landfall
	@LANDFALL="$${LANDFALL:-$${CARGO_TARGET_DIR:-target}/release/landfall}" cargo run --quiet --locked --bin lab -- bench

# Needs cargo-fuzz. It starts from the lines of fuzz/inputs.txt.
SECONDS ?= 300
fuzz:
	mkdir -p fuzz/corpus/parsers
	awk '{ gsub(/<LF>/, "\n"); file = "fuzz/corpus/parsers/" NR; printf "%s", $$0 > file; close(file) }' fuzz/inputs.txt
	cargo fuzz run --dev --sanitizer none --features libfuzzer parsers -- -max_total_time=$(SECONDS) -timeout=5

lint:
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings

# All that is generated from the types and the chart.
crds: tools
	cargo build --locked
	$(LANDFALL_CRD) iup > crds/imageupdatepolicies.yaml
	$(LANDFALL_CRD) iups > crds/imageupdatepolicysets.yaml
	$(LANDFALL_CRD) iup --json-schema > schemas/imageupdatepolicy_v1alpha1.json
	$(LANDFALL_CRD) iups --json-schema > schemas/imageupdatepolicyset_v1alpha1.json
	cp crds/*.yaml charts/landfall/files/
	.lab/bin/helm template landfall charts/landfall --namespace argocd > install.yaml

tools: .lab/environment.yml

.lab/environment.yml: environment.yml
	@test -n "$(CONDA)" || { echo "The lab's programs come from conda-forge: install micromamba, mamba or conda." >&2; exit 1; }
	rm -rf .lab
	"$(CONDA)" env create --quiet --yes --prefix "$(CURDIR)/.lab" --file environment.yml
	cp environment.yml $@

.lab/bin/docker-registry .lab/bin/promtool: .lab/environment.yml
	e2e/install-program $(@F) "$(CURDIR)/.lab" "$(CONDA)"
