//! One covenant input: what its recipe reads, and where its items go.

use std::sync::Arc;

use super::binding::Binding;
use super::ending::{Ending, Marks};
use super::floating::Position;
use super::instance::Held;
use crate::artifact::program::Unlock;
use crate::artifact::recipe::{OverLimit, Source};
use crate::artifact::{Leaf, item_of};
use crate::chain::{ScriptKind, Transaction, TxIn, TxOut, wire};
use crate::hash::sha256;
use crate::ir::{Input, Method, Sighash, Signature, Type, Value};
use crate::script::number;

/// The longest number that a script takes as a hint.
const MAX_HINT_BYTES: usize = 4;

/// A call of one instance, within a transaction.
#[derive(Clone, Debug)]
pub(crate) struct Spend {
    pub(crate) held: Arc<Held>,
    pub(crate) method: usize,
    pub(crate) args: Value,
    /// The ending that the transaction was built for.
    pub(crate) ending: usize,
    /// A position in `Program::unlocks`.
    pub(crate) unlock: usize,
    /// The number of outputs that the ending prescribes.
    pub(crate) own_outputs: usize,
    /// How many of those are successors, or minted.
    pub(crate) heirs: usize,
    /// What its input's sequence must say, if its contract has an identity or floats.
    pub(crate) marks: Option<Marks>,
    published: Vec<u8>,
}

/// A transaction as one of its inputs sees it.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) transaction: &'a Transaction,
    pub(crate) prevouts: &'a [TxOut],
    pub(crate) input: usize,
}

/// A signature argument that the script reads and that somebody must make.
pub(crate) struct Needed {
    /// Its position among the arguments' scalars.
    pub(crate) scalar: usize,
    pub(crate) key: [u8; 33],
    pub(crate) sighash: Sighash,
}

impl Spend {
    /// A call whose run took the ending numbered `taken`, and prescribes `ending`.
    pub(super) fn new(
        held: Arc<Held>,
        unlock: usize,
        args: Value,
        taken: usize,
        ending: &Ending,
    ) -> Spend {
        let method = held.parts().program.unlocks[unlock].method;
        Spend {
            held,
            method,
            args,
            ending: taken,
            unlock,
            own_outputs: ending.outputs.len(),
            heirs: ending.successors.len() + ending.minted.len(),
            marks: ending.marks,
            published: ending.published.clone(),
        }
    }

    pub(crate) fn position(&self) -> Position {
        self.held.position(self.method)
    }

    pub(crate) fn unlock(&self) -> &Unlock {
        &self.held.parts().program.unlocks[self.unlock]
    }

    pub(crate) fn definition(&self) -> &Method {
        &self.held.contract().methods[self.method]
    }

    /// The script that judges it.
    pub(crate) fn script(&self) -> &[u8] {
        self.held.locking.covenant_script(self.unlock().script)
    }

    /// Whether a step of this kind of script is one of the covenant's own.
    pub(crate) fn runs_in(&self, kind: ScriptKind) -> bool {
        match kind {
            ScriptKind::Locking => self.script() == self.held.locking.script(),
            ScriptKind::Leaf | ScriptKind::Redeem => true,
            ScriptKind::Unlocking | ScriptKind::Function => false,
        }
    }

    /// That script's place in its tree, on a target that has one.
    pub(crate) fn leaf(&self) -> Option<&Leaf> {
        self.held.locking.0.leaves.get(self.unlock().script)
    }

    pub(crate) fn reads(&self, wanted: Source) -> bool {
        self.unlock().items.sources().any(|source| source == wanted)
    }

    pub(crate) fn needed(&self) -> Vec<Needed> {
        let scalars = self.definition().args.scalars().into_iter().zip(self.args.scalars());
        let needed = scalars.enumerate().filter_map(|(scalar, pair)| match pair {
            (Type::Sig(sighash), Value::Sig(Signature::By(key)))
                if self.reads(Source::Arg(scalar)) =>
            {
                Some(Needed { scalar, key: *key, sighash: *sighash })
            }
            _ => None,
        });
        needed.collect()
    }

