//! One covenant input: what its recipe reads, and where its items go.

use std::sync::{Arc, LazyLock};

use bitcoin::hashes::Hash;
use secp256k1::SecretKey;
use secp256k1::constants::GENERATOR_X;

use super::instance::Held;
use crate::artifact::item_of;
use crate::artifact::program::{BINDING_SECRET, Unlock};
use crate::artifact::recipe::{OverLimit, Source};
use crate::chain::vm::{Verifier, split_annex};
use crate::chain::{Flags, ScriptKind, Transaction, TxIn, TxOut, layer, sighash, wire};
use crate::hash::sha256;
use crate::ir::{Aspect, Input, Method, Sighash, Signature, Type, Value, marking_sequence};
use crate::script::{number, op, push};
use crate::{Key, Target, wallet};

/// A DER signature with low S.
const MAX_DER_SIZE: usize = 71;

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
    pub(crate) fn unlock(&self) -> &Unlock {
        &self.held.parts().program.unlocks[self.unlock]
    }

    pub(crate) fn definition(&self) -> &Method {
        &self.held.contract().methods[self.method]
    }

    /// The script that judges it.
    pub(crate) fn script(&self) -> &[u8] {
        self.held.locking.covenant_scripts()[self.unlock().script]
    }

    /// The sequence that its input must have, if its contract has an identity.
    pub(crate) fn marking_sequence(&self) -> Option<u32> {
        let Method { seat, body, .. } = self.held.contract().origin.map(|_| self.definition())?;
        Some(u32::from_le_bytes(marking_sequence(
            seat.first_output,
            body.endings()[self.ending].outputs(),
        )))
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
        let aspect = |((input, aspect), ty): ((usize, Aspect), Type)| {
            held.around(Input::Companion(input, aspect)).unwrap_or_else(|| ty.filler())
        };
        let aspects: Vec<Value> = self.definition().aspects().into_iter().map(aspect).collect();
        let mut args: Vec<&Value> = self.args.scalars();
        args.extend(aspects.iter().flat_map(Value::scalars));
        let first: usize = self.definition().seat.first_output;
        let ancestry = || held.ancestry.as_deref().cloned().unwrap_or_default();
        self.unlock().items.run(|source| match source {
            Source::Prop(index) => {
                held.locking.0.prop_items.get(index).cloned().unwrap_or_default()
            }
            Source::Arg(index) => match args.get(index) {
                Some(Value::Sig(Signature::By(_))) => signed(source),
                scalar => scalar.copied().map(item_of).unwrap_or_default(),
            },
            Source::State => held.state.stored.clone(),
            Source::Outputs => view.outputs(held.target(), first + self.own_outputs..usize::MAX),
            Source::EarlierOutputs => view.outputs(held.target(), 0..first),
            Source::Data(input) => {
                view.prevouts.get(input).map(|coin| coin.data.clone()).unwrap_or_default()
            }
            Source::DataHashes => {
                view.prevouts.iter().flat_map(|coin| sha256(&coin.data)).collect()
            }
            Source::Identity => held.identity().unwrap_or_default().to_vec(),
            Source::ParentInput => number::encode(&ancestry().input.into()),
            Source::Grandparent => ancestry().grandparent,
            Source::Minter => ancestry().minter.to_vec(),
            Source::Outpoints => view.outpoints(),
            Source::Amounts => view.amounts(),
            Source::Scripts => view.scripts(held.target()),
            Source::Sequences => view.sequences(),
            Source::ParentHead => {
                held.parent.as_ref().map(|parent| parent.head.clone()).unwrap_or_default()
            }
            Source::ParentTail => {
                held.parent.as_ref().map(|parent| parent.tail.clone()).unwrap_or_default()
            }
            Source::Item(_) => Vec::new(),
            Source::Preimage | Source::Challenge | Source::BindingSignature => signed(source),
        })
    }

    /// The most weight that unlocking will add to the input.
    pub(crate) fn weight(&self, view: View<'_>) -> Result<usize, OverLimit> {
        let target: Target = self.held.target();
        let items: Vec<Vec<u8>> = self.items(view, |source| match (source, target) {
            (Source::Preimage, Target::OpCatLayer) => {
                layer::outline(view.transaction, view.prevouts, view.input).to_vec()
            }
            (Source::Preimage, _) => self.preimage(view, sighash::ALL),
            (Source::Challenge, _) => vec![1; 32],
            (_, Target::OpCatLayer) => vec![1; MAX_DER_SIZE],
            (_, Target::Tapscript) => vec![1; 64],
        })?;
        let mut lengths: Vec<usize> = items.iter().map(Vec::len).collect();
        if let Some(leaf) = self.held.locking.0.leaves.get(self.unlock().script) {
            lengths.extend([leaf.script.len(), leaf.control_block.len()]);
        }
        Ok(wallet::unlock_weight(target, lengths.into_iter()))
    }

    /// `Source::Preimage`. Only OP_CAT Layer's depends on the type: a leaf always builds the default.
    pub(crate) fn preimage(&self, view: View<'_>, sighash_type: u8) -> Vec<u8> {
        let View { transaction, prevouts, input } = view;
        let Some(leaf) = self.held.locking.0.leaves.get(self.unlock().script) else {
            return layer::Hashes::new(transaction, prevouts)
                .preimage(transaction, input, sighash_type)
                .to_vec();
        };
        const EPOCH_AND_TYPE: [u8; 2] = [0, sighash::DEFAULT];
        const SCRIPT_PATH: [u8; 1] = [2];
        const KEY_VERSION: [u8; 1] = [0];
        [
            &EPOCH_AND_TYPE[..],
            &transaction.version.to_le_bytes(),
            &transaction.lock_time.to_le_bytes(),
            &sha256(&view.outpoints()),
            &sha256(&view.amounts()),
            &sha256(&view.scripts(Target::Tapscript)),
            &sha256(&view.sequences()),
            &sha256(&view.outputs(Target::Tapscript, 0..usize::MAX)),
            &SCRIPT_PATH,
            &(input as u32).to_le_bytes(),
            leaf.hash.as_byte_array(),
            &KEY_VERSION,
            &sighash::NO_SEPARATOR.to_le_bytes(),
        ]
        .concat()
    }

    /// Makes `items` the input's unlocking stack.
    pub(crate) fn install(&self, input: &mut TxIn, mut items: Vec<Vec<u8>>) {
        if let Some(leaf) = self.held.locking.0.leaves.get(self.unlock().script) {
            items.extend([leaf.script.clone(), leaf.control_block.clone()]);
            input.witness = items;
        } else {
            input.script_sig = Vec::with_capacity(items.iter().map(|item| item.len() + 3).sum());
            items.iter().for_each(|item| push::write(&mut input.script_sig, item));
        }
    }
}

