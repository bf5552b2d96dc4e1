//! Division. The spender gives the quotient and the remainder, and the script checks that
//! `quotient * divisor + remainder` is the dividend, and the remainder's size and sign.

use dashu_int::IBig;

use super::digits::hinted;
use super::known::{Known, bare};
use super::limbs::Limbs;
use super::product::{attach_all, zero};
use super::scan::{self, Equation};
use super::suggestions::{all_of, at_most, suggest, within};
use crate::artifact::recipe::Function;
use crate::compile::lir::{Builder, Id, Kind, Len, script_length};
use crate::compile::lower::{Affine, Arithmetic, Integer, Lowerer};
use crate::ir::{NodeId, Op, Range};

/// The most terms of a dividend among which a product is looked for.
const MAX_TERMS: usize = 8;
/// About how many bytes an opcode takes, with the shuffles that bring it its operands.
const NODE_BYTES: usize = 3;

/// A dividend as `factors[0] * factors[1] + rest`.
struct Product {
    nodes: [NodeId; 2],
    factors: [Integer; 2],
    rest: Integer,
}

impl Product {
    /// The widest product that `dividend` adds up.
    fn within(lowerer: &mut Lowerer<'_>, dividend: NodeId) -> Option<Product> {
        let graph = lowerer.graph;
        let (mut pending, mut terms) = (vec![(dividend, true)], Vec::new());
        while let Some((id, is_added)) = pending.pop() {
            let node = &graph[bare(graph, id)];
            if matches!(node.op, Op::Add | Op::Sub) && pending.len() + terms.len() < MAX_TERMS {
                let is_second_added = is_added == (node.op == Op::Add);
                pending.extend([(node.operands[1], is_second_added), (node.operands[0], is_added)]);
            } else {
                terms.push((id, is_added));
            }
        }
        let is_product =
            |at: &usize| terms[*at].1 && graph[bare(graph, terms[*at].0)].op == Op::Mul;
        let bits = |at: &usize| graph[terms[*at].0].ty.range().map(|range| range.bits());
        let (product, _) = terms.remove((0..terms.len()).filter(is_product).max_by_key(bits)?);
        let nodes = [0, 1].map(|at| graph[bare(graph, product)].operands[at]);
        let rest = terms.into_iter().fold(zero(), |sum, (id, is_added)| {
            let term = lowerer.integer(id);
            Limbs.add(lowerer.lir, &sum, &if is_added { term } else { term.negated() })
        });
        Some(Product { nodes, factors: nodes.map(|id| lowerer.integer(id)), rest })
    }

    /// The product and the dividend, for the spender, who need not follow the script's long
    /// multiplication.
    fn off_chain(&self, lir: &mut Builder, len: Len) -> [Id; 2] {
        let factors = self.factors.each_ref().map(|factor| factor.off_chain(lir));
        let product = lir.off_chain(Function::Mul, &factors, len);
        if self.rest.range == Range::point(0) {
            return [product; 2];
        }
        let rest = self.rest.off_chain(lir);
        [product, lir.off_chain(Function::Add, &[product, rest], len)]
    }

    /// The position of a factor that lies between zero and the divisor.
    fn part_of(&self, known: &Known<'_>, divisor: NodeId) -> Option<usize> {
        (0..2).find(|at| {
            self.factors[*at].range.min >= IBig::ZERO && known.is_at_most(self.nodes[*at], divisor)
        })
    }

    /// Bounds on the quotient, given such a `part`. It makes a share of the other factor, which is
    /// no larger than the whole.
    fn share(&self, part: usize, divisors: &Range) -> Range {
        let whole = self.factors[1 - part].range.join(&Range::point(0));
        // Truncating the two apart may lose one.
        let slack = i8::from(self.rest.range != Range::point(0));
        whole.add(&self.rest.range.div(divisors)).add(&Range::new(-slack, slack))
    }
}

