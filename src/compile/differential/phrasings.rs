//! One game in many phrasings, and some work on nine cells: each must be short, and right.

use super::dice::Dice;
use super::{QUICK, Tally, try_contract};
use crate::build::build_with;
use crate::compile::{Level, Options};
use crate::contracts::board::{Cell, LINES, Players, has_line, is_full, prize, split};
use crate::contracts::tictactoe_compact;
use crate::dsl::Kind;
use crate::prelude::*;

enumeration! { pub Square { Empty, Cross, Nought } }
enumeration! { pub Side { Alice, Bob } }
record! {
    pub Move { sig: Sig, n: Int<0, 8> }
    pub Place { sig: Sig, row: Int<0, 2>, column: Int<0, 2> }
    pub Usual { board: [Cell; 9], is_alice_turn: bool }
    pub Reordered { is_alice_turn: bool, board: [Cell; 9] }
    pub TwoBoards { alice: [bool; 9], bob: [bool; 9], is_alice_turn: bool }
    pub Rows { board: [[Cell; 3]; 3], is_alice_turn: bool }
    pub Squares { board: [Square; 9], turn: Side }
    pub Signs { board: [Int<-1, 1>; 9], is_alice_turn: bool }
    pub Counted { board: [Cell; 9], moves: Int<0, 9> }
    pub Marked { board: [Cell; 9], mark: Int<1, 2> }
    pub Nine { a: [bool; 9], b: [bool; 9], cells: [Cell; 9] }
}

/// What a phrasing says of a move.
struct Turn<S: Kind> {
    is_alice: Expr<bool>,
    is_free: Expr<bool>,
    is_won: Expr<bool>,
    is_full: Expr<bool>,
    next: Expr<S>,
}

fn game<S: Data<Read = S> + Kind, A: Data<Read = A> + Kind>(
    phrasing: impl FnOnce(Expr<S>, Expr<A>) -> Turn<S>,
) -> Definition {
    let definition = Definition::new("Game").props(Players::ty()).state(S::ty());
    definition.method("move", A::ty(), |props, state, args, ctx| {
        let (players, turn) = (props.cast::<Players>(), phrasing(state.cast(), args.cast()));
        let player = cond(turn.is_alice, players.alice, players.bob);
        let draw = split(ctx.value, players.alice, players.bob);
        let endings = [when(turn.is_won, prize(ctx.value, player)), when(turn.is_full, draw)];
        branches(endings, next(turn.next.cast::<Any>()))
            .check("free", turn.is_free)
            .check("signed", check_sig(args.field::<Sig>("sig"), player))
    })
}

type Board = Expr<[Int; 9]>;

/// The usual state, with its own words for a win and for a full board.
fn usual(rules: impl FnOnce(Board, Expr<Int>) -> [Expr<bool>; 2]) -> Definition {
    game::<Usual, Move>(|state, args| {
        let (is_alice, mark) = (state.is_alice_turn, cond(state.is_alice_turn, 1, 2));
        let board = state.board.set(args.n, mark);
        let [is_won, is_full] = rules(board.cast(), mark);
        let next = expr!(Usual { board, is_alice_turn: !is_alice });
        Turn { is_alice, is_free: state.board.at(args.n).eq(0), is_won, is_full, next }
    })
}

fn reordered() -> Vec<(&'static str, Definition)> {
    let lines = [5, 0, 7, 2, 4, 1, 6, 3].map(|at| [2, 0, 1].map(|cell| LINES[at][cell]));
    let fields = game::<Reordered, Move>(|state, args| {
        let (is_alice, mark) = (state.is_alice_turn, cond(state.is_alice_turn, 1, 2));
        let (board, is_free) = (state.board.set(args.n, mark), state.board.at(args.n).eq(0));
        let next = expr!(Reordered { is_alice_turn: !is_alice, board });
        Turn { is_alice, is_free, is_won: has_line(board, mark), is_full: is_full(board), next }
    });
    let shuffled = |board: Board, mark| {
        [some(lines, |line| every(line, |at| board.at(at).eq(mark))), is_full(board)]
    };
    vec![("fields", fields), ("lines", usual(shuffled))]
}

