name: Set up Truce
description: Build the truce executable from this repository, cache it, and add it to PATH.

runs:
  using: composite
  steps:
    # The runner has downloaded this action's whole repository, even a private one. Building from that copy needs no
    # checkout, no token and no release.
    - id: tools
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../../.."
        {
          echo "source-hash=$(find go.mod go.sum cmd docs internal -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)"
          echo "go=$(command -v go)"
        } >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/truce-bin
        key: truce-${{ runner.os }}-${{ runner.arch }}-${{ steps.tools.outputs.source-hash }}
    # An installed Go stays first on PATH, since the program may use it. GOTOOLCHAIN fetches the one that Truce needs.
    - if: steps.cache.outputs.cache-hit != 'true' && steps.tools.outputs.go == ''
      uses: actions/setup-go@v7
      with:
        go-version: "1.27"
        cache: false
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        CGO_ENABLED: "0"
        GOTOOLCHAIN: auto
        GOWORK: "off"
      run: go build -C "$GITHUB_ACTION_PATH/../../.." -buildvcs=false -tags disable_grpc_modules -ldflags '-s -w' -o "$RUNNER_TEMP/truce-bin/" ./cmd/truce
    # Saved now, because a job that fails saves no cache at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/truce-bin
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - shell: bash
      run: echo "$RUNNER_TEMP/truce-bin" >> "$GITHUB_PATH"