/// The stack that an input hands to its covenant, and on tapscript the leaf that it reveals.
pub(crate) fn installed(target: Target, input: &TxIn) -> (Vec<Vec<u8>>, Option<&[u8]>) {
    if target == Target::Tapscript {
        return match split_annex(&input.witness).0 {
            [items @ .., leaf, _control_block] => (items.to_vec(), Some(leaf)),
            _ => (Vec::new(), None),
        };
    }
    // OP_CAT Layer lets an unlocking script compute, so only running it shows its items.
    let alone: Transaction = Transaction::new(vec![input.clone()], Vec::new());
    let mut items: Option<Vec<Vec<u8>>> = None;
    let _verdict = Verifier::new(target, &alone, &[TxOut::new(0, [op::ONE])]).trace(
        0,
        Flags::Loose,
        &mut |step| {
            if step.script == ScriptKind::Locking {
                items.get_or_insert_with(|| step.stack().map(<[u8]>::to_vec).collect());
            }
        },
    );
    (items.unwrap_or_default(), None)
}

pub(super) fn binding_key() -> &'static Key {
    static KEY: LazyLock<Key> = LazyLock::new(|| {
        SecretKey::from_slice(&BINDING_SECRET).expect("one half is a valid key").into()
    });
    &KEY
}

/// `Source::Challenge`, for a tapscript preimage.
pub(super) fn challenge(preimage: &[u8]) -> [u8; 32] {
    static TAGS: LazyLock<[[u8; 32]; 2]> =
        LazyLock::new(|| [sha256(b"TapSighash"), sha256(b"BIP0340/challenge")]);
    let [sighash, challenge] = *TAGS;
    let digest: [u8; 32] = sha256(&[&sighash, &sighash, preimage].concat());
    sha256([challenge, challenge, GENERATOR_X, GENERATOR_X, digest].as_flattened())
}

impl View<'_> {
    fn outputs(&self, target: Target, wanted: std::ops::Range<usize>) -> Vec<u8> {
        let mut bytes: Vec<u8> = Vec::with_capacity(144);
        for output in self.transaction.outputs.iter().take(wanted.end).skip(wanted.start) {
            match target {
                Target::OpCatLayer => bytes.extend(layer::hashed_output(output)),
                Target::Tapscript => wire::write_output(&mut bytes, target, output),
            }
        }
        bytes
    }

    fn outpoints(&self) -> Vec<u8> {
        self.transaction
            .inputs
            .iter()
            .flat_map(|input| wire::outpoint_bytes(&input.outpoint))
            .collect()
    }

    fn sequences(&self) -> Vec<u8> {
        self.transaction.inputs.iter().flat_map(|input| input.sequence.to_le_bytes()).collect()
    }

    fn amounts(&self) -> Vec<u8> {
        self.prevouts.iter().flat_map(|prevout| prevout.value.to_le_bytes()).collect()
    }

    fn scripts(&self, target: Target) -> Vec<u8> {
        let mut bytes: Vec<u8> = Vec::with_capacity(72);
        for prevout in self.prevouts {
            match target {
                Target::OpCatLayer => bytes.extend(sha256(&prevout.script)),
                Target::Tapscript => wire::write_prefixed(&mut bytes, &prevout.script),
            }
        }
        bytes
    }
}
