name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
          - { runner: windows-11-arm, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      # The Linux wheels are built against an old glibc, so the archives take their binary from the wheel.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: 2_28
          args: --release --locked --out dist
      - name: Try the binary and pack it
        run: |
          name=provup-$GITHUB_REF_NAME-$TARGET
          mkdir "$name"
          unzip -j dist/*.whl '*/scripts/provup*' -d "$name"
          chmod +x "$name"/provup*
          "$name/provup" upgrade --offline --dry-run examples/legacy
          "$name/provup" man --dir "$name/man"
          mkdir "$name/completions"
          for shell in bash zsh fish powershell; do
            "$name/provup" completions "$shell" > "$name/completions/provup.$shell"
          done
          cp README.md LICENSE-* "$name"
          tar -czf "dist/$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.gz *.whl > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes --repo "$GITHUB_REPOSITORY" ./*.tar.gz ./*.whl SHA256SUMS
