# A target that needs the lab's programs installs them into .lab/ when they are missing.

CONDA ?= $(firstword $(shell for c in micromamba mamba conda; do command -v $$c; done; true) $(MAMBA_EXE) $(CONDA_EXE))

CRD = "$${CARGO_TARGET_DIR:-target}/debug/landfall" crd
# Writes the manifests of chart 1 to file 2, for those who install it without Helm.
plain = .lab/bin/helm template landfall $(1) --namespace argocd > $(2) && sed -i '/app.kubernetes.io\/managed-by:/d' $(2)

.PHONY: test demo lab bench corpus fuzz lint released-tests audit generate dist tools

# The simulations need only CPU time, and take what the other tests leave while they wait.
test: tools .lab/bin/docker-registry .lab/bin/promtool .lab/bin/helm3
	cargo test --workspace --locked --no-run
	nice -n 19 cargo test --workspace --locked --lib simulation:: & \
	cargo test --workspace --locked -- --skip simulation::; others=$$?; wait $$! && exit $$others

demo: tools
	cargo build --locked
	@cargo run --quiet --locked --bin lab -- demo

lab: tools
	cargo build --locked
	@cargo run --quiet --locked --bin lab -- up

bench: tools .lab/bin/docker-registry
	cargo build --locked --release --package landfall
	@LANDFALL="$${LANDFALL:-$${CARGO_TARGET_DIR:-target}/release/landfall}" cargo run --quiet --locked --bin lab -- bench

# CORPUS is a folder with one folder for each chart or repository: see docs/development.md.
corpus: tools
	cargo build --locked
	@cargo run --quiet --locked --bin lab -- corpus "$(CORPUS)"

# Needs cargo-fuzz. It starts from the lines of fuzz/inputs.txt.
SECONDS ?= 300
fuzz:
	mkdir -p fuzz/corpus/parsers
	awk '{ gsub(/<LF>/, "\n"); file = "fuzz/corpus/parsers/" NR; printf "%s", $$0 > file; close(file) }' fuzz/inputs.txt
	cargo fuzz run --dev --sanitizer none --features libfuzzer parsers -- -max_total_time=$(SECONDS) -timeout=5

lint: tools released-tests
	cargo fmt --all --check
	cargo clippy --workspace --all-targets --locked -- -D warnings
	.lab/bin/actionlint -shellcheck .lab/bin/shellcheck .github/workflows/*.yaml
	.lab/bin/cargo-deny --locked check bans licenses sources

# The tests of the last release must still compile against the library. It needs that commit in the clone.
RELEASED_COMMIT = 97cc6f8
released-tests:
	.ci/check-released-tests $(RELEASED_COMMIT)

# It fetches the RustSec database, which `lint` must do without.
audit: tools
	.lab/bin/cargo-deny --locked check advisories

# All that is generated from the types and the chart.
generate: tools
	cargo build --locked
	$(CRD) iup > crds/imageupdatepolicies.yaml
	$(CRD) iups > crds/imageupdatepolicysets.yaml
	$(CRD) iua > crds/imageupdateapprovals.yaml
	$(CRD) iun > crds/imageupdatenotifiers.yaml
	$(CRD) iup --json-schema > schemas/imageupdatepolicy_v1alpha1.json
	$(CRD) iups --json-schema > schemas/imageupdatepolicyset_v1alpha1.json
	$(CRD) iua --json-schema > schemas/imageupdateapproval_v1alpha1.json
	$(CRD) iun --json-schema > schemas/imageupdatenotifier_v1alpha1.json
	cp crds/*.yaml charts/landfall/files/
	$(call plain,charts/landfall,install.yaml)

# The packaged chart, install.yaml and the schemas, for the image at IMAGE.
IMAGE ?= landfall
dist: tools
	rm -rf dist && mkdir dist
	cp -R charts/landfall dist/chart && cp LICENSE dist/chart/
	sed -i 's|^  repository: landfall$$|  repository: $(IMAGE)|' dist/chart/values.yaml
	.lab/bin/helm package dist/chart --destination dist
	$(call plain,dist/chart,dist/install.yaml)
	rm -r dist/chart && cp schemas/*.json dist/

tools: .lab/environment.yml

.lab/environment.yml: environment.yml
	@test -n "$(CONDA)" || { echo "The lab's programs come from conda-forge: install micromamba, mamba or conda." >&2; exit 1; }
	rm -rf .lab
	"$(CONDA)" env create --quiet --yes --prefix "$(CURDIR)/.lab" --file environment.yml
	cp environment.yml $@

.lab/bin/docker-registry .lab/bin/promtool: .lab/environment.yml
	e2e/install-program $(@F) "$(CURDIR)/.lab" "$(CONDA)"

# It has the same name as Helm 4, and so needs a prefix of its own.
.lab/bin/helm3: .lab/environment.yml
	"$(CONDA)" create --quiet --yes --prefix "$(CURDIR)/.lab/helm3" --override-channels --channel conda-forge kubernetes-helm=3.19
	cp .lab/helm3/bin/helm $@
