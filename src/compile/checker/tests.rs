use super::*;
use crate::Target;
use crate::artifact::program::{Code, Instruction};
use crate::compile::lower::Lowered;
use crate::compile::script::Script;
use crate::compile::{Compilation, Level, Options, backend};
use crate::contracts::{auction::Auction, tictactoe_compact::TicTacToe};
use crate::dsl::Contract;

/// The contract's last script.
fn scheduled<C: Contract>(target: Target) -> (Lowered, Schedule) {
    let contract = C::definition().contract;
    // Functions are made after the check, and have one of their own.
    let cash_rules = crate::chain::CashRules::May2025;
    let options = Options { search: 20_000, cash_rules, ..Options::at(Level::Optimised) };
    let mut compilation = Compilation::new(&contract, target, options);
    let Script { lowered, schedule, .. } =
        backend::of(target).scripts(&mut compilation).unwrap().pop().unwrap();
    (lowered, schedule)
}

fn samples() -> impl Iterator<Item = (Lowered, Schedule)> {
    Target::all()
        .iter()
        .flat_map(|&target| [scheduled::<TicTacToe>(target), scheduled::<Auction>(target)])
}

#[test]
fn a_script_with_any_one_opcode_missing_is_a_mismatch() {
    for (Lowered { lir, root, .. }, mut schedule) in samples() {
        for at in 0..schedule.instructions.len() {
            let removed = schedule.instructions.remove(at);
            assert!(check(&lir, root, &schedule).is_err(), "{:?} at {at}", removed.code);
            schedule.instructions.insert(at, removed);
        }
        assert_eq!(check(&lir, root, &schedule), Ok(()));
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
    for (Lowered { lir, root, .. }, mut schedule) in samples() {
        for (at, (right, wrong)) in
            (0..schedule.instructions.len()).flat_map(|at| swaps.map(|swap| (at, swap)))
        {
            if schedule.instructions[at].code == Code::Op(right) {
                schedule.instructions[at].code = Code::Op(wrong);
                assert!(check(&lir, root, &schedule).is_err(), "{right:#x} at {at}");
                schedule.instructions[at].code = Code::Op(right);
                tried.insert(right);
            }
        }
    }
    assert!(tried.len() >= 7, "{tried:x?}");
}

#[test]
fn another_push_or_hole_is_a_mismatch() {
    for (Lowered { lir, root, .. }, mut schedule) in samples() {
        for at in 0..schedule.instructions.len() {
            let wrong = match &schedule.instructions[at].code {
                Code::Push(bytes) => Code::Push([bytes, &[0][..]].concat()),
                Code::Hole(hole) => Code::Hole(hole ^ 1),
                Code::Op(_) => continue,
            };
            let right = std::mem::replace(&mut schedule.instructions[at].code, wrong);
            assert!(check(&lir, root, &schedule).is_err(), "{right:?} at {at}");
            schedule.instructions[at].code = right;
        }
    }
}

#[test]
fn a_free_count_and_uneven_branches_are_named() {
    let (Lowered { lir, root, .. }, mut schedule) = scheduled::<Auction>(Target::OpCatLayer);
    let step = |code: Code| Instruction { code, place: lir[root].place.clone() };
    let end = schedule.instructions.iter().position(|it| it.code == Code::Op(op::ENDIF)).unwrap();
    schedule.instructions.insert(end, step(Code::Push(vec![1])));
    assert_eq!(check(&lir, root, &schedule), Err(Mismatch::Uneven(end + 1)));
    schedule.instructions.insert(0, step(Code::Op(op::ROLL)));
    assert_eq!(check(&lir, root, &schedule), Err(Mismatch::Unbounded(0)));
}

#[test]
fn items_in_another_order_are_a_mismatch() {
    for (Lowered { lir, root, .. }, mut schedule) in samples().filter(|it| it.1.items.len() > 1) {
        schedule.items.swap(0, 1);
        assert!(check(&lir, root, &schedule).is_err());
    }
}

#[test]
fn tapscript_may_hold_no_opcode_that_would_make_it_succeed() {
    let (Lowered { lir, root, .. }, mut schedule) = scheduled::<TicTacToe>(Target::Tapscript);
    for opcode in (0..=u8::MAX).filter(|opcode| op::is_success(*opcode)) {
        schedule.instructions[0].code = Code::Op(opcode);
        assert_eq!(check(&lir, root, &schedule), Err(Mismatch::Forbidden(0)));
    }
}

#[test]
fn a_join_with_its_operands_exchanged_is_a_mismatch() {
    let (Lowered { lir, root, .. }, mut schedule) = scheduled::<TicTacToe>(Target::OpCatLayer);
    assert!(!schedule.regrouped.is_empty());
    let joins = lir.live(&[root]).into_iter().filter(|id| lir[*id].kind == Kind::Op(op::CAT));
    for id in joins {
        let operands = schedule.regrouped.entry(id).or_insert(lir[id].operands.clone());
        operands.reverse();
        assert_eq!(check(&lir, root, &schedule), Err(Mismatch::Regrouped));
        schedule.regrouped.get_mut(&id).unwrap().reverse();
    }
}
