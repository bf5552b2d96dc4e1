//! A keyed map as callers and observers keep it: every entry, and the tree that proves each.

use std::collections::{BTreeMap, BTreeSet};

use crate::artifact::layout::NumberLayout;
use crate::dsl::map::{END, HEAD, Link, Neighbours, OF_KEY, READ, WRITE, link, number_bytes};
use crate::dsl::{Data, Hash256, KeyHash, MapProof, MerkleTree};
use crate::hash::sha256;
use crate::ir::{Contract, Op, Type, Value};
use crate::runtime::call::Request;
use crate::runtime::unlock::Spend;
use crate::{Abi, CallError, Instance, MethodOf, Provider, Receipt};

/// The whole of a contract's [`Map`](crate::dsl::Map), which has values of `V` and room for
/// 2^`DEPTH` − 1 keys. The contract stores only its [root](KeyedMap::root).
pub struct KeyedMap<V: Data, const DEPTH: usize> {
    name: String,
    tree: MerkleTree<DEPTH>,
    /// By each link's bytes in reverse, which is the script's order. The head has no value.
    entries: BTreeMap<Link, Entry<V::Host>>,
    /// The slots that entries have.
    taken: BTreeSet<u64>,
}

#[derive(Clone)]
struct Entry<T> {
    slot: u64,
    value: Option<T>,
    value_hash: Hash256,
}

/// An event of one map: its key, and for a write its slot and value.
#[derive(Clone)]
struct Touch {
    key: KeyHash,
    write: Option<(u64, Value)>,
}

fn reversed(mut link: Link) -> Link {
    link.reverse();
    link
}

impl<V: Data, const DEPTH: usize> KeyedMap<V, DEPTH> {
    /// An empty map, with the name that methods [open](crate::dsl::Map::open) it by.
    pub fn new(name: impl Into<String>) -> Self {
        const { assert!(DEPTH > 0 && DEPTH < 64, "a map's depth is 1 to 63") };
        let tree = MerkleTree::new([b""]).expect("a tree has a first leaf");
        let head = (reversed(HEAD), Entry { slot: 0, value: None, value_hash: [0; 32] });
        let mut map =
            KeyedMap { name: name.into(), tree, entries: [head].into(), taken: [0].into() };
        map.store(reversed(HEAD));
        map
    }

    /// The 32 bytes that stand for every entry.
    pub fn root(&self) -> Hash256 {
        self.tree.root()
    }

    /// The value at `key`.
    pub fn get(&self, key: KeyHash) -> Option<&V::Host> {
        self.entries.get(&reversed(link(key, OF_KEY)))?.value.as_ref()
    }

    /// Each key, with its value.
    pub fn iter(&self) -> impl Iterator<Item = (KeyHash, &V::Host)> {
        self.entries
            .iter()
            .filter_map(|(at, entry)| Some((*reversed(*at).first_chunk()?, entry.value.as_ref()?)))
    }

    /// Makes a call of `instance` with the proofs that it needs. `call` is given proofs to put in
    /// its arguments, several times, while its method is run to see which keys it touches. The map
    /// stays as it is: [`apply`](KeyedMap::apply) the receipt.
    ///
    /// # Errors
    /// If the method or the map's name is unknown, or the map has no free slot.
    pub fn prove<C: Abi, M: MethodOf<C>, const N: usize>(
        &self,
        instance: &Instance<C>,
        mut call: impl FnMut([MapProof<V, DEPTH>; N]) -> M,
    ) -> Result<M, CallError> {
        self.check_name(instance.held.contract())?;
        let (mut map, mut proofs) = (self.clone(), std::array::from_fn(|_| MapProof::blank()));
        let mut touches = |proofs: &[MapProof<V, DEPTH>; N], access: usize| {
            let Request { held, method, args, .. } =
                Request::of(instance.held.clone(), &call(proofs.clone()))?;
            let all = self.touches(held.evaluate(method, &args, None, None).events);
            let mut accesses = all.chunk_by(|_, next| next.write.is_some());
            Ok::<_, CallError>(accesses.nth(access).and_then(<[Touch]>::last).cloned())
        };
        // One run shows the key. With its value shown, a second shows what becomes of that.
        for access in 0..N {
            let Some(Touch { key, .. }) = touches(&proofs, access)? else { break };
            proofs[access] = map.proof(&Touch { key, write: None })?;
            let Some(touch) = touches(&proofs, access)? else { break };
            proofs[access] = map.proof(&touch)?;
            map.write(&touch)?;
        }
        Ok(call(proofs))
    }

