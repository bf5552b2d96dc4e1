use covenantry::prelude::*;

fn first(cells: Expr<[Int<0, 2>; 9]>) {
    let _ = cells[0];
}

fn main() {}
