//! Contracts of any size, each large in one way.

use covenantry::dsl::{MerkleStep, merkle_root, record_of};
use covenantry::prelude::*;

pub fn one_number() -> Type {
    Type::record("Args", [("x", Type::int(0, 99))])
}

pub fn record(fields: usize) -> Type {
    Type::record("Wide", (0..fields).map(|index| (format!("f{index}"), Type::int(0, 99))))
}

pub fn record_value(fields: usize) -> Dynamic {
    Dynamic::record((0..fields).map(|index| (format!("f{index}"), 1.into())))
}

fn cells(count: usize) -> Type {
    Type::record("Cells", [("cells", Type::array(Type::int(0, 99), count))])
}

/// A state of many fields, of which a call changes one.
pub fn wide(fields: usize) -> Definition {
    Definition::new("Wide").state(record(fields)).method("m", one_number(), |_, state, args, _| {
        let x = args.field::<Int>("x");
        next(state.with("f0", x)).check("not zero", x.gt(0))
    })
}

/// A state of many fields, each of which is read and written by name.
pub fn rotated(fields: usize) -> Definition {
    let ty = record(fields);
    Definition::new("Rotated").state(ty.clone()).method("m", one_number(), |_, state, _, _| {
        let moved = |at: usize| state.field::<Any>(&format!("f{}", (at + 1) % fields));
        next(record_of(&ty, (0..fields).map(|at| (format!("f{at}"), moved(at)))))
    })
}

/// A check for each cell, before ten endings.
pub fn checks(count: usize) -> Definition {
    Definition::new("Checks").state(cells(count)).method("m", one_number(), |_, state, args, _| {
        let x = args.field::<Int>("x");
        let exits = (1..10).map(|k| when(x.eq(k), outputs([p2pkh_output(1_000 + k, [1_u8; 20])])));
        let cells = state.field::<Vec<Int>>("cells").elements().into_iter().enumerate();
        cells.fold(branches(exits, next(state)), |all, (at, cell)| {
            all.check(format!("cell {at}"), cell.ne(x))
        })
    })
}

/// A loop that sets each cell in turn.
pub fn set_loop(count: usize) -> Definition {
    Definition::new("Loop").state(cells(count)).method("m", one_number(), |_, state, args, _| {
        let (x, cells) = (args.field::<Int>("x"), state.field::<Vec<Int>>("cells"));
        next(state.with("cells", (0..count as i64).fold(cells, |cells, at| cells.set(at, x))))
    })
}

/// Many increments, each of a cell that the caller picks.
pub fn increments(count: usize) -> Definition {
    let args = Type::record("Args", [("at", Type::array(Type::int(0, 99), count))]);
    Definition::new("Increments").state(cells(100)).method("m", args, |_, state, args, _| {
        let positions = args.field::<Vec<Int>>("at").elements().into_iter();
        let cells = state.field::<Vec<Int>>("cells");
        next(
            state.with("cells", positions.fold(cells, |cells, at| cells.set(at, cells.at(at) + 1))),
        )
    })
}

pub fn methods(count: usize) -> Definition {
    (0..count as i64).fold(Definition::new("Methods"), |contract, index| {
        contract.method(format!("m{index}"), one_number(), |_, _, args, _| {
            outputs([p2pkh_output(1_000 + index, [1_u8; 20])])
                .check("x", args.field::<Int>("x").gt(0))
        })
    })
}

/// A Merkle proof of this many levels, which must not lead to a root of zeros.
pub fn proof(levels: usize) -> Definition {
    let args = Type::record("Args", [("proof", Type::array(MerkleStep::ty(), levels))]);
    Definition::new("Proof").method("m", args, |_, state, args, _| {
        let root = merkle_root([1_u8; 4], args.field::<Vec<MerkleStep>>("proof"));
        next(state).check("root", root.ne([0_u8; 32]))
    })
}

/// A counter that raises an event, and stops at `most`.
pub fn bell(most: usize) -> Definition {
    let state = Type::record("Rings", [("count", Type::int(0, most))]);
    let contract = Definition::new("Bell").state(state).initial(named! { count: 0 });
    contract.method("m", Type::record::<&str>("Ring", []), |_, state, _, _| {
        next(state.with("count", state.field::<Int>("count") + 1)).emit(state)
    })
}
