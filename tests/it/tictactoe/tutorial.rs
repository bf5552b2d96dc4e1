#[path = "suite.rs"]
mod suite;

use covenantry::Check;
use covenantry::contracts::tictactoe as contract;

const OCCUPIED: Check = Check::Named("precondition");
const UNSIGNED: Check = Check::Named("precondition");
const OFF_THE_BOARD: Check = Check::Named("precondition");
