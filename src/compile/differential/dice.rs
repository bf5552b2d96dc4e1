//! Seeded choices of types and values, leaning toward the edges where encodings change.

use dashu_int::IBig;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::ir::{Range, Sighash, Signature, Type, Value};
use crate::{Key, hash};

pub struct Dice {
    rng: TestRng,
    pub keys: Vec<Key>,
    /// Small arrays and small numbers, with arguments that often stray.
    pub is_dense: bool,
    /// A type with too many values for two to be equal by chance, and the few that it is given.
    pub palette: Option<(Type, Vec<Value>)>,
}

/// The first seed of a dense contract.
pub const DENSE: u64 = 1_000_000;

impl Dice {
    pub fn new(seed: u64) -> Dice {
        let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &hash::sha256(&seed.to_le_bytes()));
        Dice {
            rng,
            keys: ["one", "two"].map(Key::from_seed).into(),
            is_dense: seed >= DENSE,
            palette: None,
        }
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.rng.next_u64() % limit as u64) as usize
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn edge(&mut self) -> IBig {
        let number = match self.below(5) {
            0 => {
                IBig::from(self.pick(&[
                    127_i64,
                    256,
                    32_512,
                    1 << 16,
                    1 << 24,
                    127 << 24,
                    1 << 31,
                    1 << 32,
                    1 << 48,
                ])) + self.below(3)
                    - 1
            }
            1 => IBig::from(self.below(300)),
            _ => IBig::from(self.below(6)),
        };
        if self.one_in(5) { -number } else { number }
    }

    pub fn range(&mut self) -> Range {
        match self.below(12) {
            0 => Range::signed(8),
            1..=5 => Range::new(0, 1 + self.below(9)),
            6 | 7 => Range::new(0, self.edge()),
            _ => Range::new(self.edge(), self.edge()),
        }
    }

    pub fn bytes_type(&mut self) -> Type {
        let max = self.pick(&[0, 1, 1, 2, 3, 4, 7, 20, 32, 90]);
        Type::Bytes { min: if self.one_in(3) { self.below(max + 1) } else { max }, max }
    }

    pub fn ty(&mut self, depth: usize) -> Type {
        if self.is_dense {
            return match self.below(if depth < 2 { 5 } else { 15 }) {
                0 => Type::Bool,
                1..=4 => Type::int(0, self.pick(&[1, 1, 2, 2, 3, 8, 8, 126, 1_000, i64::MAX])),
                5 => Type::PubKey,
                6 | 7 => Type::array(Type::array(self.ty(0), 3), self.pick(&[2, 3])),
                _ => Type::array(self.ty(0), self.pick(&[2, 2, 3, 4, 9, 9])),
            };
        }
        match self.below(if depth == 0 { 9 } else { 13 }) {
            0 | 1 => Type::Bool,
            2..=5 => Type::Int(self.range()),
            6 => self.bytes_type(),
            7 => Type::PubKey,
            8 => Type::enumeration("Choice", ["a", "b", "c"]),
            9 => Type::array(
                Type::int(self.below(2), 2 + self.pick(&[0, 0, 1, 5, 40])),
                6 + self.below(6),
            ),
            10 | 11 => Type::array(self.ty(depth - 1), 1 + self.below(4)),
            _ => self.record("Inner", 1, depth - 1),
        }
    }

    pub fn record(&mut self, name: &str, least: usize, depth: usize) -> Type {
        let fields: Vec<_> =
            (0..least + self.below(4)).map(|at| (format!("f{at}"), self.ty(depth))).collect();
        Type::record(name, fields)
    }

    pub fn signature_type(&mut self) -> Type {
        Type::Sig(self.pick(&[
            Sighash::All,
            Sighash::All,
            Sighash::All,
            Sighash::AllAnyoneCanPay,
            Sighash::None,
        ]))
    }

    /// With `strays`, now and then a value just outside `ty`.
    pub fn value(&mut self, ty: &Type, strays: bool) -> Value {
        if let Some((_, values)) = self.palette.clone().filter(|(own, _)| own == ty) {
            return self.pick(&values);
        }
        let is_stray = strays && self.one_in(if self.is_dense { 8 } else { 25 });
        match ty {
            Type::Bool => Value::Bool(self.one_in(2)),
            Type::Int(range) if is_stray => {
                let by = if self.is_dense { self.pick(&[1, 1, 2, 130]) } else { 1 };
                Value::Int(if self.one_in(2) { &range.min - by } else { &range.max + by })
            }
            Type::Int(range) => Value::Int(match self.below(8) {
                0 => range.min.clone(),
                1 => range.max.clone(),
                2..=4 => &range.min + IBig::from(self.rng.next_u64()) % (range.span() + 1),
                _ => self.edge().clamp(range.min.clone(), range.max.clone()),
            }),
            Type::Bytes { min, max } => {
                let length = if is_stray {
                    self.pick(&[min.saturating_sub(1), max + 1])
                } else {
                    min + self.below(max - min + 1)
                };
                Value::Bytes(
                    (0..length).map(|_| self.pick(&[0, 0, 1, 2, 0x7f, 0x80, 0x81, 0xff])).collect(),
                )
            }
            Type::PubKey if is_stray => {
                Value::Bytes(vec![self.pick(&[0, 1, 2, 3, 4, 0x82]); 32 + self.below(2)])
            }
            Type::PubKey => Value::Bytes(self.key().to_vec()),
            Type::Sig(_) if self.one_in(4) => Value::Sig(Signature::Absent),
            Type::Sig(_) => Value::Sig(Signature::By(self.key())),
            Type::DataSig if self.one_in(2) => Value::Bytes(Vec::new()),
            Type::DataSig => Value::Bytes(self.keys[0].sign_data(&[1])),
            Type::Enum(shape) => {
                Value::Enum(if is_stray { 3 } else { self.below(shape.variants.len()) })
            }
            _ => Value::List(ty.parts().into_iter().map(|part| self.value(part, strays)).collect()),
        }
    }

    fn key(&mut self) -> [u8; 33] {
        let index = usize::from(self.one_in(5));
        *self.keys[index].public().as_bytes()
    }
}