fn rephrased() -> Vec<(&'static str, Definition)> {
    let two_boards = game::<TwoBoards, Move>(|state, args| {
        let is_alice = state.is_alice_turn;
        let alice = cond(is_alice, state.alice.set(args.n, true), state.alice);
        let bob = cond(is_alice, state.bob, state.bob.set(args.n, true));
        let own = cond(is_alice, alice, bob);
        Turn {
            is_alice,
            is_free: !state.alice.at(args.n) & !state.bob.at(args.n),
            is_won: some(LINES, |line| every(line, |at| own.at(at))),
            is_full: every(0..9, |at| alice.at(at) | bob.at(at)),
            next: expr!(TwoBoards { alice, bob, is_alice_turn: !is_alice }),
        }
    });
    let rows = game::<Rows, Place>(|state, args| {
        let (is_alice, row) = (state.is_alice_turn, state.board.at(args.row));
        let mark = cond(is_alice, 1, 2);
        let board = state.board.set(args.row, row.set(args.column, mark));
        Turn {
            is_alice,
            is_free: row.at(args.column).eq(0),
            is_won: some(LINES, |line| every(line, |at| board.at(at / 3).at(at % 3).eq(mark))),
            is_full: board.every(|row, _| row.every(|cell, _| cell.gt(0))),
            next: expr!(Rows { board, is_alice_turn: !is_alice }),
        }
    });
    let squares = game::<Squares, Move>(|state, args| {
        let is_alice = state.turn.is(Side::Alice);
        let mark = cond(is_alice, Square::Cross, Square::Nought);
        let board = state.board.set(args.n, mark);
        Turn {
            is_alice,
            is_free: state.board.at(args.n).is(Square::Empty),
            is_won: some(LINES, |line| every(line, |at| board.at(at).eq(mark))),
            is_full: !board.some(|square, _| square.is(Square::Empty)),
            next: expr!(Squares { board, turn: cond(is_alice, Side::Bob, Side::Alice) }),
        }
    });
    let signs = game::<Signs, Move>(|state, args| {
        let (is_alice, mark) = (state.is_alice_turn, cond(state.is_alice_turn, 1, -1));
        let board = state.board.set(args.n, mark);
        Turn {
            is_alice,
            is_free: state.board.at(args.n).eq(0),
            is_won: some(LINES, |[a, b, c]| (board.at(a) + board.at(b) + board.at(c)).eq(mark * 3)),
            is_full: is_full(board),
            next: expr!(Signs { board, is_alice_turn: !is_alice }),
        }
    });
    let counted = game::<Counted, Move>(|state, args| {
        let (is_alice, mark) = ((state.moves % 2).eq(0), state.moves % 2 + 1);
        let (board, is_free) = (state.board.set(args.n, mark), state.board.at(args.n).eq(0));
        let next = expr!(Counted { board, moves: state.moves + 1 });
        Turn { is_alice, is_free, is_won: has_line(board, mark), is_full: state.moves.eq(8), next }
    });
    let marked = game::<Marked, Move>(|state, args| {
        let (board, is_free) = (state.board.set(args.n, state.mark), state.board.at(args.n).eq(0));
        let (is_won, next) =
            (has_line(board, state.mark), expr!(Marked { board, mark: 3 - state.mark }));
        Turn { is_alice: state.mark.eq(1), is_free, is_won, is_full: is_full(board), next }
    });
    let alike = usual(|board, _| {
        let is_line = |[a, b, c]: [usize; 3]| {
            board.at(a).ne(0) & board.at(a).eq(board.at(b)) & board.at(b).eq(board.at(c))
        };
        [some(LINES, is_line), board.every(|cell, _| cell.gt(0))]
    });
    let tallied = usual(|board, mark| {
        let marks =
            |line: [usize; 3]| array(line.map(|at| board.at(at))).count(|it, _| it.eq(mark));
        [some(LINES, |line| marks(line).eq(3)), board.count(|cell, _| cell.eq(0)).eq(0)]
    });
    vec![
        ("a board for each player", two_boards),
        ("rows", rows),
        ("enums", squares),
        ("signs", signs),
        ("a count of moves", counted),
        ("the mark as the turn", marked),
        ("three alike", alike),
        ("counts", tallied),
    ]
}

/// Its bytes on OP_CAT Layer, once it has been played against its source.
fn size(name: &str, definition: Definition) -> usize {
    let (target, mut tally) = (Target::OpCatLayer, Tally { cheat_every: 50, ..Tally::default() });
    try_contract(&mut Dice::new(0), &definition, target, QUICK, &mut tally, name);
    assert!(tally.accepted > 0, "{name}");
    let artifact = build_artifact(definition, target).unwrap();
    artifact.scripts().map(|script| script.size()).sum()
}

#[test]
fn no_phrasing_of_the_game_is_much_longer_than_the_compact_one() {
    let compact = size("compact", tictactoe_compact::TicTacToe::definition());
    let over = |phrasings: Vec<(&'static str, Definition)>, percent: usize| {
        let sizes = phrasings.into_iter().map(|(name, it)| (name, size(name, it)));
        Vec::from_iter(sizes.filter(|(_, size)| 100 * size > percent * compact))
    };
    assert_eq!([over(reordered(), 103), over(rephrased(), 115)], [[], []]);
}

#[test]
fn work_on_nine_cells_takes_few_bytes() {
    let with = |name: &str, test: &dyn Fn(Expr<Nine>) -> Expr<bool>| {
        let definition = Definition::new("Nine").state(Nine::ty());
        let definition = definition.method("run", <()>::ty(), |_, state, _, _| {
            outputs([p2pkh_output(test(state.cast()).to_int() + 1_000, [7_u8; 20])])
        });
        size(name, definition.clone());
        // A longer search, so that its luck does not count.
        let options = Options { search: 4_000_000, ..Options::at(Level::Optimised) };
        let artifact: Artifact = build_with(definition, Target::OpCatLayer, options).unwrap();
        artifact.scripts().map(|script| script.size()).sum::<usize>()
    };
    // Each is measured against `OP_EQUAL` on the same arrays, with a push of ten bytes for the second.
    let two = with("two", &|it| it.a.eq(it.b)) - 1;
    let one = with("one", &|it| it.cells.eq([0, 1, 2, 2, 1, 0, 0, 2, 1])) - 11;
    let sum = |it: Expr<Nine>, line: [usize; 3]| array(line.map(|at| it.cells.at(at))).sum();
    let added = [
        with("or", &|it| every(0..9, |at| it.a.at(at) | it.b.at(at))) - two,
        with("count", &|it| it.cells.count(|cell, _| cell.ne(0)).eq(5)) - one - 2,
        with("every", &|it| it.cells.every(|cell, _| cell.gt(0))) - one,
        with("sums", &|it| some(LINES, |line| sum(it, line).eq(3))) - one,
    ];
    assert!(added.iter().zip([12, 16, 11, 55]).all(|(added, most)| *added <= most), "{added:?}");
}
