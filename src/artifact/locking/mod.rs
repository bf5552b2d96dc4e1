//! A contract with its props filled in: the script that locks its coins.

mod taproot;

use std::fmt;
use std::sync::Arc;

pub(crate) use taproot::Leaf;

use super::nft::Cargo;
use super::program::Template;
use super::recipe::{OverLimit, Source};
use super::{Artifact, Parts};
use crate::Target;
use crate::abi::{self, Abi, Twin, ValueError};
use crate::chain::standard;
use crate::hash::{hash256, sha256};
use crate::ir::{Signature, Value};
use crate::script::number;

/// A contract with its props filled in. Every coin of an instance has this one locking script.
#[derive(Clone)]
pub struct Locking(pub(crate) Arc<Filled>);

pub(crate) struct Filled {
    pub(crate) parts: Arc<Parts>,
    pub(crate) props: Value,
    /// What `Source::Prop` reads.
    pub(crate) prop_items: Vec<Vec<u8>>,
    pub(crate) cargo: Cargo,
    script: Vec<u8>,
    /// On Bitcoin Cash.
    redeem_script: Option<Vec<u8>>,
    id: [u8; 32],
    /// On tapscript.
    pub(crate) leaves: Vec<Leaf>,
}

impl<C: Abi> Artifact<C> {
    /// Fills in the props.
    ///
    /// # Errors
    /// If a prop is missing, outside its bounds, or a key that is not on the curve.
    pub fn locking(&self, props: &C::Props) -> Result<Locking, ValueError> {
        let props: Value = props.encode(self.props_type())?;
        abi::check_bounds(self.props_type(), &props)?;
        let prop_items: Vec<Vec<u8>> = props.scalars().into_iter().map(item_of).collect();
        let mut scripts = Vec::new();
        for template in &self.parts.program.scripts {
            let items = hole_items(template, &prop_items).map_err(|limit| {
                ValueError::new(format!("cannot be written into the script: {limit}"))
                    .under(self.props_type())
            })?;
            scripts.push((template.depth, template.fill(&items)));
        }
        let mut scripts = scripts.into_iter();
        let mut redeem_script = None;
        let (script, id, leaves) = match self.target() {
            Target::BitcoinCash => {
                let redeem = redeem_script.insert(scripts.next().unwrap_or_default().1);
                (standard::p2sh32(redeem), hash256(redeem), Vec::new())
            }
            Target::OpCatLayer => {
                let script: Vec<u8> = scripts.next().unwrap_or_default().1;
                let id = sha256(&script);
                (script, id, Vec::new())
            }
            Target::Tapscript => {
                let (output_key, leaves) = taproot::tree(scripts);
                (standard::p2tr(&output_key), output_key, leaves)
            }
        };
        let parts: Arc<Parts> = self.parts.clone();
        let cargo = Cargo::of(parts.target, &parts.contract);
        let filled = Filled { parts, props, prop_items, cargo, script, redeem_script, id, leaves };
        Ok(Locking(Arc::new(filled)))
    }
}

/// A scalar as recipes read it. A signature that is still to be made is empty.
pub(crate) fn item_of(scalar: &Value) -> Vec<u8> {
    match scalar {
        Value::Bytes(bytes) | Value::Sig(Signature::Unknown(bytes)) => bytes.clone(),
        _ => scalar.number().map(|value| number::encode(&value)).unwrap_or_default(),
    }
}

pub(super) fn hole_items(
    template: &Template,
    props: &[Vec<u8>],
) -> Result<Vec<Vec<u8>>, OverLimit> {
    template.holes.run(|source| match source {
        Source::Prop(index) => props.get(index).cloned().unwrap_or_default(),
        _ => Vec::new(),
    })
}

impl Locking {
    /// The coins' locking script: the whole covenant on OP_CAT Layer, P2TR on tapscript, and P2SH32
    /// on Bitcoin Cash.
    pub fn script(&self) -> &[u8] {
        &self.0.script
    }

    /// The scripts that enforce the contract: the one on OP_CAT Layer, each leaf on tapscript, or
    /// the redeem script on Bitcoin Cash.
    pub fn covenant_scripts(&self) -> Vec<&[u8]> {
        let has_leaves = self.0.parts.target.spec().has_script_per_ending;
        let count = if has_leaves { self.0.leaves.len() } else { 1 };
        (0..count).map(|index| self.covenant_script(index)).collect()
    }

    /// One of [`covenant_scripts`](Locking::covenant_scripts).
    pub(crate) fn covenant_script(&self, index: usize) -> &[u8] {
        if self.0.parts.target.spec().has_script_per_ending {
            &self.0.leaves[index].script
        } else {
            self.0.redeem_script.as_deref().unwrap_or(self.script())
        }
    }

    /// The name by which other contracts pay this one: the script's SHA-256 on OP_CAT Layer, the
    /// output key on tapscript, and the redeem script's double SHA-256 on Bitcoin Cash.
    pub fn id(&self) -> [u8; 32] {
        self.0.id
    }
}

impl PartialEq for Locking {
    fn eq(&self, other: &Locking) -> bool {
        self.id() == other.id()
    }
}

impl Eq for Locking {}

impl fmt::Debug for Locking {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Locking({} {})", self.0.parts.contract.name, hex::encode(self.id()))
    }
}
