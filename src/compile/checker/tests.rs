use super::*;
use crate::Target;
use crate::artifact::program::Code;
use crate::compile::lower::{Body, Lowered, layer, tapscript};
use crate::compile::{assemble, prepare};
use crate::contracts::{auction::Auction, tictactoe_compact::TicTacToe};
use crate::dsl::Contract;

fn scheduled<C: Contract>(target: Target) -> (Lowered, Schedule) {
    let contract = C::definition().contract;
    let mut methods: Vec<_> =
        contract.methods.iter().map(|method| prepare(method, true).unwrap()).collect();
    let mut lowered = if target == Target::Tapscript {
        let (builder, root) = &mut methods[0];
        let path = root.paths(builder).pop().unwrap();
        tapscript::lower(&contract, 0, &Body { graph: &builder.graph, root: &path }, true)
    } else {
        let bodies: Vec<_> =
            methods.iter().map(|(builder, root)| Body { graph: &builder.graph, root }).collect();
        layer::lower(&contract, &bodies, true)
    }
    .unwrap();
    let schedule = assemble(&mut lowered, Some(20_000)).unwrap();
    (lowered, schedule)
}

fn samples() -> impl Iterator<Item = (Lowered, Schedule)> {
    Target::ALL
        .iter()
        .flat_map(|&target| [scheduled::<TicTacToe>(target), scheduled::<Auction>(target)])
}

#[test]
fn a_script_with_any_one_opcode_missing_is_a_mismatch() {
    for (Lowered { flow, root, .. }, mut schedule) in samples() {
        for at in 0..schedule.instructions.len() {
            let removed = schedule.instructions.remove(at);
            assert!(check(&flow, root, &schedule).is_err(), "{:?} at {at}", removed.code);
            schedule.instructions.insert(at, removed);
        }
        assert_eq!(check(&flow, root, &schedule), Ok(()));
    }
}

#[test]
fn a_weakened_check_or_a_wrong_operation_is_a_mismatch() {
    let swaps = [
        (op::EQUALVERIFY, op::DROP2),
        (op::CHECKSIGVERIFY, op::DROP2),
        (op::VERIFY, op::DROP),
        (op::CAT, op::NIP),
        (op::SHA256, op::HASH256),
        (op::IF, op::NOTIF),
        (op::NOTIF, op::IF),
        (op::ROLL, op::PICK),
    ];
    let mut tried = std::collections::BTreeSet::new();
    for (Lowered { flow, root, .. }, mut schedule) in samples() {
        for (at, (right, wrong)) in
            (0..schedule.instructions.len()).flat_map(|at| swaps.map(|swap| (at, swap)))
        {
            if schedule.instructions[at].code == Code::Op(right) {
                schedule.instructions[at].code = Code::Op(wrong);
                assert!(check(&flow, root, &schedule).is_err(), "{right:#x} at {at}");
                schedule.instructions[at].code = Code::Op(right);
                tried.insert(right);
            }
        }
    }
    assert!(tried.len() >= 7, "{tried:x?}");
}

#[test]
fn items_in_another_order_are_a_mismatch() {
    for (Lowered { flow, root, .. }, mut schedule) in samples() {
        schedule.items.swap(0, 1);
        assert!(check(&flow, root, &schedule).is_err());
    }
}

#[test]
fn tapscript_may_hold_no_opcode_that_would_make_it_succeed() {
    let (Lowered { flow, root, .. }, mut schedule) = scheduled::<TicTacToe>(Target::Tapscript);
    for opcode in (0..=u8::MAX).filter(|opcode| op::is_success(*opcode)) {
        schedule.instructions[0].code = Code::Op(opcode);
        assert_eq!(check(&flow, root, &schedule), Err(Mismatch::Forbidden(0)));
    }
}
