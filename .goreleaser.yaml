# goreleaser release --snapshot --clean    builds the archives into dist/
version: 2
project_name: fairprobe

before:
  hooks:
    # Vendoring gathers the licence of every module that is used. Go passes over a folder that starts with _.
    - go mod vendor -o _build/modules

builds:
  - main: ./cmd/fairprobe
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/fairprobe/fairprobe/internal/base/release.name={{.Version}}"]
    targets: [linux_amd64, darwin_arm64, windows_amd64]

archives:
  - wrap_in_directory: true
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README.md
      - LICENSE
      - NOTICE.md
      - docs/*
      - internal/benchmark/bbq/data/{LICENSE,README.md}
      - src: _build/modules/**/{LICEN[CS]E,[Ll]icen[cs]e,NOTICE,COPYING}*
        dst: licenses

changelog:
  disable: true
