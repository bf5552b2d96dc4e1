#!/usr/bin/env bash
# Builds the runtime into dist/. It needs Rust 1.96 with its source and the target
# wasm32-unknown-unknown, clang, llvm-ar, and Binaryen's wasm-opt.
set -euo pipefail
cd "$(dirname "$0")/../.."
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/npm CARGO_INCREMENTAL=0

# The library is linked on one core, so this compiles beside it.
cargo build --quiet --locked --manifest-path js/bindgen/Cargo.toml --target-dir "$CARGO_TARGET_DIR/bindgen" &
tool=$!

# libsecp256k1's usual tables are a megabyte that does not compress, and WebAssembly has no
# multiplication to 128 bits.
export CFLAGS_wasm32_unknown_unknown="-UECMULT_WINDOW_SIZE -DECMULT_WINDOW_SIZE=8 \
    -UECMULT_GEN_PREC_BITS -DECMULT_GEN_PREC_BITS=2 -DUSE_FORCE_WIDEMUL_INT64"
export CC_wasm32_unknown_unknown=${CLANG:-clang} AR_wasm32_unknown_unknown=${LLVM_AR:-llvm-ar}

# The standard library is compiled again, for size and with panics as bare traps. Those options are
# unstable, so they are unlocked for this one command. As the final crate, our library compiles only
# what its export reaches, which leaves out the compiler.
RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Z unstable-options -C panic=immediate-abort" \
    cargo rustc --quiet --locked --lib --features npm --crate-type cdylib --profile wasm \
    --target wasm32-unknown-unknown -Z build-std=std,panic_abort -Z build-std-features=optimize_for_size \
    -- -D warnings -C link-arg=-zstack-size=8388608
wait "$tool"

"$CARGO_TARGET_DIR/bindgen/debug/bindgen" "$CARGO_TARGET_DIR/wasm32-unknown-unknown/wasm/covenantry.wasm" "$CARGO_TARGET_DIR/bound"
mkdir -p js/dist
cp "$CARGO_TARGET_DIR/bound/glue.js" js/dist/
# The passes that are skipped make it smaller only until it is compressed. Functions of like names
# are alike, so they compress better side by side.
wasm-opt -O2 --low-memory-unused --skip-pass=inlining-optimizing --skip-pass=coalesce-locals \
    --reorder-functions-by-name --strip-debug --strip-producers \
    "$CARGO_TARGET_DIR/bound/glue_bg.wasm" -o js/dist/covenantry.wasm
