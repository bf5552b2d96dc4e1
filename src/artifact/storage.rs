//! How a contract stores its own state: as [`layout`] says, but for the arrays that it packs.

use super::layout;
use crate::Target;
use crate::ir::{Contract, Packing, Type, Value};

pub(crate) fn field_width(target: Target, ty: &Type, packing: Option<&Packing>) -> usize {
    packing.map_or_else(|| layout::width(target, ty), Packing::width)
}

pub(crate) fn width(target: Target, contract: &Contract) -> usize {
    if !contract.packs_cells() {
        return layout::width(target, &contract.state);
    }
    contract.stored_fields().map(|(ty, packing)| field_width(target, ty, packing.as_ref())).sum()
}

/// As [`layout::encode`].
pub(crate) fn encode(target: Target, contract: &Contract, state: &Value) -> Vec<u8> {
    let (Value::List(values), true) = (state, contract.packs_cells()) else {
        return layout::encode(target, &contract.state, state);
    };
    let field = |((ty, packing), value): ((&Type, Option<Packing>), &Value)| match packing {
        Some(packing) => pack(&packing, value),
        None => layout::encode(target, ty, value),
    };
    contract.stored_fields().zip(values.iter()).flat_map(field).collect()
}

/// As [`layout::decode`].
pub(crate) fn decode(target: Target, contract: &Contract, mut stored: &[u8]) -> Option<Value> {
    if !contract.packs_cells() {
        return layout::decode(target, &contract.state, stored);
    }
    let field = |(ty, packing): (&Type, Option<Packing>)| {
        let own = stored.split_off(..field_width(target, ty, packing.as_ref()))?;
        let Some(packing) = packing else { return layout::decode(target, ty, own) };
        unpack(&packing, own).filter(|cells| ty.admits(cells) && pack(&packing, cells) == own)
    };
    let state = Value::List(contract.stored_fields().map(field).collect::<Option<_>>()?);
    stored.is_empty().then_some(state)
}

fn pack(packing: &Packing, cells: &Value) -> Vec<u8> {
    let mut bytes = vec![0; packing.width()];
    for (index, cell) in cells.scalars().into_iter().take(packing.length).enumerate() {
        let excess = cell.number().unwrap_or_default() - packing.range.min();
        bytes[index / packing.cells_per_byte()] |=
            (u8::try_from(excess).unwrap_or(0) % (1 << packing.bits)) << packing.bits_below(index);
    }
    bytes
}

fn unpack(packing: &Packing, bytes: &[u8]) -> Option<Value> {
    let cell = |index: usize| {
        let high = bytes[index / packing.cells_per_byte()] >> packing.bits_below(index);
        Value::from_number(&packing.cell, packing.range.min() + high % (1 << packing.bits))
    };
    Some(Value::List((0..packing.length).map(cell).collect::<Option<_>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Twin;
    use crate::prelude::*;

    #[test]
    fn packed_cells_have_one_encoding() {
        let fields = [("cells", Type::array(Type::int(-1, 1), 5)), ("turn", Type::Bool)];
        let mut contract = Definition::new("Board").state(Type::record("Cells", fields)).contract;
        contract.private_layout = Some(vec![0]);
        let state = named! { cells: vec![1, -1, 0, 0, 1], turn: true };
        let (state, target) = (state.encode(&contract.state).unwrap(), Target::OpCatLayer);
        assert_eq!(encode(target, &contract, &state), [0b1000_0101, 0b1000_0000, 2]);
        assert_eq!(width(target, &contract), 3);
        assert_eq!(decode(target, &contract, &[0b1000_0101, 0b1000_0000, 2]), Some(state));
        // A cell out of bounds, a spare bit, too few bytes and too many.
        for wrong in [&[0xc5, 0x80, 2][..], &[0x85, 0x81, 2], &[0x85, 0x80], &[0x85, 0x80, 2, 0]] {
            assert_eq!(decode(target, &contract, wrong), None);
        }
    }
}
