//! Each rewrite on its own: it must fire, and keep every value and every refusal.

use crate::Level;
use crate::compile::middle::Body;
use crate::compile::middle::builder::Builder;
use crate::compile::middle::region::{Assertion, Region, Tail};
use crate::compile::{Compilation, Options};
use crate::ir::eval::{Call, evaluate};
use crate::ir::{Arm, Block, End, Method, Op, Step, Value};
use crate::prelude::*;

record! {
    pub Inputs { p: bool, q: bool, x: Int<-2, 3>, y: Int<0, 3>, cells: [Int<0, 1>; 2] }
}

fn block(region: &Region) -> Block {
    let step = |(assertion, place): &(Assertion, crate::ir::Place)| match *assertion {
        Assertion::Holds(condition) => {
            Step::Check { label: String::new(), condition, place: place.clone() }
        }
        other => Step::Evaluate { value: other.node() },
    };
    let end = match &region.tail {
        Tail::Ending(ending) => End::Outputs { outputs: ending.outputs.clone(), rest: ending.rest },
        Tail::Fork { condition, then, otherwise } => End::Branches {
            arms: vec![Arm { when: *condition, then: block(then) }],
            default: block(otherwise).into(),
        },
    };
    Block { steps: region.assertions.iter().map(step).collect(), end, place: region.place.clone() }
}

fn every_input() -> impl Iterator<Item = Value> {
    (0..2 * 2 * 6 * 4 * 4).map(|n: i32| {
        let int = |number: i32| Value::Int(number.into());
        let cells = Value::List([int(n / 96 % 2), int(n / 192)].into());
        Value::List(
            [
                Value::Bool(n % 2 == 1),
                Value::Bool(n / 2 % 2 == 1),
                int(n / 4 % 6 - 2),
                int(n / 24 % 4),
                cells,
            ]
            .into(),
        )
    })
}

fn operations(builder: &Builder, root: &Region) -> Vec<Op> {
    let uses = root.uses(&builder.graph);
    builder
        .graph
        .iter()
        .filter(|(id, _)| uses[id.index()] > 0)
        .map(|(_, node)| node.op.clone())
        .collect()
}

/// Checks that there is less of `gone` afterwards, and that nothing else has changed.
#[track_caller]
fn rewrites(gone: Op, body: impl FnOnce(Expr<Inputs>) -> Outcome<Any>) {
    let definition =
        Definition::new("Rule").method("run", Inputs::ty(), |_, _, args, _| body(args.cast()));
    definition.validate().unwrap();
    let method = &definition.contract.methods[0];
    let counts = [Level::Plain, Level::Optimised].map(|level| {
        let mut compilation =
            Compilation::new(&definition.contract, Target::OpCatLayer, Options::at(level));
        let Body { builder, root } = compilation.prepare(method).unwrap();
        let count = operations(&builder, &root).iter().filter(|op| **op == gone).count();
        let rewritten = Method { graph: builder.graph, body: block(&root), ..method.clone() };
        for args in every_input() {
            let nothing = Value::List([].into());
            let call = Call {
                is_data_signed: |_| false,
                props: &nothing,
                state: &nothing,
                args: &args,
                value: 0,
                timing: None,
                around: &|_| None,
            };
            let [before, after] = [method, &rewritten].map(|method| {
                let run = evaluate(method, &call);
                let paid = run.outputs.iter().map(|paid| paid.value);
                run.fault.is_none().then(|| paid.collect::<Vec<_>>())
            });
            assert_eq!(before, after, "{args:?}");
        }
        count
    });
    assert!(counts[1] < counts[0], "{gone:?} is still there");
}

fn shows(number: Expr<Int>) -> Outcome<Any> {
    outputs([p2pkh_output(number + 100, [0_u8; 20])])
}

fn tells(truth: Expr<bool>) -> Outcome<Any> {
    branches([when(truth, shows(lit(1)))], shows(lit(0)))
}

