//! Compile-fail tests.

/// What rustc refuses. Each case differs by one mistake from a line of this, which compiles.
///
/// ```
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) -> Outcome<Game> {
///     let _ = cond(args.n.gt(0), 1, 2);
///     let _ = check_sig(args.player_sig, props.alice);
///     let _ = hash160(props.alice);
///     let _ = state.board.set(0, 1);
///     let _ = expr!(Game { board: [0; 9], is_alice_turn: true });
///     let _: Expr<Int> = state.board.at(0);
///     next(state)
/// }
/// fn call(wallet: Wallet<MemoryProvider, Key>, game: Instance<TicTacToe>) {
///     let _ = wallet.call(&game, Move { player_sig: Sig::absent(), n: 0 });
/// }
/// ```
///
/// An integer as a condition:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) {
/// let _ = cond(args.n, 1, 2);
/// # }
/// ```
///
/// Arms of two kinds:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) {
/// let _ = cond(args.n.gt(0), 1, true);
/// # }
/// ```
///
/// Swapped arguments:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) {
/// let _ = check_sig(props.alice, args.player_sig);
/// # }
/// ```
///
/// Rust's own `==`:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) {
/// let _ = cond(args.n == lit(0), 1, 2);
/// # }
/// ```
///
/// The hash of a number:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) {
/// let _ = hash160(args.n);
/// # }
/// ```
///
/// An element of another kind:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) {
/// let _ = state.board.set(0, true);
/// # }
/// ```
///
/// An array of another length:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) {
/// let _ = expr!(Game { board: [0; 8], is_alice_turn: true });
/// # }
/// ```
///
/// A missing field:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) {
/// let _ = expr!(Game { board: [0; 9] });
/// # }
/// ```
///
/// An unknown field:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) {
/// let _ = expr!(Game { turn: true, ..state });
/// # }
/// ```
///
/// Bounds on an expression:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) {
/// let _: Expr<Cell> = state.board.at(0);
/// # }
/// ```
///
/// Props as the next state:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) {
/// let _: Outcome<Game> = next(props);
/// # }
/// ```
///
/// An expression sent to a thread:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn body(props: Expr<Players>, state: Expr<Game>, args: Expr<Move>) {
/// std::thread::spawn(move || drop(!state.is_alice_turn));
/// # }
/// ```
///
/// Another contract's method:
/// ```compile_fail
/// # use covenantry::prelude::*;
/// # use covenantry::contracts::{board::Cell, counter, tictactoe_compact::*};
/// # fn call(wallet: Wallet<MemoryProvider, Key>, game: Instance<TicTacToe>) {
/// let _ = wallet.call(&game, counter::Increment {});
/// # }
/// ```
struct Refused;
