use covenantry::prelude::*;

fn both(a: Expr<bool>, b: Expr<bool>) {
    let _ = a && b;
}

fn main() {}