#[test]
fn connectives() {
    rewrites(Op::Not, |i| tells(!!i.p));
    rewrites(Op::And, |i| tells(i.p & lit(true)));
    rewrites(Op::And, |i| tells(i.p & lit(false)));
    rewrites(Op::Or, |i| tells(lit(true) | i.p));
    rewrites(Op::Or, |i| tells(i.p | i.p));
    rewrites(Op::Or, |i| tells(i.p | !i.p));
    rewrites(Op::And, |i| tells(!i.p & i.p));
    rewrites(Op::And, |i| tells(i.p | (i.p & i.q)));
    rewrites(Op::And, |i| tells(i.p & (i.q & i.p)));
}

#[test]
fn choices() {
    rewrites(Op::Cond, |i| shows(cond(lit(false), i.x, i.y)));
    rewrites(Op::Cond, |i| shows(cond(i.p, i.x, i.x)));
    rewrites(Op::Not, |i| shows(cond(!i.p, i.x, i.y)));
    rewrites(Op::Cond, |i| shows(cond(i.p, cond(i.p, i.x, 7), cond(i.p, 8, i.y))));
    for constant in [false, true] {
        rewrites(Op::Cond, |i| tells(cond(i.p, constant, i.q)));
        rewrites(Op::Cond, |i| tells(cond(i.p, i.q, constant)));
    }
    rewrites(Op::Mul, |i| shows(cond(i.p, i.x * 3, i.x * 5)));
}

#[test]
fn equality() {
    rewrites(Op::Eq, |i| tells(i.x.eq(i.x)));
    rewrites(Op::Eq, |i| tells(i.x.eq(4)));
    rewrites(Op::Eq, |i| tells(i.x.eq(i.y) ^ i.y.eq(i.x)));
    rewrites(Op::Eq, |i| tells(i.p.eq(false)));
    rewrites(Op::Eq, |i| tells(cond(i.p, 1, 3).eq(3)));
}

#[test]
fn arithmetic() {
    rewrites(Op::Add, |i| shows(i.x + 0));
    rewrites(Op::Mul, |i| shows(1 * i.x));
    rewrites(Op::Mul, |i| shows(i.x * lit(0)));
    rewrites(Op::Mul, |i| shows(i.x * i.y + i.y * i.x));
    rewrites(Op::Div, |i| shows(i.x / 1));
    rewrites(Op::Div, |_| shows(lit(-7) / 2));
    rewrites(Op::Sub, |i| shows(i.x - i.x));
    rewrites(Op::Abs, |i| shows(abs(i.y)));
    rewrites(Op::Min, |i| shows(min(i.x, 3)));
    rewrites(Op::Max, |i| shows(max(i.y, 0)));
    rewrites(Op::Le, |i| tells(i.x.le(i.y)));
    rewrites(Op::Lt, |i| tells(i.x.lt(4) & i.x.lt(3) & !i.x.lt(-2)));
    rewrites(Op::Sub, |i| tells((i.x - i.y).lt(0)));
    rewrites(Op::Lt, |i| {
        tells((i.y - i.y / 2).lt(0) | (i.y - i.y % 3).lt(0) | (i.x - i.x / 2).lt(0))
    });
}

#[test]
fn arrays() {
    rewrites(Op::Set, |i| shows(i.cells.set(i.x, i.y).at(i.x)));
    rewrites(Op::Set, |i| shows(i.cells.set(0, i.y).at(1)));
    rewrites(Op::Array, |i| shows(array([i.x, i.y]).at(1)));
    let written = |i: Expr<Inputs>| shows(i.cells.set(i.y, 1).at(i.x));
    rewrites(Op::Or, |i| {
        branches([when(i.y.eq(1) | i.cells.at(1).eq(1), shows(lit(0)))], written(i))
            .check("n", i.y.lt(2))
    });
    rewrites(Op::Or, |i| {
        branches([when(i.y.eq(0) | i.cells.at(0).ne(0), shows(lit(0)))], written(i))
            .check("n", i.y.lt(2))
    });
    rewrites(Op::Cond, |i| {
        branches([when(i.p, shows(cond(i.y.eq(1), 1, i.cells.at(1))))], written(i))
            .check("n", i.y.lt(2))
    });
}

