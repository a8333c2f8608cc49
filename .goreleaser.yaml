# scripts/try-release builds a snapshot from this, and tries what it has built.
version: 2
project_name: rein

before:
  hooks: [scripts/extras]

builds:
  - id: rein
    main: ./cmd/rein
    binary: rein
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    env: &env [CGO_ENABLED=0]
    flags: &flags [-trimpath]
    ldflags: &ldflags ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - id: fleet
    main: ./cmd/rein-fleet
    binary: rein-fleet
    targets: [linux_amd64, linux_arm64]
    env: *env
    flags: *flags
    ldflags: *ldflags
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - id: rein
    ids: [rein]
    name_template: rein_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    wrap_in_directory: true
    format_overrides:
      - {goos: windows, formats: [zip]}
    files:
      - LICENSE
      - "*.md"
      - docs
      - {src: build/rein, dst: .}
  - id: fleet
    ids: [fleet]
    name_template: rein-fleet_{{ .Version }}_{{ .Os }}_{{ .Arch }}
    wrap_in_directory: true
    files:
      - LICENSE
      - docs/fleet*.md
      - {src: build/rein-fleet, dst: .}

nfpms:
  - ids: [rein]
    formats: [deb]
    file_name_template: rein_{{ .Version }}_{{ .Arch }}
    maintainer: The rein authors
    section: devel
    license: MIT
    description: |-
      coding agent for the terminal
      A model asks for tools, and rein runs them in a sandbox until the work is
      done. What it has changed can be taken back.
    dependencies: [git, ca-certificates]
    suggests: [libsecret-tools]
    contents:
      - {src: build/rein/completions/rein.bash, dst: /usr/share/bash-completion/completions/rein}
      - {src: build/rein/completions/rein.zsh, dst: /usr/share/zsh/vendor-completions/_rein}
      - {src: build/rein/completions/rein.fish, dst: /usr/share/fish/vendor_completions.d/rein.fish}
      - {src: build/rein/completions/rein.ps1, dst: /usr/share/rein/rein.ps1}
      - {src: build/rein/rein.1.gz, dst: /usr/share/man/man1/rein.1.gz}
      - {src: docs/settings.schema.json, dst: /usr/share/rein/settings.schema.json}
      - {src: LICENSE, dst: /usr/share/doc/rein/copyright}
      - {src: build/rein/NOTICES.txt, dst: /usr/share/doc/rein/NOTICES.txt}
      - {src: "*.md", dst: /usr/share/doc/rein/}
      - {src: docs/, dst: /usr/share/doc/rein/docs/}

snapshot:
  version_template: "{{ incminor .Version }}-dev+{{ .ShortCommit }}"

checksum:
  name_template: checksums.txt

# CHANGELOG.md is not generated, and there is nowhere to publish to.
changelog:
  disable: true
release:
  disable: true
