//! The checking tools: on sound contracts, and on deliberately broken ones.

mod adversary;
mod audit;
mod broken;
mod coverage;
mod explore;
#[cfg(feature = "prove")]
mod faults;
mod never;
#[cfg(feature = "prove")]
mod prove;
#[cfg(feature = "proptest")]
mod strategy;
mod subtle;
