//! Runs the code in the manual's pages as doctests.

#[doc = include_str!("../docs/tutorial.md")]
mod tutorial {}

#[doc = include_str!("../docs/reference.md")]
mod reference {}

#[doc = include_str!("../docs/calls.md")]
mod calls {}

#[doc = include_str!("../docs/simulator.md")]
mod simulator {}

#[doc = include_str!("../docs/checking.md")]
mod checking {}

#[cfg(feature = "prove")]
#[doc = include_str!("../docs/proving.md")]
mod proving {}

#[doc = include_str!("../docs/cli.md")]
mod cli {}

#[cfg(all(feature = "electrum", feature = "http", feature = "rpc"))]
#[doc = include_str!("../docs/networks.md")]
mod networks {}

#[doc = include_str!("../docs/together.md")]
mod together {}

#[doc = include_str!("../docs/spending.md")]
mod spending {}

#[doc = include_str!("../docs/bch.md")]
mod bch {}

#[doc = include_str!("../docs/maps.md")]
mod maps {}

#[doc = include_str!("../docs/cashtokens.md")]
mod cashtokens {}

#[doc = include_str!("../docs/token.md")]
mod token {}

#[doc = include_str!("../README.md")]
mod readme {}
