use covenantry::prelude::*;

fn is_less(a: Expr<Int>, b: Expr<Int>) {
    let _ = a < b;
}

fn main() {}