#[test]
fn arrays_that_are_unrolled() {
    let bit = |i: Expr<Inputs>| i.y % 2;
    rewrites(Op::Cond, |i| shows(cond(bit(i).eq(0), i.cells.at(0), i.cells.at(1))));
    rewrites(Op::Cond, |i| shows(i.cells.map(|old, at| cond(bit(i).eq(at), i.x, old)).at(i.x)));
    rewrites(Op::Array, |i| shows(i.cells.map(|cell, _| cell).at(i.x)));
    rewrites(Op::Array, |i| tells(array([i.x, i.y]).eq(i.cells.cast::<[Int; 2]>())));
    rewrites(Op::Set, |i| shows(i.cells.set(i.y, i.y + 5).at(i.x)));
    // An index that can miss every cell is neither a read nor an update.
    rewrites(Op::Mul, |i| shows(cond(i.y.eq(0), i.cells.at(0), i.cells.at(1)) * 1));
    rewrites(Op::Mul, |i| shows(i.cells.map(|old, at| cond(i.y.eq(at), 5, old)).at(i.x) * 1));
}

#[test]
fn tests_of_cells() {
    rewrites(Op::Lt, |i| tells(i.cells.at(0).gt(0) ^ i.cells.at(1).lt(1)));
    for limit in [-1, 0, 3] {
        let cell = |i: Expr<Inputs>| i.cells.set(i.y, i.x).at(0);
        rewrites(Op::Mul, |i| tells(cell(i).lt(limit) ^ (cell(i) * 1).gt(limit - 1).eq(i.p)));
    }
    for count in [0, 2] {
        rewrites(Op::Add, |i| tells(i.cells.count(|cell, _| cell.eq(i.y)).eq(count)));
    }
}

#[test]
fn forks() {
    rewrites(Op::Eq, |i| {
        let arms = [when(i.p, shows(i.x)), when((6 / i.x).eq(i.y), shows(i.x))];
        branches(arms, shows(i.y.eq(9).to_int()))
    });
}

#[test]
fn facts() {
    rewrites(Op::Min, |i| shows(min(i.y, 2)).check("not the last", i.y.ne(3)));
    rewrites(Op::Max, |i| shows(max(i.x, -1)).check("not the first", i.x.ne(-2)));
    rewrites(Op::Cond, |i| shows(cond(i.p, i.x, i.y)).check("p", i.p));
    rewrites(Op::Cond, |i| branches([when(i.p | i.q, shows(i.x))], shows(cond(i.q, i.x, i.y))));
    rewrites(Op::Min, |i| shows(min(i.x, 1)).check("small", i.x.lt(2)));
    rewrites(Op::Max, |i| branches([when(i.x.lt(0), shows(i.y))], shows(max(i.x, 0))));
    rewrites(Op::Mul, |i| shows(i.x * i.x).check("known", i.x.eq(2)));
}

#[test]
fn refusals_stay_under_their_guards() {
    rewrites(Op::Mul, |i| shows(i.y / i.x * lit(0)));
    rewrites(Op::Mul, |i| shows(cond(i.x.eq(0), 0, 10 / i.x) * 1));
    rewrites(Op::And, |i| tells(i.cells.at(i.x).eq(0) & lit(false)));
    rewrites(Op::Eq, |i| tells((i.p | i.cells.at(i.x).eq(5)) & (i.q & (i.y % i.x).eq(9))));
    rewrites(Op::Mul, |i| {
        branches([when(i.p, shows(i.cells.at(i.x) * 1))], shows(cond(i.q, i.cells.at(i.x), 0)))
    });
}
