//! A keyed map behind a Merkle root: what a script checks of it.
//!
//! The tree's leaves are a linked list in the order of their keys, in any slots. So a key is in the
//! map exactly when the leaf before it links to it, and no two keys compete for a slot. An access
//! shows two leaves: that one, and the key's own or an empty one.

use std::marker::PhantomData;

use super::bytes::{concat, sha256};
use super::choice::{absent, present};
use super::expr::{Expr, Like, handle, lit};
use super::kind::{Data, Kind, Shape};
use super::merkle::{MerkleStep, merkle_root};
use super::{Any, Bytes, Hash256, Int, KeyHash, cond, record_of, scope};
use crate::ir::{Op, Range, Step, Type, Value};

/// A key, and a last byte that puts it after [`HEAD`] and before [`END`]. Links compare as
/// little-endian numbers.
pub(crate) type Link = [u8; 21];
pub(crate) const HEAD: Link = link([0; 20], 0);
pub(crate) const END: Link = link([0; 20], 2);
pub(crate) const OF_KEY: u8 = 1;

pub(crate) const fn link(key: KeyHash, kind: u8) -> Link {
    let mut link = [kind; 21];
    link.split_at_mut(20).0.copy_from_slice(&key);
    link
}

/// The names of the events that an access raises, from which a caller makes proofs and an observer
/// keeps the map.
pub(crate) const READ: &str = "MapRead";
pub(crate) const WRITE: &str = "MapWrite";

/// What a call shows for one access to a [`Map`] with values of `V` and 2^`DEPTH` slots.
/// [`KeyedMap::prove`](crate::KeyedMap::prove) makes it.
pub struct MapProof<V, const DEPTH: usize>(pub(crate) Value, PhantomData<fn() -> V>);

crate::record! {
    /// The links around a key, in a [`MapProof`].
    pub(crate) Neighbours {
        /// The last leaf before the key: its link, the link that it points to, and its value's hash.
        before: Link, after: Link, before_value: Hash256,
        /// If the key has a leaf, the link that this points to.
        next: Link,
    }
}

/// A keyed map while a method works on it. Each access takes the next of the call's proofs, and
/// the call is refused unless all are right.
///
/// Accesses are made on every call of the method, whichever branch it takes.
pub struct Map<V: Data, const DEPTH: usize> {
    name: String,
    root: Expr<Bytes>,
    proofs: std::vec::IntoIter<Expr<MapProof<V, DEPTH>>>,
}

/// What a change to a [`Map`] has replaced.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replaced<V: Data> {
    /// The value that the key had.
    pub before: Expr<Option<V>>,
}

/// One access, with its proof taken apart.
struct Access<V: Data, const DEPTH: usize> {
    link: Expr<Bytes>,
    near: Expr<Neighbours>,
    is_present: Expr<bool>,
    value: Expr<V::Read>,
    /// To the leaf before the key, and to the key's own slot.
    paths: [Expr<[MerkleStep; DEPTH]>; 2],
}

impl<V: Data, const DEPTH: usize> Map<V, DEPTH> {
    /// The map with this `root`. `name` is that of the [`KeyedMap`](crate::KeyedMap) which callers
    /// keep, and there must be a proof for each access.
    #[track_caller]
    pub fn open<const N: usize>(
        name: &str,
        root: impl Like<Bytes>,
        proofs: Expr<[MapProof<V, DEPTH>; N]>,
    ) -> Self {
        if V::ty().holds_signature() {
            scope::fail("a map cannot hold a signature".into());
        }
        let root = Expr::wrap(handle(root).bounded(&Hash256::ty(), "a map's root"));
        Map { name: name.into(), root, proofs: Vec::from_iter(proofs.elements()).into_iter() }
    }

    /// The root after the accesses so far, for the next state.
    pub fn root(&self) -> Expr<Bytes> {
        self.root
    }

    /// The value at `key`, or `None` if it has none.
    #[track_caller]
    pub fn get(&mut self, key: impl Like<Bytes>) -> Expr<Option<V>> {
        let access = self.access(key);
        let own = merkle_root(access.own_leaf(access.near.next, access.value), access.paths[1]);
        self.require(&access, !access.is_present | own.eq(self.root));
        access.found()
    }

