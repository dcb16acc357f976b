name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  DENO_VERSION: 2.9.6

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    needs: test
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - name: Check that the tag is the version
        run: test "$(deno run -A main.ts --version)" = "skilltrack ${GITHUB_REF_NAME#v}"
      - name: Cross-compile
        run: |
          deno task bundle
          for target in {x86_64,aarch64}-{unknown-linux-gnu,apple-darwin} x86_64-pc-windows-msvc; do
            deno task embed --target "$target" -o "dist/skilltrack-$target" dist/skilltrack.js
          done
          cd dist
          rm skilltrack.js
          sha256sum skilltrack-* > SHA256SUMS
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist

  smoke:
    needs: build
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, file: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, file: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, file: x86_64-apple-darwin }
          - { os: macos-latest, file: aarch64-apple-darwin }
          - { os: windows-latest, file: x86_64-pc-windows-msvc.exe }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: denoland/setup-deno@v2
        with:
          deno-version: ${{ env.DENO_VERSION }}
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - shell: bash
        env:
          SKILLTRACK_BIN: dist/skilltrack-${{ matrix.file }}
        run: |
          chmod +x "$SKILLTRACK_BIN"
          deno run -A tests/smoke.ts

  publish:
    needs: smoke
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --generate-notes
