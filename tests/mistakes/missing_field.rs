use covenantry::prelude::*;

record! {
    Game { board: [Int<0, 2>; 9], turn: bool }
}

fn start() -> Expr<Game> {
    expr!(Game { board: [0; 9] })
}

fn main() {}
