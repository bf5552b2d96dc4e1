//! A contestant: a stock bot, or a program that is started again whenever it has forfeited.

use std::time::Duration;

use clap::ValueEnum;

use crate::Options;
use crate::program::{Fault, Program};
use crate::protocol::Square;
use crate::stock::{Stock, Strategy};
use crate::table::Fallible;

pub struct Bot<'a> {
    /// `A` or `B`, since both may have one name.
    pub letter: char,
    pub name: &'a str,
    options: &'a Options,
    stock: Option<Stock>,
    program: Option<Program>,
}

impl<'a> Bot<'a> {
    pub fn new(letter: char, name: &'a str, seed: u64, options: &'a Options) -> Bot<'a> {
        let stock: Option<Stock> =
            Strategy::from_str(name, false).ok().map(|strategy| Stock::new(strategy, seed));
        Bot { letter, name, options, stock, program: None }
    }

    pub async fn begin_game(&mut self) -> Fallible {
        if self.stock.is_none() && self.program.is_none() {
            let log: Option<String> = self.options.log.then(|| self.letter.to_string());
            let started = Program::start(self.name, log);
            self.program = Some(started.map_err(|why| format!("`{}`: {why}", self.name))?);
        }
        self.tell("init").await;
        Ok(())
    }

    /// Sends a line that needs no answer.
    pub async fn tell(&mut self, line: &str) {
        match (&mut self.stock, &mut self.program) {
            (Some(stock), _) => drop(stock.hear(line)),
            (_, Some(program)) => program.tell(line).await,
            (None, None) => {}
        }
    }

    pub async fn ask(&mut self, line: &str) -> Result<Square, Fault> {
        if let Some(stock) = &mut self.stock {
            let square: Option<Square> = stock.hear(line).map_err(Fault::Nonsense)?;
            return square.ok_or_else(|| Fault::Nonsense("it sees no move".into()));
        }
        let program: &mut Program = self.program.as_mut().expect("a game has begun");
        let startup: u32 = if program.has_answered { 0 } else { self.options.startup };
        program.tell(line).await;
        program
            .answer(Duration::from_millis(u64::from(self.options.timeout) + u64::from(startup)))
            .await
    }

    pub async fn stop(&mut self) {
        if let Some(mut program) = self.program.take() {
            program.stop().await;
        }
    }
}
