PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^var version, commit = "\(.*\)", ""$$/\1/p' submit/commands.go)
COMMIT := $(shell git rev-parse HEAD 2>/dev/null)
# The binary is static, so the tests and linters see the same code.
export CGO_ENABLED = 0
# With the release's flag, the tests, the linters and the release compile each package once between them.
export GOFLAGS := $(shell go env GOFLAGS 2>/dev/null) -trimpath
# The tag leaves out a Markdown library, whose start-up every job would pay for.
BUILD = go build -tags urfave_cli_no_docs -ldflags '-s -w -X sparkship/submit.commit=$(COMMIT)'
DIST ?= dist
TIMEOUT ?= 40m
# A job spends part of its time waiting for YARN, so more tests than cores run at once.
PARALLEL ?= $(shell echo $$(($$(nproc) + 2)))

.PHONY: build install dist demo test test-all lint bench clean

build:
	@e2e/tools need go
	$(BUILD) -o bin/sparkship .

install: build
	packaging/lay-out bin/sparkship bin/sparkship '$(DESTDIR)$(PREFIX)'

dist: build
	$(foreach arch,amd64 arm64,GOARCH=$(arch) $(BUILD) -o bin/linux-$(arch)/sparkship . &&) true
	packaging/release $(VERSION) '$(DIST)'

demo: build
	@e2e/tools need java mvn micromamba
	e2e/demo

test:
	@e2e/tools need go java mvn micromamba cc git readelf /usr/bin/python3
	go test -count=1 -parallel $(PARALLEL) -timeout $(TIMEOUT) ./...

test-all:
	E2E_EXHAUSTIVE=1 $(MAKE) test TIMEOUT=3h

lint:
	.ci/lint

bench: build
	@e2e/tools need java mvn micromamba
	go run ./e2e/bench $(BENCH)

clean:
	rm -rf bin dist
