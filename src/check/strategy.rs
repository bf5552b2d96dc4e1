//! proptest strategies, for spaces that are too large to search. They shrink toward fewer calls
//! and smaller values.

use dashu_int::{IBig, UBig};
use proptest::collection::vec;
use proptest::prelude::{BoxedStrategy, Just, Strategy, any};
use proptest::sample::select;
use proptest::strategy::Union;

use super::explore::domain::{joined, parts};
use super::explore::lineup::{Lineup, Role};
use super::explore::world::Member;
use super::{CheckError, Explorer, Step};
use crate::dsl::Record;
use crate::ir::{Method, Range, Type};
use crate::{Abi, DataSig, Dynamic, DynamicCall, Key, Sig, Twin};

/// Values within a type's bounds, with its extremes often among them. Keys are real ones, and
/// signatures are absent.
pub fn value(ty: &Type) -> BoxedStrategy<Dynamic> {
    shaped("", ty, &|_, _| None)
}

/// Values of a record that [`contract!`](crate::contract) or [`record!`](crate::record) declares.
pub fn record<R: Record + 'static>() -> BoxedStrategy<R> {
    let ty: Type = R::ty();
    let typed = value(&ty).prop_filter_map("its Rust type holds it", move |value| {
        R::decode(&ty, &value.encode(&ty).ok()?).ok()
    });
    typed.boxed()
}

/// Sequences of up to `most` calls, for [`Explorer::play`]. An argument takes the explorer's signers
/// or domain, and otherwise any [`value`] of its type.
///
/// # Errors
/// If a domain suits no argument, a signature has no signer, or a method runs beside other
/// contracts: that needs [`steps`].
pub fn calls<C: Abi>(
    explorer: &Explorer<'_, C>,
    most: usize,
) -> Result<BoxedStrategy<Vec<DynamicCall>>, CheckError> {
    explorer.lineups()?;
    let methods = &explorer.start.contract().methods;
    if let Some(Method { name, .. }) = methods.iter().find(|method| !method.seat.is_alone()) {
        return Err(CheckError::Domain(format!(
            "`{name}` runs beside other contracts, so its calls need `strategy::steps`"
        )));
    }
    Ok(vec(Union::new(methods.iter().map(|method| call(explorer, method))), 0..=most).boxed())
}

/// Sequences of up to `most` transactions on all of an explorer's coins, for
/// [`Explorer::play_steps`]. Each calls a method, with the companions or kin that it names.
///
/// # Errors
/// If a domain suits no argument, a signature has no signer, or a method names a companion whose
/// contract the explorer does not follow.
pub fn steps<C: Abi>(
    explorer: &Explorer<'_, C>,
    most: usize,
) -> Result<BoxedStrategy<Vec<Step>>, CheckError> {
    /// Positions wrap around, so this need only cover the coins that a short sequence makes.
    const MOST_COINS: usize = 16;
    let lineups = explorer.lineups()?;
    if let Some(Method { name, .. }) = explorer.left_out(&lineups).first() {
        return Err(CheckError::Domain(format!(
            "`{name}` runs beside another contract: add a coin of that one with `.with(&instance)`"
        )));
    }
    let member = |&role: &Role| {
        let parts = (0..MOST_COINS, call(explorer, explorer.cast().method(role)));
        parts.prop_map(move |(coin, call)| Member { contract: role.0, coin, call: call.into() })
    };
    let step = |lineup: &Lineup| lineup.iter().map(member).collect::<Vec<_>>().prop_map(Step);
    Ok(vec(Union::new(lineups.iter().map(step)), 0..=most).boxed())
}

fn call<C: Abi>(explorer: &Explorer<'_, C>, method: &Method) -> BoxedStrategy<DynamicCall> {
    let name = method.name.clone();
    let args = shaped("", &method.args, &|path, ty| explorer.listed(method, path, ty));
    args.prop_map(move |args| DynamicCall::new(&name, args)).boxed()
}

type Listed<'a> = &'a dyn Fn(&str, &Type) -> Option<Vec<Dynamic>>;

fn shaped(path: &str, ty: &Type, listed: Listed<'_>) -> BoxedStrategy<Dynamic> {
    if let Some(values) = listed(path, ty) {
        return select(values).boxed();
    }
    match ty {
        Type::Bool => any::<bool>().prop_map(Dynamic::Bool).boxed(),
        Type::Int(range) => integer(range).prop_map(Dynamic::Int).boxed(),
        Type::Bytes { min, max } => vec(any::<u8>(), *min..=*max).prop_map(Dynamic::Bytes).boxed(),
        Type::PubKey => {
            any::<u8>().prop_map(|n| Key::from_seed(&n.to_string()).public().into()).boxed()
        }
        Type::Sig(_) => Just(Sig::absent().into()).boxed(),
        Type::DataSig => Just(DataSig::absent().into()).boxed(),
        Type::Enum(shape) => select(shape.variants.clone()).prop_map(Dynamic::Text).boxed(),
        Type::Array(..) | Type::Record(_) => {
            let each: Vec<BoxedStrategy<Dynamic>> =
                parts(path, ty).iter().map(|(path, part)| shaped(path, part, listed)).collect();
            let ty: Type = ty.clone();
            each.prop_map(move |parts| joined(&ty, parts)).boxed()
        }
    }
}

/// Small numbers come first, since a union shrinks toward its first choice.
fn integer(range: &Range) -> BoxedStrategy<IBig> {
    let Range { min, max } = range.clone();
    let nearest_zero: IBig = IBig::ZERO.clamp(min.clone(), max.clone());
    let within = |numbers: BoxedStrategy<IBig>| {
        let (min, max): (IBig, IBig) = (min.clone(), max.clone());
        numbers.prop_map(move |n| n.clamp(min.clone(), max.clone())).boxed()
    };
    let small: BoxedStrategy<IBig> =
        within((-16..=16).prop_map(move |step: i32| &nearest_zero + step).boxed());
    let (least, span): (IBig, IBig) = (min.clone(), range.span());
    let anywhere: BoxedStrategy<IBig> = match u64::try_from(&span) {
        Ok(span) => (0..=span).prop_map(move |offset| &least + offset).boxed(),
        Err(_) => vec(any::<u8>(), range.bits() / 8 + 2)
            .prop_map(move |bytes| &least + IBig::from(UBig::from_le_bytes(&bytes)) % (&span + 1))
            .boxed(),
    };
    Union::new_weighted(vec![(2, small), (5, anywhere), (1, select(vec![min, max]).boxed())])
        .boxed()
}
