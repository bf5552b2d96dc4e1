//! proptest strategies, for spaces that are too large to search. They shrink toward fewer calls
//! and smaller values.

use dashu_int::{IBig, UBig};
use proptest::collection::vec;
use proptest::prelude::{BoxedStrategy, Just, Strategy, any};
use proptest::sample::select;
use proptest::strategy::Union;

use super::explore::domain::{joined, parts};
use super::{CheckError, Explorer};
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
/// If a domain suits no argument, a signature has no signer, or a method runs beside other contracts.
pub fn calls<C: Abi>(
    explorer: &Explorer<'_, C>,
    most: usize,
) -> Result<BoxedStrategy<Vec<DynamicCall>>, CheckError> {
    let methods: Vec<&Method> = explorer.methods()?;
    if let Some(Method { name, .. }) =
        explorer.start.contract().methods.iter().find(|method| !method.seat.is_alone())
    {
        return Err(CheckError::Domain(format!(
            "`{name}` runs beside other contracts, so its calls cannot be made up"
        )));
    }
    let call = |method: &Method| {
        let name: String = method.name.clone();
        let args: BoxedStrategy<Dynamic> =
            shaped("", &method.args, &|path, ty| explorer.listed(method, path, ty));
        args.prop_map(move |args| DynamicCall::new(&name, args))
    };
    Ok(vec(Union::new(methods.into_iter().map(call)), 0..=most).boxed())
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
