use covenantry::prelude::*;

contract! {
    Counter {
        state Count { count: u64 }
        method Raise {} => |_, state, _, _| next(expr!(Count { count: state.count + 1 }));
    }
}

fn main() {}
