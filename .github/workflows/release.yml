# A tag such as v0.2.0 gets a GitHub release with a wheel for each system. Nothing goes to a package index.
name: Release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  wheel:
    strategy:
      matrix:
        include:
          # Zig links against glibc 2.17, and links its C++ library in.
          - { runner: ubuntu-24.04, flags: --zig --compatibility manylinux2014 }
          - { runner: ubuntu-24.04-arm, flags: --zig --compatibility manylinux2014 }
          - { runner: macos-15, flags: "" }
          - { runner: macos-15-intel, flags: "" }
          - { runner: windows-2022, flags: "" }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install 'maturin[zig]>=1.9,<2'
      - run: maturin build --release --out dist ${{ matrix.flags }}
      - name: Port a kernel to both targets with the installed wheel
        run: |
          python -m pip install --no-index --find-links dist hlsport
          hlsport intel2xilinx corpus/rodinia/pathfinder.cl -o "$RUNNER_TEMP/opencl/"
          hlsport intel2xilinx corpus/rodinia/pathfinder.cl -o "$RUNNER_TEMP/cpp/" --target vitis-cpp
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/*.whl
  release:
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" ./*.whl --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
