use covenantry::prelude::*;

fn is_same(a: Expr<Int>, b: Expr<Int>) {
    let _ = a == b;
}

fn main() {}
