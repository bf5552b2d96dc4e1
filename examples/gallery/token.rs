//! Minting, splitting, merging and burning a token, and trying to make more of it.

use covenantry::contracts::token::{
    self, Holding, Issue, Join, Mint, Minted, Minter, Token, Transfer, owner,
};
use covenantry::prelude::*;

use crate::common::{Fallible, Party, Stage};

const CAP: i64 = 1_000_000;

/// A token's minter, and the party that may use it.
pub struct Issuer {
    party: Party,
    minter: Instance<Minter>,
    tokens: Artifact<Token>,
}

impl Issuer {
    pub fn new(stage: &Stage, name: &str, tokens: &Artifact<Token>) -> Fallible<Issuer> {
        let (party, script) = (stage.party(name)?, tokens.locking(&())?);
        let terms = Issue { token: script.id(), issuer: party.public(), cap: CAP };
        let minters = build_artifact(Minter, tokens.target())?;
        let minter =
            party.deploy(&minters, terms, Minted { total: 0 }, stage.least_coin())?.paying(script);
        Ok(Issuer { party, minter, tokens: tokens.clone() })
    }

    /// The identity of its token.
    pub fn token(&self) -> Fallible<[u8; 32]> {
        Ok(self.minter.name().ok_or("a minter has an identity")?)
    }

    pub fn mint(&mut self, stage: &Stage, case: &str, coin: Holding) -> Fallible<Instance<Token>> {
        let call = self.party.call(&self.minter, Mint { sig: self.party.sig(), coin });
        let receipt = stage.accepted(case, call)?;
        let coin = receipt.minted(&self.tokens).pop().ok_or("a mint makes a coin")?;
        self.minter = receipt.next.ok_or("a minter never ends")?;
        Ok(coin)
    }
}

contract! {
    /// Holds what a token holds, and is none.
    pub Counterfeit {
        identity Genesis;
        state Pretence { coin: Holding }
        method Pass {} => |_, pretence, _, ctx| {
            ctx.float();
            outputs_then_any([successor(ctx.value, pretence)])
        };
        /// Input 0 must have its own script or a companion's, so this lets it follow a token.
        method Follow { token: Hash256 } => |_, pretence, args, ctx| {
            let _: Companion<Token> = ctx.before(1, args.token);
            outputs_then_any([successor(ctx.value, pretence)])
        };
    }
}

/// A coin of another contract that claims to be `coin`.
pub fn counterfeit(
    stage: &Stage,
    forger: &Party,
    coin: Holding,
) -> Fallible<Instance<Counterfeit>> {
    let artifact = build_artifact(Counterfeit, stage.chain.target())?;
    let first = forger.deploy(&artifact, (), Pretence { coin }, stage.least_coin())?;
    Ok(stage.accepted("forge", forger.call(&first, Pass {}))?.next.ok_or("a forgery never ends")?)
}

pub fn held_by(party: &Party, amount: i64) -> Holding {
    Holding { owner: owner(party.public()), amount }
}

/// A payment of nothing, which makes no coin.
pub const NOBODY: Holding = Holding { owner: [0; 32], amount: 0 };

pub fn signed(party: &Party, to: [Holding; 2]) -> Transfer {
    Transfer { key: party.public(), sig: party.sig(), to, burnt: 0 }
}

pub fn join(party: &Party) -> Join {
    Join { key: party.public(), sig: party.sig() }
}

pub fn play(stage: &Stage, tokens: &Artifact<Token>) -> Fallible {
    let (alice, bob) = (stage.party("alice")?, stage.party("bob")?);
    let mut issuer = Issuer::new(stage, "issuer", tokens)?;
    let coins_of = |party: &Party, identity| {
        token::coins(&*stage.chain, tokens, identity, owner(party.public()))
    };
    let identity = issuer.token()?;
    let first = issuer.mint(stage, "mint", held_by(&alice, 1_000))?;
    let whole = alice.call(&first, signed(&alice, [held_by(&bob, 1_000), NOBODY]));
    stage.accepted("transfer", whole)?;
    for (case, amount) in [("split", 100), ("split/2", 200), ("split/3", 300), ("split/4", 150)] {
        let coins = coins_of(&bob, identity)?;
        stage.accepted(case, token::transfer(&bob, &bob.key, &coins, held_by(&alice, amount)))?;
    }
    let coins = coins_of(&alice, identity)?;
    stage.say(format_args!("  alice has {} in {} coins", token::balance(&coins), coins.len()));
    let mut rival = Issuer::new(stage, "rival", tokens)?;
    let other = rival.mint(stage, "mint/another-token", held_by(&alice, CAP))?;
    cheat_at_merging(stage, &alice, &coins, &other)?;
    cheat_at_sending(stage, (&alice, &bob), tokens, &coins[0])?;

    let merged = token::transfer(&alice, &alice.key, &coins, held_by(&alice, 750));
    let merged = stage.accepted("merge-four", merged)?.next.ok_or("a merge leaves a coin")?;
    let burn = Transfer { burnt: 50, ..signed(&alice, [held_by(&alice, 700), NOBODY]) };
    stage.accepted("burn", alice.call(&merged, burn))?;
    let supply = token::balance(&tokens.find(&*stage.chain, (), identity)?);
    stage.say(format_args!("  {supply} tokens are left"));

    let Issuer { party, minter, .. } = &issuer;
    let over = Mint { sig: party.sig(), coin: held_by(party, CAP - 999) };
    stage.refused("over-the-cap", Check::Named("within the cap"), party.call(minter, over))?;
    let unsigned = Mint { sig: bob.sig(), coin: held_by(&bob, 1) };
    stage.refused("stranger-mints", Check::Named("issuer signed"), bob.call(minter, unsigned))?;
    Ok(())
}

