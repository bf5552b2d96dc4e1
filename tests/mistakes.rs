//! What rustc says of the mistakes that authors make most.

/// The texts are those of the `rust-version` in `Cargo.toml`, and another release words them
/// differently. `TRYBUILD=overwrite` writes them anew.
#[test]
#[ignore = "needs one release of rustc: `.ci/run` runs it"]
fn each_mistake_gets_its_short_error() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");
}
