version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, revive, testifylint, unconvert, unparam, usetesting]
  settings:
    depguard:
      # The stages of docs/development.md. None imports a later one.
      rules:
        basics:
          files: ["**/internal/{value,resource,textfile,plaintext,version,catalog}/**", "!$test"]
          deny:
            - {pkg: github.com/truce-iac/truce/internal/statefile}
            - {pkg: github.com/truce-iac/truce/internal/backend}
            - &config {pkg: github.com/truce-iac/truce/internal/config}
            - {pkg: github.com/truce-iac/truce/internal/project}
            - {pkg: github.com/truce-iac/truce/internal/inventory}
            - &ownership {pkg: github.com/truce-iac/truce/internal/ownership}
            - {pkg: github.com/truce-iac/truce/internal/iampolicy}
            - &plan {pkg: github.com/truce-iac/truce/internal/plan}
            - &diagnostic {pkg: github.com/truce-iac/truce/internal/diagnostic}
            - &policies {pkg: github.com/truce-iac/truce/internal/policies}
            - &report {pkg: github.com/truce-iac/truce/internal/report}
            - &guard {pkg: github.com/truce-iac/truce/internal/guard}
            - &audit {pkg: github.com/truce-iac/truce/internal/audit}
            - &analyzer {pkg: github.com/truce-iac/truce/internal/analyzer}
            - &monitor {pkg: github.com/truce-iac/truce/internal/monitor}
        readers:
          files: ["**/internal/{statefile,backend,config,project}/**", "!$test"]
          deny: [*ownership, *plan, *policies, *report, *guard, *audit, *analyzer, *monitor]
        claims:
          files: ["**/internal/{ownership,inventory}/**", "!$test"]
          deny: [*plan, *diagnostic, *policies, *report, *guard, *audit, *analyzer, *monitor]
        effects:
          files: ["**/internal/{plan,iampolicy}/**", "!$test"]
          deny: [*diagnostic, *policies, *report, *guard, *audit, *analyzer, *monitor]
        diagnostics:
          files: ["**/internal/{diagnostic,policies}/**", "!$test"]
          deny: [*config, *report, *guard, *audit, *analyzer, *monitor]
        writers:
          files: ["**/internal/report/**", "!$test"]
          deny: [*guard, *audit, *analyzer, *monitor]
        guard:
          files: ["**/internal/guard/**", "!$test"]
          deny: [*config, *policies, *report, *audit, *analyzer, *monitor]
        product:
          files: ["**/{internal,transforms,policypack,cmd/truce,cmd/bundle}/**", "!$test", "!**/internal/testing/**", "!**/{tools,examples}/**"]
          deny:
            - {pkg: github.com/truce-iac/truce/internal/testing, desc: "only tests, the demo, examples and tools use the test rig"}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
