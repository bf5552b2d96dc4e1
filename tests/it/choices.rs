//! Enums with payloads, and `Option`, on every target.

use covenantry::prelude::*;

use crate::party::*;

record! {
    Gift { to: PubKey, sats: Int<1_000, 5_000> }
}

enumeration! {
    Wish { Rest, Gift(Gift), Count(Option<Int<5, 9>>), Close(Sig) }
    Plan { Nothing, Gift(Gift) }
}

contract! {
    Genie {
        props Lamp { owner: PubKey }
        state Memory { plan: Plan, count: Option<Int<5, 9>> }
        method Ask { wish: Wish } => ask;
        method Compare { counts: [Option<Int<5, 9>>; 2] } => |_, memory, args, _| {
            next(memory).check("they differ", args.counts.at(0).ne(args.counts.at(1)))
        };
    }
}

fn ask(lamp: Expr<Lamp>, memory: Expr<Memory>, args: Expr<Ask>, ctx: Ctx) -> Outcome<Memory> {
    args.wish.branch(|wish| match wish {
        Wish::Rest => next(expr!(Memory { plan: Plan::Nothing, count: expr!(None) })),
        Wish::Gift(gift) => next(expr!(Memory { plan: expr!(Plan::Gift(gift)), ..memory }))
            .check("has counted", memory.count.is_some()),
        Wish::Count(count) => {
            let more = count.unwrap_or(memory.count.unwrap_or(4) + 1);
            next(expr!(Memory { count: expr!(Some(more)), ..memory }))
        }
        Wish::Close(sig) => {
            let to = memory.plan.select(|plan| match plan {
                Plan::Nothing => lamp.owner,
                Plan::Gift(gift) => gift.to,
            });
            outputs([key_output(ctx.value, to)]).check("signed", check_sig(sig, lamp.owner))
        }
    })
}

const BLANK: Memory = Memory { plan: Plan::Nothing, count: None };

#[test]
fn payloads_pass_from_arguments_through_state_to_outputs() {
    for &target in Target::all() {
        let (chain, alice, bob) = world(target);
        let lamp = Lamp { owner: alice.public() };
        let first = alice.deploy(&built(Genie, target), lamp, BLANK, 9_000).unwrap();
        let ask = |genie: &Instance<Genie>, wish| alice.call(genie, Ask { wish });
        let gift = Gift { to: bob.public(), sats: 1_234 };
        assert_refused(ask(&first, Wish::Gift(gift.clone())), Check::Named("has counted"));
        assert_refused(ask(&first, Wish::Count(Some(4))), Check::Argument);

        let genie = ask(&first, Wish::Count(None)).unwrap().next.unwrap();
        assert_eq!(genie.state().count, Some(5));
        let genie = ask(&genie, Wish::Rest).unwrap().next.unwrap();
        assert_eq!(*genie.state(), BLANK);
        let genie = ask(&genie, Wish::Count(Some(9))).unwrap().next.unwrap();
        assert_refused(ask(&genie, Wish::Count(None)), Check::Operation);
        let genie = ask(&genie, Wish::Gift(gift.clone())).unwrap().next.unwrap();
        assert_eq!(*genie.state(), Memory { plan: Plan::Gift(gift.clone()), count: Some(9) });

        assert_refused(ask(&genie, Wish::Close(bob.sig())), Check::Named("signed"));
        assert_eq!(ask(&genie, Wish::Close(alice.sig())).unwrap().paid_to(bob.public()), 9_000);
        let calls = first.follow(&chain).unwrap().calls;
        assert_eq!(calls[3].args::<Ask>().unwrap().wish, Wish::Gift(gift));
    }
}

#[test]
fn a_spender_cannot_make_two_nones_differ() {
    for &target in Target::all() {
        let (_, alice, _) = world(target);
        let lamp = Lamp { owner: alice.public() };
        let genie = alice.deploy(&built(Genie, target), lamp, BLANK, 9_000).unwrap();
        assert_refused(
            alice.call(&genie, Compare { counts: [None, None] }),
            Check::Named("they differ"),
        );
        let none = |hidden: i64| named! { variant: "None", Some: hidden };
        let smuggled =
            DynamicCall::new("compare", named! { counts: Dynamic::Array(vec![none(5), none(6)]) });
        assert_refused(alice.call(&genie, smuggled), Check::Named("unused payloads are blank"));
        alice.call(&genie, Compare { counts: [None, Some(5)] }).unwrap();
    }
}
