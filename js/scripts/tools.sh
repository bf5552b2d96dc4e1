#!/usr/bin/env bash
# Prints the folder of a Rust toolchain for WebAssembly, with Binaryen. The first time, it installs
# them under target/npm from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools=$(realpath -m "${CARGO_TARGET_DIR:-target}")/npm/tools
if [ ! -x "$tools/bin/wasm-opt" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "Building the package needs micromamba, or the tools that docs/browser.md lists." >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$tools" --channel conda-forge \
        rust=1.96.0 rust-src=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0 binaryen >&2
fi
echo "$tools/bin"