    /// Makes the changes of an accepted call: one's own, or one that was observed.
    ///
    /// # Errors
    /// If the contract has no map of this name, or a change does not fit the map, which then stays as it was.
    pub fn apply<C: Abi>(&mut self, receipt: &Receipt<C>) -> Result<(), CallError> {
        let Spend { held, method, args, .. } = &receipt.spend;
        self.check_name(held.contract())?;
        let mut undo = Vec::new();
        for touch in self.touches(held.evaluate(*method, args, None, None).events) {
            let at = reversed(link(touch.key, OF_KEY));
            undo.push((at, self.entries.get(&at).cloned()));
            if let Err(error) = self.write(&touch) {
                undo.into_iter().rev().for_each(|(at, entry)| self.set(at, entry));
                return Err(error);
            }
        }
        Ok(())
    }

    /// Applies every call since `instance`, whose map this must be, and gives the coin that they
    /// lead to. From a contract's first coin, that rebuilds the map from the chain alone.
    ///
    /// # Errors
    /// As [`Instance::follow`] and [`apply`](KeyedMap::apply).
    pub fn follow<C: Abi>(
        &mut self,
        instance: &Instance<C>,
        provider: &impl Provider,
    ) -> Result<Option<Instance<C>>, CallError> {
        let followed = instance.follow(provider)?;
        followed.calls.iter().try_for_each(|call| self.apply(call))?;
        Ok(followed.current)
    }

    /// With a misspelt name, no call would seem to touch the map.
    fn check_name(&self, contract: &Contract) -> Result<(), CallError> {
        let name = Value::Bytes(self.name.clone().into());
        let mut nodes = contract.methods.iter().flat_map(|method| method.graph.iter());
        if nodes.any(|(_, node)| matches!(&node.op, Op::Const(value, _) if *value == name)) {
            return Ok(());
        }
        Err(CallError::Invalid(format!("`{}` opens no map named `{}`", contract.name, self.name)))
    }

    fn touches(&self, events: Vec<(&Type, Value)>) -> Vec<Touch> {
        let touch = |(ty, event): (&Type, Value)| {
            let (Type::Record(record), Value::List(fields)) = (ty, event) else { return None };
            let ([Value::Bytes(map), key], rest) = fields.split_first_chunk()? else { return None };
            let write = match (record.name.as_str(), rest) {
                _ if map != self.name.as_bytes() => return None,
                (READ, []) => None,
                (WRITE, [slot, value]) => Some((slot.number()?.try_into().ok()?, value.clone())),
                _ => return None,
            };
            Some(Touch { key: KeyHash::from_value(key)?, write })
        };
        events.into_iter().filter_map(touch).collect()
    }

    /// Makes the change of `touch`, if it is a write.
    fn write(&mut self, touch: &Touch) -> Result<(), CallError> {
        let Touch { key, write: Some((slot, value)) } = touch else { return Ok(()) };
        let at = reversed(link(*key, OF_KEY));
        let is_its_slot = match self.entries.get(&at) {
            Some(entry) => entry.slot == *slot,
            None => !self.taken.contains(slot) && slot >> DEPTH == 0,
        };
        let (true, Some(value)) = (is_its_slot, Option::<V>::from_value(value)) else {
            return Err(CallError::Invalid(format!(
                "the call's change to {} does not fit this map: it has missed a call, or has another type",
                hex::encode(key)
            )));
        };
        let entry = value.map(|value| {
            let value_hash = sha256(&encoded(&V::ty(), &V::to_value(&value)));
            Entry { slot: *slot, value: Some(value), value_hash }
        });
        self.set(at, entry);
        Ok(())
    }

