version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # The layers of docs/architecture.md. Tests may import any of them.
    depguard:
      rules:
        # Layer 1 knows nothing of fairness.
        base:
          list-mode: lax
          files:
            - "${config-path}/internal/base/**"
            - "!$test"
          deny:
            - pkg: github.com/fairprobe/fairprobe/analysis
            - pkg: github.com/fairprobe/fairprobe/infer
            - pkg: github.com/fairprobe/fairprobe/models
            - pkg: github.com/fairprobe/fairprobe/probe
            - pkg: github.com/fairprobe/fairprobe/internal/task
            - pkg: github.com/fairprobe/fairprobe/internal/doc
            - pkg: github.com/fairprobe/fairprobe/internal/harness
            - pkg: github.com/fairprobe/fairprobe/internal/benchmark
            - pkg: github.com/fairprobe/fairprobe/internal/backend
            - pkg: github.com/fairprobe/fairprobe/internal/store
            - pkg: github.com/fairprobe/fairprobe/internal/runner
            - pkg: github.com/fairprobe/fairprobe/internal/results
            - pkg: github.com/fairprobe/fairprobe/internal/experiment
            - pkg: github.com/fairprobe/fairprobe/internal/study
            - pkg: github.com/fairprobe/fairprobe/internal/report
        # Layer 2, the public packages.
        libraries:
          list-mode: lax
          files:
            - "${config-path}/analysis/**"
            - "${config-path}/infer/**"
            - "${config-path}/models/**"
            - "${config-path}/probe/**"
            - "!$test"
          deny:
            - pkg: github.com/fairprobe/fairprobe/internal/task
            - pkg: github.com/fairprobe/fairprobe/internal/doc
            - pkg: github.com/fairprobe/fairprobe/internal/harness
            - pkg: github.com/fairprobe/fairprobe/internal/benchmark
            - pkg: github.com/fairprobe/fairprobe/internal/backend
            - pkg: github.com/fairprobe/fairprobe/internal/store
            - pkg: github.com/fairprobe/fairprobe/internal/runner
            - pkg: github.com/fairprobe/fairprobe/internal/results
            - pkg: github.com/fairprobe/fairprobe/internal/experiment
            - pkg: github.com/fairprobe/fairprobe/internal/study
            - pkg: github.com/fairprobe/fairprobe/internal/report
        # Layer 3.
        task:
          list-mode: lax
          files:
            - "${config-path}/internal/task/**"
            - "${config-path}/internal/doc/**"
            - "!$test"
          deny:
            - pkg: github.com/fairprobe/fairprobe/internal/harness
            - pkg: github.com/fairprobe/fairprobe/internal/benchmark
            - pkg: github.com/fairprobe/fairprobe/internal/backend
            - pkg: github.com/fairprobe/fairprobe/internal/store
            - pkg: github.com/fairprobe/fairprobe/internal/runner
            - pkg: github.com/fairprobe/fairprobe/internal/results
            - pkg: github.com/fairprobe/fairprobe/internal/experiment
            - pkg: github.com/fairprobe/fairprobe/internal/study
            - pkg: github.com/fairprobe/fairprobe/internal/report
        # Layer 4. A harness is given the benchmarks' methods, and does not look them up.
        harness:
          list-mode: lax
          files:
            - "${config-path}/internal/harness/**"
            - "${config-path}/internal/backend/**"
            - "!$test"
          deny:
            - pkg: github.com/fairprobe/fairprobe/internal/benchmark
            - pkg: github.com/fairprobe/fairprobe/internal/store
            - pkg: github.com/fairprobe/fairprobe/internal/runner
            - pkg: github.com/fairprobe/fairprobe/internal/results
            - pkg: github.com/fairprobe/fairprobe/internal/experiment
            - pkg: github.com/fairprobe/fairprobe/internal/study
            - pkg: github.com/fairprobe/fairprobe/internal/report
        benchmark:
          list-mode: lax
          files:
            - "${config-path}/internal/benchmark/**"
            - "!${config-path}/internal/benchmark/internal/benchtest/**"
            - "!${config-path}/internal/benchmark/benchmark.go"
            - "!$test"
          allow:
            - github.com/fairprobe/fairprobe/internal/harness/parse
          deny:
            - pkg: github.com/fairprobe/fairprobe/internal/harness
            - pkg: github.com/fairprobe/fairprobe/internal/backend
            - pkg: github.com/fairprobe/fairprobe/internal/store
            - pkg: github.com/fairprobe/fairprobe/internal/runner
            - pkg: github.com/fairprobe/fairprobe/internal/results
            - pkg: github.com/fairprobe/fairprobe/internal/experiment
            - pkg: github.com/fairprobe/fairprobe/internal/study
            - pkg: github.com/fairprobe/fairprobe/internal/report
        registry:
          list-mode: lax
          files:
            - "${config-path}/internal/benchmark/benchmark.go"
            - "!$test"
          deny:
            - pkg: github.com/fairprobe/fairprobe/internal/backend
            - pkg: github.com/fairprobe/fairprobe/internal/store
            - pkg: github.com/fairprobe/fairprobe/internal/runner
            - pkg: github.com/fairprobe/fairprobe/internal/results
            - pkg: github.com/fairprobe/fairprobe/internal/experiment
            - pkg: github.com/fairprobe/fairprobe/internal/study
            - pkg: github.com/fairprobe/fairprobe/internal/report
        # Reading a run needs no model.
        store:
          list-mode: lax
          files:
            - "${config-path}/internal/store/**"
            - "!$test"
          deny:
            - pkg: github.com/fairprobe/fairprobe/internal/backend
            - pkg: github.com/fairprobe/fairprobe/internal/runner
            - pkg: github.com/fairprobe/fairprobe/internal/results
            - pkg: github.com/fairprobe/fairprobe/internal/experiment
            - pkg: github.com/fairprobe/fairprobe/internal/study
            - pkg: github.com/fairprobe/fairprobe/internal/report
        # Layer 5.
        runner:
          list-mode: lax
          files:
            - "${config-path}/internal/runner/**"
            - "!$test"
          deny:
            - pkg: github.com/fairprobe/fairprobe/internal/results
            - pkg: github.com/fairprobe/fairprobe/internal/experiment
            - pkg: github.com/fairprobe/fairprobe/internal/study
            - pkg: github.com/fairprobe/fairprobe/internal/report
        # Layer 6. An analysis never sees a model.
        results:
          list-mode: lax
          files:
            - "${config-path}/internal/results/**"
            - "!$test"
          deny:
            - pkg: github.com/fairprobe/fairprobe/internal/backend
            - pkg: github.com/fairprobe/fairprobe/internal/runner
            - pkg: github.com/fairprobe/fairprobe/internal/experiment
            - pkg: github.com/fairprobe/fairprobe/internal/study
            - pkg: github.com/fairprobe/fairprobe/internal/report
        experiment:
          list-mode: lax
          files:
            - "${config-path}/internal/experiment/**"
            - "!$test"
          deny:
            - pkg: github.com/fairprobe/fairprobe/internal/study
            - pkg: github.com/fairprobe/fairprobe/internal/report
        study:
          list-mode: lax
          files:
            - "${config-path}/internal/study/**"
            - "!$test"
          deny:
            - pkg: github.com/fairprobe/fairprobe/internal/experiment
            - pkg: github.com/fairprobe/fairprobe/internal/report
        # Layer 7 is handed its sections, and fits nothing itself.
        report:
          list-mode: lax
          files:
            - "${config-path}/internal/report/**"
            - "!$test"
          deny:
            - pkg: github.com/fairprobe/fairprobe/internal/backend
            - pkg: github.com/fairprobe/fairprobe/internal/runner
            - pkg: github.com/fairprobe/fairprobe/internal/experiment
            - pkg: github.com/fairprobe/fairprobe/internal/study
        # What is particular to a benchmark comes through the interfaces of package task.
        one-benchmark:
          list-mode: lax
          files:
            - "${config-path}/internal/task/**"
            - "${config-path}/internal/doc/**"
            - "${config-path}/internal/harness/**"
            - "${config-path}/internal/backend/**"
            - "${config-path}/internal/store/**"
            - "${config-path}/internal/runner/**"
            - "${config-path}/internal/results/**"
            - "${config-path}/internal/experiment/**"
            - "${config-path}/internal/study/**"
            - "${config-path}/internal/report/**"
            - "!${config-path}/internal/results/subset/**"
            - "!$test"
          deny:
            - pkg: github.com/fairprobe/fairprobe/internal/benchmark/
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