    /// Runs the recipe. `signed` gives the sources that depend on signing: the preimage, the
    /// challenge, the binding signature, and each signature argument that has a signer.
    pub(crate) fn items(
        &self,
        view: View<'_>,
        mut signed: impl FnMut(Source) -> Vec<u8>,
    ) -> Result<Vec<Vec<u8>>, OverLimit> {
        let held: &Held = &self.held;
        let shown = self.definition().shown().into_iter();
        let shown: Vec<Value> =
            shown.map(|(input, ty)| held.around(input).unwrap_or_else(|| ty.filler())).collect();
        let mut args = self.args.scalars();
        args.extend(shown.iter().flat_map(Value::scalars));
        let Position { first_output: first, keeper, .. } = self.position();
        let data = |companion: usize, input: Option<usize>| {
            let shape = held.shape().beside(self.definition().seat.companion(companion)?);
            let coin = view.prevouts.get(input?)?;
            Some(shape.open(coin, &held.neighbours).map_or(coin.data.clone(), |it| it.to_bytes()))
        };
        let is_kept =
            || held.around(Input::Keeper).is_some_and(|it| it != Value::Bytes(Vec::new()));
        let keeper_data = || {
            let data = held.keeper_data(view.prevouts.get(view.input + keeper)?)?;
            // Without a tail, the name follows from the category alone.
            (is_kept() && !data.badge.tail.is_empty()).then_some(data)
        };
        let ancestry = || held.ancestry.as_deref().cloned().unwrap_or_default();
        let mut items = self.unlock().items.run(|source| match source {
            Source::Prop(index) => {
                held.locking.0.prop_items.get(index).cloned().unwrap_or_default()
            }
            Source::Arg(index) => match args.get(index) {
                Some(Value::Sig(Signature::By(_))) => signed(source),
                scalar => scalar.copied().map(item_of).unwrap_or_default(),
            },
            Source::State => held.state.stored.clone(),
            Source::Outputs => view.outputs(held.binding(), first + self.own_outputs..usize::MAX),
            Source::EarlierOutputs => view.outputs(held.binding(), 0..first),
            Source::Data(input) => data(input, Some(input)).unwrap_or_default(),
            Source::DataBefore(distance) => {
                data(distance, view.input.checked_sub(distance)).unwrap_or_default()
            }
            Source::KeeperDistance if !is_kept() && !self.definition().defers() => Vec::new(),
            Source::KeeperDistance => number::encode(&keeper.into()),
            Source::KeeperState => keeper_data().unwrap_or_default().stored,
            Source::KeeperIdentity => keeper_data().unwrap_or_default().badge.tail,
            Source::Published => self.published.clone(),
            Source::OwnScripts(most) => {
                let later = view.prevouts.iter().skip(1).take(most);
                let copies = later.take_while(|coin| coin.script == held.locking.script()).count();
                number::encode(&(copies * size_of_val(&held.locking.id())).into())
            }
            Source::DataHashes => {
                view.prevouts.iter().flat_map(|coin| sha256(&coin.data)).collect()
            }
            Source::Identity => held.badge.tail.clone(),
            Source::ParentInput => number::encode(&ancestry().input.into()),
            Source::Grandparent => ancestry().grandparent,
            Source::Minter => ancestry().minter.to_vec(),
            Source::Outpoints => view.outpoints(),
            Source::Amounts => view.amounts(),
            Source::Scripts => view.scripts(held.binding()),
            Source::Sequences => view.sequences(),
            Source::ParentHead => {
                held.parent.as_ref().map(|parent| parent.head.clone()).unwrap_or_default()
            }
            Source::ParentTail => {
                held.parent.as_ref().map(|parent| parent.tail.clone()).unwrap_or_default()
            }
            Source::Item(_) | Source::Padding => Vec::new(),
            Source::Preimage | Source::Challenge | Source::BindingSignature => signed(source),
        })?;
        if self.reads(Source::Padding) {
            held.binding().pad(self, view, &mut items);
        }
        Ok(items)
    }

    /// The most weight that unlocking will add to the input.
    pub(crate) fn weight(&self, view: View<'_>) -> Result<usize, OverLimit> {
        let binding = self.held.binding();
        let items = self.items(view, |source| binding.stand_in(source, self, view))?;
        // A hint that follows from the digest is not known yet, so each number counts at its longest.
        let least = if self.definition().reads_digest() { MAX_HINT_BYTES } else { 0 };
        Ok(binding.unlocking_weight(self, items.iter().map(|it| it.len().max(least)).collect()))
    }

    /// Makes `items` the input's unlocking stack.
    pub(crate) fn install(&self, input: &mut TxIn, items: Vec<Vec<u8>>) {
        self.held.binding().install(self, input, items);
    }
}

/// The lists that a signed message holds the hashes of.
impl View<'_> {
    pub(super) fn outputs(&self, binding: &dyn Binding, wanted: std::ops::Range<usize>) -> Vec<u8> {
        let mut bytes = Vec::new();
        for output in self.transaction.outputs.iter().take(wanted.end).skip(wanted.start) {
            binding.write_output(&mut bytes, output);
        }
        bytes
    }

    pub(super) fn outpoints(&self) -> Vec<u8> {
        let inputs = self.transaction.inputs.iter();
        inputs.flat_map(|input| wire::outpoint_bytes(&input.outpoint)).collect()
    }

    pub(super) fn sequences(&self) -> Vec<u8> {
        self.transaction.inputs.iter().flat_map(|input| input.sequence.to_le_bytes()).collect()
    }

    pub(super) fn amounts(&self) -> Vec<u8> {
        self.prevouts.iter().flat_map(|prevout| prevout.value.to_le_bytes()).collect()
    }

    pub(super) fn scripts(&self, binding: &dyn Binding) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.prevouts.iter().for_each(|prevout| binding.write_script(&mut bytes, &prevout.script));
        bytes
    }
}
