PROVIDER := terraform-provider-aksfleet
EMULATOR := aksfleet-emulator
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
BIN_DIR := $(TARGET_DIR)/release
DIST_DIR := dist
NODE_BIN := $(CURDIR)/.tools/node/node_modules/.bin

# Older versions of make look commands up on the new PATH only under another shell.
SHELL := /bin/bash
export PATH := $(CURDIR)/.tools/conda/bin:$(CURDIR)/.tools/python/bin:$(PATH):$(NODE_BIN)
export CHECKPOINT_DISABLE := 1

# The checkout's files that match a pattern, whether or not they are committed yet.
files = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))

.NOTPARALLEL:
.PHONY: help build demo demo-hub install dist docs tools lint test test-all test-suites test-install
.PHONY: test-hub test-live clean-live replay-live chaos chaos-model chaos-cli bench

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

# One package at a time, as `cargo install` builds them, so that no feature of the tests leaks in.
build: ## Build the provider and the emulator in target/release
	cargo build --release --locked --package $(PROVIDER)
	cargo build --release --locked --package $(EMULATOR)

# A debug build is ready much sooner.
demo: ## Apply and destroy examples/demo on the emulator; CLI=tofu picks the CLI
	cargo build --quiet --locked --workspace --bin $(PROVIDER) --bin $(EMULATOR)
	@scripts/demo.sh "$(TARGET_DIR)/debug" $(CLI)

demo-hub: tools ## Place a workload and move it, on the emulator's hub
	cargo build --quiet --locked --workspace --bin $(PROVIDER) --bin $(EMULATOR)
	@DEMO=demo-hub scripts/demo.sh "$(TARGET_DIR)/debug" $(CLI)

install: build ## Put the provider in your plugin folder, where init finds it
	"$(BIN_DIR)/$(PROVIDER)" install

dist: ## Package a release in dist/; GPG_FINGERPRINT=KEY signs it
	@scripts/check-signing-key.sh
	scripts/package.sh "$(DIST_DIR)"
	scripts/seal.sh "$(DIST_DIR)" $(VERSION)

docs: ## Rewrite the reference pages in docs/ from the schema and examples/
	AKSFLEET_WRITE_DOCS=true cargo test --locked --workspace --test reference

tools: ## Fetch the pinned CLIs and linters into .tools, where micromamba exists
	@scripts/tools.sh

lint: tools ## Check formatting, and run every linter
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	terraform fmt -check -diff -recursive examples modules
	shellcheck .ci/run $(call files,'*.sh')
	actionlint .github/workflows/*.yml examples/pipelines/github-actions.yml
	ruff format --check .
	ruff check .
	$(if $(call files,'*.py'),mypy $(call files,'*.py'))
	biome ci --error-on-warnings
	cargo build --locked --workspace --bin $(PROVIDER)
	scripts/check-types.sh "$(TARGET_DIR)/debug"

test: tools ## Run the unit tests, and each acceptance test once: in process or on terraform
	@scripts/test.sh

test-all: test-suites test-install ## Run all tests, as CI does: the next two targets

test-suites: tools ## Run `test`, then each acceptance test on both CLIs, and the cdktf tests
	@scripts/test.sh every-cli

test-install: tools ## Apply the demo after each way of installing; makes release builds
	cargo test --locked --workspace --test install -- --ignored --test-threads=3

test-hub: tools ## Test placements, releases and drains on KubeFleet's real controllers (see docs/contributing.md)
	@[ -x "$$AKSFLEET_KUBEFLEET_DIR/hubagent" ] || { echo "Set AKSFLEET_KUBEFLEET_DIR to a folder that holds" \
	  "KubeFleet's binaries hubagent and memberagent, and the files of its config/crd/bases." >&2; exit 1; }
	AKSFLEET_TEST_CLI=$(or $(AKSFLEET_TEST_CLI),terraform) \
	  cargo test --locked --workspace --test kubefleet -- --ignored --test-threads=20 $(FILTER)
	AKSFLEET_TEST_CLI=$(or $(AKSFLEET_TEST_CLI),terraform) AKSFLEET_TEST_ON_KUBEFLEET=true \
	  cargo test --locked --workspace --test acceptance -- --test-threads=30 hub::staged::

# One at a time, because the tests share their clusters and a cluster joins one fleet only.
test-live: tools ## Run acceptance tests on a real subscription, at a cost (see docs/live-tests.md)
	AKSFLEET_TEST_LIVE=true AKSFLEET_TEST_CLI=$(or $(AKSFLEET_TEST_CLI),terraform) \
	  cargo test --locked --workspace --test acceptance -- --test-threads=1 $(FILTER)

clean-live: tools ## Delete the fleets that an interrupted live run left
	AKSFLEET_TEST_LIVE=true cargo test --locked --workspace --test fidelity -- --ignored --nocapture leftovers_are_deleted

replay-live: ## Compare the emulator with the traffic that a live run saved
	cargo test --locked --workspace --test fidelity -- --ignored the_saved_traffic_replays

chaos: chaos-model chaos-cli ## Run the next two targets

chaos-model: ## Take the rollout engine through 1,000,000 histories on its model
	AKSFLEET_MODEL_HISTORIES=1000000 cargo test --locked --profile model --package model-test --test model -- --nocapture

chaos-cli: tools ## Run the chaos tests with 200 seeds each; FILTER=chaos::ways picks the rollouts
	AKSFLEET_CHAOS_SEEDS=200 cargo test --locked --workspace --test acceptance -- --test-threads=5 $(or $(FILTER),chaos)

# The benchmark only starts and times release binaries, so it needs no release build of itself.
bench: build tools ## Measure against azurerm; ARGS=--help lists the rows and options
	cargo build --release --locked --package idle-provider
	@AKSFLEET_TEST_BIN_DIR="$(BIN_DIR)" cargo bench --quiet --locked --workspace --profile dev --bench compare -- $(ARGS)
