//! The moves of socialgorithm's line protocol.

use std::fmt;
use std::str::FromStr;

use crate::table::cell_at;

/// What sets an answer apart from a bot's log.
pub const ANSWER: &str = "send:";

/// `R,C;r,c`: a small board's row and column, and then a cell's. It may be off the board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Square([(i64, i64); 2]);

impl Square {
    pub fn new(board: usize, cell: usize) -> Square {
        Square([board, cell].map(|number| (number as i64 / 3, number as i64 % 3)))
    }

    /// The board and the cell, as the contract numbers them.
    pub fn numbers(self) -> [i64; 2] {
        self.0.map(|(row, column)| cell_at(row, column))
    }
}

impl FromStr for Square {
    type Err = String;

    fn from_str(text: &str) -> Result<Square, String> {
        let pair = |text: &str| {
            let (row, column) = text.split_once(',')?;
            Some((row.trim().parse().ok()?, column.trim().parse().ok()?))
        };
        let square = || {
            let (board, cell) = text.split_once(';')?;
            Some(Square([pair(board)?, pair(cell)?]))
        };
        square().ok_or_else(|| format!("{} is not of the form R,C;r,c", quoted(text)))
    }
}

impl fmt::Display for Square {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [(board_row, board_column), (row, column)] = self.0;
        write!(formatter, "{board_row},{board_column};{row},{column}")
    }
}

/// A stranger's text, short and harmless to a terminal.
pub fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(120).collect::<String>())
}
