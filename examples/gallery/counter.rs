//! Counting to three, and trying to count faster.

use covenantry::contracts::counter::{Count, Counter, Increment};
use covenantry::prelude::*;

use crate::common::{Fallible, Stage};

pub fn play(stage: &Stage, artifact: &Artifact<Counter>) -> Fallible {
    let anyone = stage.party("anyone")?;
    let mut counter = anyone.deploy(artifact, (), Count { count: 0 }, 1_000)?;
    for step in 1..=3 {
        let receipt =
            stage.accepted(&format!("increment/{step}"), anyone.call(&counter, Increment {}))?;
        counter = receipt.next.ok_or("a counter never ends")?;
        stage.say(format_args!("  count is {}", counter.state().count));
    }

    let ahead = counter.claiming(Count { count: 99 })?;
    stage.refused("false-count", Check::State, anyone.call(&ahead, Increment {}))?;
    let mut skip = anyone.draft(&ahead, Increment {})?;
    skip.claim_state(counter.state())?;
    stage.refused("skip-ahead", Check::Outputs, anyone.submit(skip))?;
    let mut skim = anyone.draft(&counter, Increment {})?;
    skim.outputs[0].value -= 1;
    stage.refused("skim", Check::Outputs, anyone.submit(skim))?;

    let full = anyone.deploy(artifact, (), Count { count: i64::MAX }, 1_000)?;
    stage.refused("overflow", Check::Operation, anyone.call(&full, Increment {}))?;
    Ok(())
}
