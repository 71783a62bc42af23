version: 2
project_name: truce

before:
  hooks:
    - rm -rf bin/policypack
    - go run ./cmd/bundle --version {{ .Version }} bin/policypack

builds:
  - &build
    id: truce
    main: ./cmd/truce
    binary: truce
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # Without the workspace, the executables get the versions that go.mod names.
    env: [CGO_ENABLED=0, GOWORK=off]
    flags: [-trimpath]
    tags: [disable_grpc_modules]
    ldflags: ["-s -w -X github.com/truce-iac/truce/internal/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: truce-policy
    main: ./policypack
    binary: truce-policy

archives:
  - id: executables
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    files: [LICENSE, README*, CHANGELOG*, docs/**/*.md, docs/*.md]
  # The input of `pulumi policy publish`, for an administrator who has no Go.
  - id: policypack
    meta: true
    name_template: "{{ .ProjectName }}_{{ .Version }}_policypack"
    formats: [tar.gz]
    files: [{src: bin/policypack, dst: policypack}]

# A Go program needs the module's source to import transforms.
source:
  enabled: true
  name_template: "{{ .ProjectName }}_{{ .Version }}_source"
  prefix_template: "{{ .ProjectName }}/"

checksum:
  name_template: checksums.txt

release:
  github: {owner: truce-iac, name: truce}

# CHANGELOG.md lists the changes.
changelog:
  disable: true