pub(super) fn divide(lowerer: &mut Lowerer<'_>, operands: [NodeId; 2]) -> [Integer; 2] {
    let ([a, b], known) = (operands.map(|id| lowerer.integer(id)), Known::of(lowerer));
    let is_divisor =
        |id: NodeId| known.is_at_most(id, operands[1]) && known.is_at_most(operands[1], id);
    let product = Product::within(lowerer, operands[0]);
    if is_divisor(operands[0]) {
        return [Limbs.constant(IBig::ONE), zero()];
    } else if let Some(Product { nodes, factors, rest }) = &product
        && let Some(at) = nodes.iter().position(|id| is_divisor(*id))
        && rest.range == Range::point(0)
    {
        return [factors[1 - at].clone(), zero()];
    }

    let (lir, len) = (&mut *lowerer.lir, Len::up_to(a.range.bits() / 8 + 1));
    let computed = product.as_ref().map(|it| it.off_chain(lir, len));
    let [multiplied, dividend] = computed.unwrap_or_else(|| [a.off_chain(lir); 2]);
    let values = [dividend, b.off_chain(lir)];
    let (mut quotients, mut given) = (a.range.div(&b.range), Vec::new());
    if let Some(product) = &product
        && let Some(part) = product.part_of(&known, operands[1])
    {
        quotients = product.share(part, &b.range).meet(&quotients).unwrap_or(quotients);
        let factors = product.factors.each_ref().map(|factor| factor.off_chain(lir));
        given.push(at_most(lir, factors[part], values[1]));
        (0..2).for_each(|at| given.extend(within(lir, factors[at], &product.factors[at].range)));
    }
    let (one, size) = (lir.number(1), lir.off_chain(Function::Abs, &values[1..], len));
    given.push(at_most(lir, one, size));
    given.extend([within(lir, values[0], &a.range), within(lir, values[1], &b.range)].concat());
    let (given, possible) = (all_of(lir, given), [quotients, a.range.rem(&b.range)]);
    // What the props fix is not checked, so it may have any possible value.
    let is_fixed = values.iter().all(|id| lir[*id].is_fixed);
    let ranges = [(Op::Div, 0), (Op::Rem, 1)].map(|(op, at)| match is_fixed {
        true => possible[at].clone(),
        false => known.narrowed(possible[at].clone(), &op, operands),
    });
    let results = [(Function::Div, 0), (Function::Rem, 1)].map(|(function, at)| {
        lir.off_chain(function, &values, Len::up_to(possible[at].bits() / 8 + 1))
    });
    let (found, mut hints) = ([0, 1].map(|at| within(lir, results[at], &ranges[at])), Vec::new());
    let found = all_of(lir, found.concat());
    let [quotient, remainder] = [0, 1].map(|at| hinted(lir, results[at], &ranges[at], &mut hints));
    // A short quotient leaves a pass with only the dividend's places at first.
    let rest = product.as_ref().map_or(Range::point(0), |it| it.rest.range.clone());
    let whole = within(lir, multiplied, &ranges[0].mul(&b.range).add(&ranges[1]).sub(&rest));
    [given, found, all_of(lir, whole.into())]
        .into_iter()
        .for_each(|truth| suggest(lir, truth, hints.clone()));

    let mut conditions = is_remainder(lir, &remainder, [&a, &b]).to_vec();
    let (multiple, one) = (quotient.times(&b, lir), Limbs.constant(IBig::ONE));
    let total = Limbs.add(lir, &multiple, &remainder);
    let mut ways = vec![Limbs.equal(lir, &total, &a)];
    let mut splits = vec![([&a, &one], zero())];
    if let Some(Product { factors: [x, y], rest, .. }) = &product {
        splits.extend([([x, y], rest.clone()), ([y, x], rest.clone())]);
    }
    for (factors, rest) in splits.into_iter().filter(|_| !is_fixed) {
        let products = [factors, [&quotient, &b]];
        ways.extend(scan::holds(lir, &Equation { products, rests: [&rest, &remainder] }));
    }
    conditions.extend(ways.into_iter().min_by_key(|way| bytes_for(lir, way)));
    let checks = attach_all(lir, &hints, &conditions);
    if ranges == possible {
        return [Limbs.within(quotient, &ranges[0]), Limbs.within(remainder, &ranges[1])];
    }
    // The checks on the hints now do some of the work of the leaf's conditions.
    lowerer.owed.extend(checks);
    [Limbs.within(quotient, &possible[0]), Limbs.within(remainder, &possible[1])]
}

/// That `remainder` has the sign of the dividend, and is smaller than the divisor.
fn is_remainder(lir: &mut Builder, remainder: &Integer, [a, b]: [&Integer; 2]) -> [Affine; 2] {
    let is_negative = Limbs.less(lir, a, &zero());
    let signs = [remainder.clone(), remainder.negated()];
    let either = Integer::pick(lir, &is_negative, &signs);
    let size = is_negative.as_constant().map_or(&either, |it| &signs[usize::from(it.is_one())]);
    let limit = Limbs.abs(lir, b);
    [Limbs.less(lir, size, &zero()).not(), Limbs.less(lir, size, &limit)]
}

/// An estimate of the script that computes `truth`.
fn bytes_for(lir: &Builder, truth: &Affine) -> usize {
    let bytes = |id: Id| match lir[id].kind {
        Kind::Op(opcode) if let Some(inline) = lir.inline(opcode) => script_length(&inline.codes),
        _ if lir[id].is_fixed => 0,
        Kind::Choose => 2 * NODE_BYTES,
        _ => NODE_BYTES,
    };
    lir.live(truth.raw.as_slice()).into_iter().map(bytes).sum()
}