/// `coins` hold 300, 200, 150 and 100.
fn cheat_at_merging(
    stage: &Stage,
    alice: &Party,
    coins: &[Instance<Token>],
    other: &Instance<Token>,
) -> Fallible {
    let all = |amount| signed(alice, [held_by(alice, amount), NOBODY]);
    let merging = |amount, with: &Instance<Token>| {
        alice.joint(&coins[0], all(amount)).with(with, join(alice))
    };
    stage.refused(
        "inflate-a-merge",
        Check::Named("nothing is made"),
        merging(501, &coins[1]).send(),
    )?;
    stage.refused("merge-another-token", Check::Inputs, merging(300 + CAP, other).send())?;
    let rich = coins[1].claiming(held_by(alice, 9_000))?;
    // On Bitcoin Cash a coin reads its own state, so it is the other coin that is lied to.
    let lie =
        if stage.chain.target() == Target::BitcoinCash { Check::Inputs } else { Check::State };
    stage.refused("false-amount", lie, merging(9_300, &rich).send())?;
    stage.refused("join-nothing", Check::Inputs, alice.call(&coins[1], join(alice)))?;

    // The 200 join one `Transfer`, and a second one pays them out too.
    let twice =
        alice.joint(&coins[2], all(350)).with(&coins[0], all(500)).with(&coins[1], join(alice));
    stage.refused("count-twice", Check::Named("nothing is made"), twice.send())?;

    let thief = stage.party("thief")?;
    let theft = thief.joint(&coins[0], all(500)).with(&coins[1], join(&thief));
    stage.refused("join-anothers-coin", Check::Named("owner agrees"), theft.send())?;
    let unsigned = Join { sig: Sig::absent(), ..join(alice) };
    let theft = thief.joint(&coins[0], all(500)).with(&coins[1], unsigned);
    stage.refused("join-unsigned", Check::Named("the key signed"), theft.send())?;
    Ok(())
}

/// `coin` is Alice's, and holds 300.
fn cheat_at_sending(
    stage: &Stage,
    (alice, bob): (&Party, &Party),
    tokens: &Artifact<Token>,
    coin: &Instance<Token>,
) -> Fallible {
    let more = signed(alice, [held_by(alice, 300), held_by(bob, 1)]);
    stage.refused("inflate", Check::Named("nothing is made"), alice.call(coin, more))?;
    let negative = signed(alice, [held_by(alice, 400), held_by(bob, -100)]);
    stage.refused("negative-change", Check::Argument, alice.call(coin, negative))?;
    let theft = signed(bob, [held_by(bob, 300), NOBODY]);
    stage.refused("steal", Check::Named("owner agrees"), bob.call(coin, theft))?;
    let unsigned = Transfer { sig: Sig::absent(), ..signed(alice, [held_by(bob, 300), NOBODY]) };
    stage.refused("name-the-owner", Check::Named("the key signed"), bob.call(coin, unsigned))?;

    // On Bitcoin Cash a copy can have only a category of the forger's own. It is another token.
    let (mut copy, has_nft) = (coin.coin().output.clone(), tokens.target() == Target::BitcoinCash);
    if let Some(mut token) = copy.token()
        && has_nft
    {
        token.category = alice.create_tokens(0, token.nft.clone())?;
        copy = copy.with_token(&token);
    }
    let copy =
        tokens.attach_unproven(&*stage.chain, (), OutPoint::new(alice.send(vec![copy])?, 0))?;
    let keep = |amount| signed(alice, [held_by(alice, amount), NOBODY]);
    if !has_nft {
        stage.refused("spend-a-copy", Check::Identity, alice.call(&copy, keep(300)))?;
    }
    let laundering = alice.joint(coin, keep(600)).with(&copy, join(alice));
    let reason = if has_nft { Check::Inputs } else { Check::Identity };
    stage.refused("launder-a-copy", reason, laundering.send())?;
    Ok(())
}
