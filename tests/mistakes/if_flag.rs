use covenantry::prelude::*;

fn mark(flag: Expr<bool>) -> i64 {
    if flag { 1 } else { 2 }
}

fn main() {}
