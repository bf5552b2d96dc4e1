//! Players mint Marks, and the admin's service follows `MarkSent` and places each.

use covenantry::Receipt;
use covenantry::artifact::Locking;
use covenantry::contracts::ownership::admin::{
    self, AdminGame, Delete, Game, Land, Mark, MarkSent, MintCap, Place, Press, SendMark, Sent,
    Start,
};
use covenantry::prelude::*;
use covenantry::runtime::{Subscription, Update};

use crate::common::{Fallible, Party, Stage};
use crate::table::{DEPOSIT, GAMES, Table, copy_of, spot};

/// It knows the game and the chain, and hears nothing from the players.
struct Service<'a> {
    admin: &'a Party,
    marks: &'a Artifact<Mark>,
    game: Instance<AdminGame>,
    subscription: Subscription,
}

impl Service<'_> {
    /// The Marks whose `MarkSent` is new, in order.
    fn arrivals(&mut self, stage: &Stage) -> Fallible<Vec<Instance<Mark>>> {
        let updates: Vec<Update> = self.subscription.poll(&stage.chain)?;
        let waiting: Vec<Instance<Mark>> = self.subscription.instances(self.marks);
        let sent = updates.iter().filter_map(|update| match update {
            Update::Raised(txid, event) => event.to::<MarkSent>().map(|_| *txid),
            _ => None,
        });
        Ok(sent
            .filter_map(|txid| waiting.iter().find(|mark| mark.outpoint().txid == txid).cloned())
            .collect())
    }

    fn place(&self, mark: &Instance<Mark>) -> Result<Receipt<AdminGame>, CallError> {
        self.admin
            .joint(&self.game, Place { admin_sig: self.admin.sig() })
            .with(mark, Land {})
            .send()
    }
}

pub fn play(stage: &Stage, artifact: &Artifact<AdminGame>) -> Fallible {
    let mut table: Table<'_> = Table::new(stage)?;
    let admin: Party = stage.party("admin")?;
    let (marks, caps) =
        (build_artifact(Mark, artifact.target())?, build_artifact(MintCap, artifact.target())?);
    let mark: Locking = marks.locking(&())?;
    let cap: Locking = caps.locking(&Press { mark: mark.id() })?;
    let props: admin::Table = admin::Table {
        admin: admin.public(),
        sides: table.sides(),
        cap: cap.id(),
        mark: mark.id(),
        trophy: table.trophy_script.id(),
    };
    for (name, cells) in GAMES {
        let game: Instance<AdminGame> =
            admin.deploy(artifact, props.clone(), Game::START, DEPOSIT)?;
        let game: Instance<AdminGame> =
            [&cap, &mark, &table.trophy_script].into_iter().cloned().fold(game, Instance::paying);
        let started: Receipt<AdminGame> = stage.accepted(
            &format!("{name}/start"),
            admin.call(&game, Start { admin_sig: admin.sig() }),
        )?;
        let mut held: Vec<Instance<MintCap>> = started.minted(&caps);
        let mut service: Service<'_> = Service {
            admin: &admin,
            marks: &marks,
            subscription: game.subscribe(),
            game: started.next.ok_or("the game goes on")?,
        };
        for (turn, cell) in cells.iter().enumerate() {
            let player: &Party = &table.players[turn % 2];
            let result = player
                .call(&held[turn % 2], SendMark { owner_sig: player.sig(), spot: spot(*cell) });
            let sent: Receipt<MintCap> =
                table.counted(&format!("{name}/{}/send", turn + 1), result)?;
            held[turn % 2] = sent.next.ok_or("a MintCap outlasts its Marks")?;
            for mark in service.arrivals(stage)? {
                if (name, turn) == ("win", 0) {
                    cheat(stage, &service, &mark)?;
                }
                let placed: Receipt<AdminGame> =
                    table.counted(&format!("{name}/{}/place", turn + 1), service.place(&mark))?;
                service.game = placed.next.clone().ok_or("a game outlasts its moves")?;
                if turn + 1 == cells.len() {
                    table.close(name, &service.game.state().board, &placed, &service.game)?;
                }
            }
        }
        if name == "draw" {
            let x: &Party = &table.players[0];
            let sixth: SendMark = SendMark { owner_sig: x.sig(), spot: spot(0) };
            stage.refused("sixth-mark", Check::Named("NoMarksLeft"), x.call(&held[0], sixth))?;
        }
        stage.accepted(
            &format!("{name}/delete"),
            admin.call(&service.game, Delete { admin_sig: admin.sig() }),
        )?;
    }
    table.sum_up("admin");
    Ok(())
}

/// The admin tries to make a move that no player sent.
fn cheat(stage: &Stage, service: &Service<'_>, mark: &Instance<Mark>) -> Fallible {
    let altered: Instance<Mark> = mark.claiming(Sent { spot: spot(8), ..mark.state().clone() })?;
    stage.refused("altered-mark", Check::State, service.place(&altered))?;
    let Some(copy) = copy_of(stage, service.admin, mark.coin())? else { return Ok(()) };
    stage.refused(
        "copied-mark",
        Check::Identity,
        service.place(&service.marks.attach_unproven(&stage.chain, (), copy)?),
    )?;
    Ok(())
}
