//! Writes artifacts for a front end: `cargo run --example artifacts -- FOLDER`. The npm package's
//! tests use them.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use covenantry::contracts::{market, oracle_bet, stipend, tictactoe_compact, token, wager};
use covenantry::prelude::*;

enumeration! {
    Size { Small, Large }
}

record! {
    Sold { size: Size, left: Int<0, 100> }
}

contract! {
    /// It has each kind of type that the gallery's contracts above lack, and an event.
    Stall {
        props Sign { code: [u8; 4], grid: [[bool; 2]; 2] }
        state Stock { left: Int<0, 100>, takings: BigInt<100> }
        method Buy { size: Size, price: BigInt<90> } => |_, stock, args, _| {
            let (left, takings) = (stock.left - 1, stock.takings + args.price);
            next(expr!(Stock { left, takings }))
                .check("it is paid for", args.price.gt(0))
                .emit(expr!(Sold { size: args.size, left }))
        };
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("name a folder")?);
    fs::create_dir_all(&folder)?;
    let mut artifacts = Vec::new();
    for &target in Target::all() {
        artifacts.push(build_artifact(tictactoe_compact::TicTacToe, target)?.dynamic());
        artifacts.push(build_artifact(wager::Wager, target)?.dynamic());
    }
    let target = Target::BitcoinCash;
    artifacts.extend([
        build_artifact(Stall, target)?.dynamic(),
        build_artifact(stipend::Stipend, target)?.dynamic(),
        build_artifact(oracle_bet::OracleBet, target)?.dynamic(),
        build_artifact(token::Minter, target)?.dynamic(),
        build_artifact(token::Token, target)?.dynamic(),
        build_artifact(market::Order, target)?.dynamic(),
    ]);
    for artifact in artifacts {
        let name = artifact.name();
        artifact.save(folder.join(format!("{name}.{}.json", artifact.target())))?;
        fs::write(folder.join(format!("{name}.ts")), artifact.to_typescript())?;
    }
    Ok(())
}
