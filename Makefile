LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
MODULES := $(dir $(wildcard go.mod */go.mod))

.PHONY: help build sandbox test lint bench release

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/pixonce
	CGO_ENABLED=0 go build -trimpath -o bin/pixonce ./cmd/pixonce

sandbox: ## Run the gateway against its built-in sandbox
	go run ./cmd/pixonce serve --sandbox

test: ## Run the tests
	go test ./...

lint: ## Run golangci-lint and go vet on all code
	set -e; for module in $(MODULES); do (cd $$module && $(LINT) run ./... && go vet ./...); done

bench: ## Measure pixonce beside a hand-written recipe, River and DBOS
	cd bench && go run . --quick

release: ## Build archives and checksums in dist/, as in: make release VERSION=v1.0.0
	go run ./cmd/release -version "$(VERSION)"
