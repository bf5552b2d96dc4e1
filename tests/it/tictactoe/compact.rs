#[allow(clippy::duplicate_mod, reason = "the same tests run on the other contract's types")]
#[path = "suite.rs"]
mod suite;

use covenantry::Check;
use covenantry::contracts::tictactoe_compact as contract;

const OCCUPIED: Check = Check::Named("cell is empty");
const UNSIGNED: Check = Check::Named("player signed");
const OFF_THE_BOARD: Check = Check::Argument;