    /// Gives `key` the value that `change` makes of its present one. `None` is no value, so this
    /// inserts and removes too.
    #[track_caller]
    pub fn update(
        &mut self,
        key: impl Like<Bytes>,
        change: impl FnOnce(Expr<Option<V>>) -> Expr<Option<V>>,
    ) -> Replaced<V> {
        let access = self.access(key);
        let Access { link, near, is_present, value, paths: [first, second] } = access;
        let new = change(access.found());
        let next = cond(is_present, near.next, near.after);
        let relinked = leaf(near.before, cond(new.is_some(), link, next), near.before_value);
        let old = cond(is_present, access.own_leaf(near.next, value), b"");
        self.require(&access, merkle_root(old, second).eq(merkle_root(relinked, first)));
        let stored = Expr::apply(Op::Field(1), &[new.handle]);
        self.root = merkle_root(cond(new.is_some(), access.own_leaf(next, stored), b""), second);

        let mut slot: Expr<Int> = lit(0);
        for step in Vec::from_iter(second.elements()).into_iter().rev() {
            slot = slot * 2 + step.on_left.to_int();
        }
        self.emit(
            WRITE,
            [link.slice(0, 20).any(), slot.any(), new.any()],
            ["key", "slot", "value"],
        );
        Replaced { before: access.found() }
    }

    /// Gives `key` this value.
    #[track_caller]
    pub fn insert(&mut self, key: impl Like<Bytes>, value: impl Like<V::Read>) -> Replaced<V> {
        let value = present(value);
        self.update(key, |_| value)
    }

    /// Takes `key` out.
    #[track_caller]
    pub fn remove(&mut self, key: impl Like<Bytes>) -> Replaced<V> {
        let nothing = absent();
        self.update(key, |_| nothing)
    }

    #[track_caller]
    fn access(&mut self, key: impl Like<Bytes>) -> Access<V, DEPTH> {
        let key: Expr<Bytes> = Expr::wrap(handle(key).bounded(&KeyHash::ty(), "a map's key"));
        self.emit(READ, [key.any()], ["key"]);
        let proof = match self.proofs.next() {
            Some(proof) => proof.handle,
            None => scope::fail(format!("`{}` has more accesses than proofs", self.name)),
        };
        let near: Expr<Neighbours> = Expr::apply(Op::Field(0), &[proof]);
        let link = concat(key, [OF_KEY]);
        Access {
            link,
            near,
            is_present: near.after.eq(link),
            value: Expr::apply(Op::Field(1), &[proof]),
            paths: [Expr::apply(Op::Field(2), &[proof]), Expr::apply(Op::Field(3), &[proof])],
        }
    }

    /// Refuses the call unless the leaf before the key is the right one, and `is_own_right` holds.
    #[track_caller]
    fn require(&self, access: &Access<V, DEPTH>, is_own_right: Expr<bool>) {
        let Access { link, near, is_present, paths, .. } = *access;
        let before = merkle_root(leaf(near.before, near.after, near.before_value), paths[0]);
        let is_between = is_less(near.before, link) & is_less(link, near.after);
        let holds = before.eq(self.root) & (is_present | is_between) & is_own_right;
        let label = format!("the proofs for {} are right", self.name);
        let check = Step::Check { label, condition: holds.handle.id(), place: scope::place() };
        scope::implied(|implied| implied.last.push(check));
    }

    #[track_caller]
    fn emit<const N: usize>(&self, name: &str, values: [Expr<Any>; N], names: [&str; N]) {
        let map = ("map", lit(self.name.as_bytes()).any());
        let fields: Vec<(&str, Expr<Any>)> =
            [map].into_iter().chain(names.into_iter().zip(values)).collect();
        let types = fields.iter().map(|(name, value)| (*name, value.ty().unwrap_or(Type::Bool)));
        let event = record_of(&Type::record(name, types), fields.clone()).handle.id();
        let emit = Step::Emit { event, place: scope::place() };
        scope::implied(|implied| implied.first.push(emit));
    }
}

impl<V: Data, const DEPTH: usize> Access<V, DEPTH> {
    #[track_caller]
    fn found(&self) -> Expr<Option<V>> {
        cond(self.is_present, present::<V>(self.value), absent::<V>())
    }

    #[track_caller]
    fn own_leaf(&self, next: Expr<Bytes>, value: Expr<V::Read>) -> Expr<Bytes> {
        leaf(self.link, next, sha256(encoded(value.any(), &V::ty())))
    }
}

#[track_caller]
fn leaf(link: Expr<Bytes>, next: Expr<Bytes>, value_hash: Expr<Bytes>) -> Expr<Bytes> {
    concat(concat(link, next), value_hash)
}