    fn set(&mut self, at: Link, entry: Option<Entry<V::Host>>) {
        if let Some(old) = self.entries.remove(&at) {
            self.taken.remove(&old.slot);
            self.tree.set(old.slot, b"").expect("an entry's slot is in the tree");
        }
        if let Some(entry) = entry {
            self.taken.insert(entry.slot);
            self.entries.insert(at, entry);
            self.store(at);
        }
        self.store(self.before(at));
    }

    fn before(&self, at: Link) -> Link {
        *self.entries.range(..at).next_back().expect("the head comes before every key").0
    }

    /// The link that the leaf at `at` points to.
    fn next(&self, at: Link) -> Link {
        self.entries
            .range(at..)
            .map(|(next, _)| *next)
            .find(|next| *next > at)
            .map_or(END, reversed)
    }

    /// Puts an entry's leaf in the tree.
    fn store(&mut self, at: Link) {
        let Entry { slot, value_hash, .. } = self.entries[&at];
        let leaf = [&reversed(at)[..], &self.next(at), &value_hash].concat();
        self.tree.set(slot, leaf).expect("an entry's slot is in the tree");
    }

    /// The proof for an access. For a write, the path to the key's slot is the one that holds once
    /// the leaf before the key has been linked anew.
    fn proof(&mut self, Touch { key, write }: &Touch) -> Result<MapProof<V, DEPTH>, CallError> {
        let at = reversed(link(*key, OF_KEY));
        let (before, own) = (self.before(at), self.entries.get(&at));
        let Entry { slot: slot_before, value_hash: before_value, .. } = self.entries[&before];
        let (after, next) = (self.next(before), self.next(at));
        let near = Neighbours { before: reversed(before), after, before_value, next };
        let value = own.and_then(|it| it.value.as_ref()).map_or(V::ty().filler(), V::to_value);
        let slot = match own.map(|entry| entry.slot).or_else(|| self.free_slot()) {
            Some(slot) => slot,
            None if write.is_none() => 0,
            None => return Err(CallError::Invalid(format!("`{}` has no free slot", self.name))),
        };
        let path =
            |tree: &MerkleTree<DEPTH>, slot: u64| tree.proof(slot).expect("it is in the tree");
        let first = path(&self.tree, slot_before);
        if let Some((_, value)) = write {
            let stays = matches!(Option::<V>::from_value(value), Some(Some(_)));
            let linked = if stays { reversed(at) } else { next };
            let leaf = [&near.before[..], &linked, &before_value].concat();
            self.tree.set(slot_before, leaf).expect("it is in the tree");
        }
        let second = path(&self.tree, slot);
        self.store(before);
        Ok(MapProof::new(&near, value, [first, second]))
    }

    fn free_slot(&self) -> Option<u64> {
        let gap = (0..).zip(&self.taken).find(|(slot, taken)| slot != *taken);
        let slot = gap.map_or(self.taken.len() as u64, |(slot, _)| slot);
        (slot >> DEPTH == 0).then_some(slot)
    }
}

/// The bytes that the script hashes for a value.
fn encoded(ty: &Type, value: &Value) -> Vec<u8> {
    let scalar = |(ty, value): (&Type, &Value)| match (ty.range().zip(value.number()), value) {
        (Some((range, number)), _) => {
            NumberLayout::Unsigned { width: number_bytes(&range), bias: -range.min() }
                .encode(&number)
        }
        (_, Value::Bytes(bytes)) if matches!(ty, Type::Bytes { min, max } if min != max) => {
            sha256(bytes).into()
        }
        (_, Value::Bytes(bytes)) => bytes.clone(),
        _ => Vec::new(),
    };
    ty.scalars().into_iter().zip(value.scalars()).flat_map(scalar).collect()
}

impl<V: Data, const DEPTH: usize> Clone for KeyedMap<V, DEPTH> {
    fn clone(&self) -> Self {
        KeyedMap {
            name: self.name.clone(),
            tree: self.tree.clone(),
            entries: self.entries.clone(),
            taken: self.taken.clone(),
        }
    }
}

impl<V: Data, const DEPTH: usize> std::fmt::Debug for KeyedMap<V, DEPTH> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_map().entries(self.iter().map(|(key, it)| (hex::encode(key), it))).finish()
    }
}
