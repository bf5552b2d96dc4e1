// Shows that each kind of break fails the check, with this toolchain's JSON, and that growth passes.

const assert = require("node:assert");
const { execFileSync } = require("node:child_process");
const test = require("node:test");

const { compare } = require("./api.cjs");

function describe(source) {
  const options = "- --edition 2024 -Z unstable-options --output-format json -o - --cap-lints allow";
  const env = { ...process.env, RUSTC_BOOTSTRAP: "1" };
  return JSON.parse(execFileSync("rustdoc", options.split(" "), { input: source, env }));
}

// Each pair is a module of its own, in an older and a newer crate. It gives the pairs that break.
function breaking(pairs) {
  const crate = (side) => pairs.map((pair, at) => `pub mod case${at}_ { ${pair[side]} }`).join("\n");
  const { broken } = compare(describe(crate(0)), describe(crate(1)));
  return pairs.filter((_, at) => broken.some((line) => line.includes(`case${at}_`)));
}

const BREAKS = [
  ["pub fn f() {}", ""],
  ["pub fn f(a: u8) {}", "pub fn f(a: u16) {}"],
  ["pub const fn f() {}", "pub fn f() {}"],
  ["pub fn f<T>(a: T) {}", "pub fn f<T: Copy>(a: T) {}"],
  ["pub const C: u8 = 1;", "pub const C: u16 = 1;"],
  ["pub struct S { pub a: u8 }", "pub struct S { pub a: u8, pub b: u8 }"],
  ["pub struct S { pub a: u8 }", "pub struct S { pub a: u8, b: u8 }"],
  ["pub struct S(pub u8);", "#[non_exhaustive] pub struct S(pub u8);"],
  ["pub struct S(u8);", "pub struct S(std::rc::Rc<u8>);"],
  ["#[derive(Clone)] pub struct S;", "pub struct S;"],
  ["pub struct S; impl S { pub fn f(&self) {} }", "pub struct S; impl S { pub fn f(&mut self) {} }"],
  ["pub enum E { A }", "pub enum E { A, B }"],
  ["#[non_exhaustive] pub enum E { A, B }", "#[non_exhaustive] pub enum E { B, A }"],
  ["pub enum E { A { a: u8 } }", "pub enum E { A { a: u8, b: u8 } }"],
  ["pub trait T {}", "pub trait T { fn f(&self); }"],
  ["pub trait T {}", "pub trait T: Send {}"],
  ["pub trait T {}", "pub trait T { fn f<A>(&self) {} }"],
  ["pub trait T {} impl T for u8 {}", "pub trait T {}"],
  ["mod m { pub struct S; } pub use m::*;", "mod m { pub struct S; }"],
  ["pub fn f(a: String) {}", "pub fn f(a: std::path::PathBuf) {}"],
  ["pub struct S<const N: i64 = { i64::MAX }>;", "pub struct S<const N: i64 = 1_000>;"],
];

const GROWTH = [
  ["pub struct S<const N: i64 = { i64::MAX }>;", "pub struct S<const N: i64 = 9_223_372_036_854_775_807>;"],
  ["mod m { pub struct A; } pub fn f() -> m::A { m::A }", "mod m { pub struct B; } pub fn f() -> m::B { m::B }"],
  ["pub fn f(a: u8) {}", "#[deprecated] pub const fn f(b: u8) {} pub fn g() {}"],
  ["pub struct S(u8);", "#[derive(Clone)] pub struct S(u16, u8);"],
  ["#[non_exhaustive] pub enum E { A(u8) }", "#[non_exhaustive] pub enum E { B, A(u8) }"],
  ["pub trait T {}", "pub trait T { fn f(&self) {} }"],
  ["pub trait T { type A; fn f() -> Self::A; }", "pub trait T { fn g() {} type A; fn f() -> Self::A; }"],
  ["pub struct S; pub fn f(s: S) {}", "pub mod A { pub struct S; } pub use A::S; pub fn f(s: S) {}"],
];

test("each break is found", () => {
  assert.deepEqual(breaking(BREAKS), BREAKS);
  const exported = describe("#[macro_export] macro_rules! m { () => {} }");
  assert.deepEqual(compare(exported, describe("")).broken, ["macro ::m"]);
});

test("growth is no break", () => assert.deepEqual(breaking(GROWTH), []));