/// Compares two links, in pieces that every target's integers hold.
#[track_caller]
fn is_less(left: Expr<Bytes>, right: Expr<Bytes>) -> Expr<bool> {
    const PIECE: usize = size_of::<Link>() / 3;
    let mut is_less = lit(false);
    for start in [0, PIECE, 2 * PIECE] {
        let (left, right) = (left.slice(start, PIECE).to_int(), right.slice(start, PIECE).to_int());
        is_less = left.lt(right + is_less.to_int());
    }
    is_less
}

/// The bytes that a number of this range takes in a leaf.
pub(crate) fn number_bytes(range: &Range) -> usize {
    Range::new(0, range.span()).bits().div_ceil(8)
}

/// A value's scalars in order: a number less its least value, a string of fixed length as it is,
/// and any other by its hash. So different values have different bytes.
#[track_caller]
fn encoded(value: Expr<Any>, ty: &Type) -> Expr<Bytes> {
    let number = |number: Expr<Int>, range: Range| {
        let raised = number - range.min.clone();
        Expr::apply(Op::ToBytes(number_bytes(&range)), &[raised.handle])
    };
    match (ty, ty.range()) {
        (Type::Int(_), Some(range)) => number(Expr::wrap(value.handle), range),
        (_, Some(range)) => number(Expr::apply(Op::Ordinal, &[value.handle]), range),
        (Type::PubKey, _) => Expr::apply(Op::KeyBytes, &[value.handle]),
        (Type::Bytes { min, max }, _) if min == max => Expr::wrap(value.handle),
        (Type::Bytes { .. }, _) => sha256(Expr::<Bytes>::wrap(value.handle)),
        _ => {
            let mut all = lit(b"");
            for (at, inner) in ty.parts().into_iter().enumerate() {
                let part = Expr::wrap(super::choice::part(value.handle, ty, at));
                all = concat(all, encoded(part, inner));
            }
            all
        }
    }
}

impl<V: Data, const DEPTH: usize> MapProof<V, DEPTH> {
    pub(crate) fn new(near: &Neighbours, value: Value, paths: [[MerkleStep; DEPTH]; 2]) -> Self {
        let [first, second] = paths.map(|path| <[MerkleStep; DEPTH]>::to_value(&path));
        MapProof(
            Value::List([Neighbours::to_value(near), value, first, second].into()),
            PhantomData,
        )
    }

    /// One that proves nothing.
    pub(crate) fn blank() -> Self {
        MapProof(Self::ty().filler(), PhantomData)
    }
}

impl<V: Data, const DEPTH: usize> Shape for MapProof<V, DEPTH> {
    type Read = Self;
}

impl<V: Data, const DEPTH: usize> Kind for MapProof<V, DEPTH> {
    type Plain = Self;
    type Fields = ();

    fn describes(ty: &Type) -> bool {
        Self::ty().has_shape_of(ty)
    }
}

impl<V: Data, const DEPTH: usize> Data for MapProof<V, DEPTH> {
    type Host = Self;
    const MISTAKE: Option<&'static str> = V::MISTAKE;

    fn ty() -> Type {
        let path = <[MerkleStep; DEPTH]>::ty();
        let fields = [
            ("near", Neighbours::ty()),
            ("value", V::ty()),
            ("before", path.clone()),
            ("own", path),
        ];
        Type::record("MapProof", fields)
    }

    fn to_value(host: &Self) -> Value {
        host.0.clone()
    }

    fn from_value(value: &Value) -> Option<Self> {
        Some(MapProof(value.clone(), PhantomData))
    }
}

impl<V, const DEPTH: usize> Clone for MapProof<V, DEPTH> {
    fn clone(&self) -> Self {
        MapProof(self.0.clone(), PhantomData)
    }
}

impl<V, const DEPTH: usize> PartialEq for MapProof<V, DEPTH> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<V, const DEPTH: usize> Eq for MapProof<V, DEPTH> {}

impl<V, const DEPTH: usize> std::hash::Hash for MapProof<V, DEPTH> {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl<V, const DEPTH: usize> std::fmt::Debug for MapProof<V, DEPTH> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "MapProof of depth {DEPTH}")
    }
}

impl<V: Data, const DEPTH: usize> std::fmt::Debug for Map<V, DEPTH> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Map {:?}", self.name)
    }
}
