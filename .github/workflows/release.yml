name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  draft:
    name: Draft the release
    runs-on: ubuntu-latest
    permissions:
      contents: write # to create the release
    steps:
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  binaries:
    name: Build on ${{ matrix.os }}
    needs: draft
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    permissions:
      contents: write # to attach the archives
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup toolchain install
      - run: cargo build --release --locked -p ci-heal -p ci-heal-automate -p ci-heal-api
      - name: Attach
        run: |
          archive=ci-heal-$(rustc --print host-tuple).tar.gz
          tar -czf "$archive" LICENSE-APACHE LICENSE-MIT -C target/release ci-heal automate api
          shasum -a 256 "$archive" >"$archive.sha256"
          gh release upload "$GITHUB_REF_NAME" "$archive" "$archive.sha256"
        env:
          GH_TOKEN: ${{ github.token }}
