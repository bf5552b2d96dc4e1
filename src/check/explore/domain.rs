//! The calls that a search tries in each state.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::Explorer;
use super::lineup::{Cast, Lineup, Menu};
use crate::abi::plain_name;
use crate::check::CheckError;
use crate::ir::{Method, Range, Type};
use crate::{Abi, Dynamic, DynamicCall, Sig, Twin};

/// The most calls to try in one state.
pub(super) const MAX_CALLS: usize = 100_000;
/// The most values of an integer type that supplies its own domain.
const MAX_OWN_VALUES: usize = 256;

/// A domain that the author gave.
pub(in crate::check) struct Given {
    pub(super) method: String,
    pub(super) argument: String,
    pub(super) values: Vec<Dynamic>,
}

/// Each part of an aggregate, with its path.
pub(in crate::check) fn parts<'t>(path: &str, ty: &'t Type) -> Vec<(String, &'t Type)> {
    let dot: &str = if path.is_empty() { "" } else { "." };
    match ty {
        Type::Record(shape) => shape
            .fields
            .iter()
            .map(|field| (format!("{path}{dot}{}", field.name), &field.ty))
            .collect(),
        _ => ty
            .parts()
            .into_iter()
            .enumerate()
            .map(|(index, part)| (format!("{path}[{index}]"), part))
            .collect(),
    }
}

/// An aggregate of this type, from its parts.
pub(in crate::check) fn joined(ty: &Type, parts: Vec<Dynamic>) -> Dynamic {
    match ty {
        Type::Record(shape) => {
            Dynamic::record(shape.fields.iter().map(|field| &field.name).zip(parts))
        }
        _ => Dynamic::Array(parts),
    }
}

fn type_at<'t>(wanted: &str, path: &str, ty: &'t Type) -> Option<&'t Type> {
    if plain(wanted) == plain(path) {
        return Some(ty);
    }
    let mut inside =
        parts(path, ty).into_iter().filter(|(path, _)| plain(wanted).starts_with(&plain(path)));
    inside.find_map(|(path, part)| type_at(wanted, &path, part))
}

/// An argument's path, in which `r#type` is `type`.
fn plain(path: &str) -> String {
    path.split('.').map(plain_name).collect::<Vec<&str>>().join(".")
}

impl<C: Abi> Explorer<'_, C> {
    pub(in crate::check) fn cast(&self) -> Cast<'_> {
        Cast(&self.coins.contracts)
    }

    /// The methods that can be called together, once each given domain is seen to suit an argument.
    pub(in crate::check) fn lineups(&self) -> Result<Vec<Lineup>, CheckError> {
        let cast = self.cast();
        for Given { method, argument, values } in &self.domains {
            let named =
                cast.roles().map(|role| cast.method(role)).filter(|own| own.name == *method);
            let types: Vec<&Type> =
                named.filter_map(|own| type_at(argument, "", &own.args)).collect();
            if types.is_empty() {
                return Err(CheckError::Domain(format!(
                    "there is no method `{method}` with an argument `{argument}`"
                )));
            }
            if values.is_empty() {
                return Err(CheckError::Domain(format!(
                    "the domain of `{argument}` in `{method}` is empty"
                )));
            }
            for ty in types {
                values.iter().try_for_each(|value| value.encode(ty).map(drop))?;
            }
        }
        let lineups = cast.lineups(cast.0.len() > 1 || self.coins.held.len() > 1)?;
        for method in lineups.iter().flatten().map(|role| cast.method(*role)) {
            if self.signers.is_empty()
                && let Some(path) = self.unsigned(method, "", &method.args)
            {
                return Err(CheckError::Domain(format!(
                    "nobody signs `{path}` in `{}`: name each party with `.signer(name, key)`",
                    method.name
                )));
            }
        }
        Ok(lineups)
    }

    /// The methods that are in none of `lineups`, since their companions are not followed.
    pub(in crate::check) fn left_out(&self, lineups: &[Lineup]) -> Vec<&Method> {
        let cast = self.cast();
        let roles = cast.roles().filter(|role| lineups.iter().all(|it| !it.contains(role)));
        roles.map(|role| cast.method(role)).collect()
    }

    fn given(&self, method: &Method, path: &str) -> Option<&Given> {
        self.domains
            .iter()
            .rfind(|given| given.method == method.name && plain(&given.argument) == plain(path))
    }

    /// A signature argument that no given domain covers.
    fn unsigned(&self, method: &Method, path: &str, ty: &Type) -> Option<String> {
        match ty {
            _ if self.given(method, path).is_some() => None,
            Type::Sig(_) => Some(path.to_owned()),
            _ => parts(path, ty).iter().find_map(|(path, part)| self.unsigned(method, path, part)),
        }
    }

    /// The values that the author's domains and signers give for a part of the arguments.
    pub(in crate::check) fn listed(
        &self,
        method: &Method,
        path: &str,
        ty: &Type,
    ) -> Option<Vec<Dynamic>> {
        let keys = self.signers.iter().map(|(_, key)| key);
        match (self.given(method, path), ty) {
            (Some(given), _) => Some(given.values.clone()),
            (_, Type::Sig(_)) => {
                Some(keys.map(|key| key.sig()).chain([Sig::absent()]).map(Dynamic::Sig).collect())
            }
            (_, Type::PubKey) if !self.signers.is_empty() => {
                Some(keys.map(|key| key.public().into()).collect())
            }
            _ => None,
        }
    }

    pub(super) fn menu(&self) -> Result<Menu, CheckError> {
        let (lineups, mut calls, mut count) = (self.lineups()?, FxHashMap::default(), 0);
        for role in lineups.iter().flatten() {
            if let Entry::Vacant(entry) = calls.entry(*role) {
                let method = self.cast().method(*role);
                let all = self.values(method, "", &method.args)?;
                count += all.len();
                check_count(method, count)?;
                let call = |args: Dynamic| Arc::new(DynamicCall::new(&method.name, args));
                entry.insert(all.into_iter().map(call).collect());
            }
        }
        Ok(Menu { lineups, calls })
    }

    fn values(&self, method: &Method, path: &str, ty: &Type) -> Result<Vec<Dynamic>, CheckError> {
        if let Some(listed) = self.listed(method, path, ty) {
            return Ok(listed);
        }
        match ty {
            Type::Bool => Ok(vec![false.into(), true.into()]),
            Type::Enum(shape) => {
                Ok(shape.variants.iter().map(|name| name.as_str().into()).collect())
            }
            Type::Int(range @ Range { min, max }) if range.span() < MAX_OWN_VALUES.into() => {
                let all = std::iter::successors(Some(min - IBig::ONE), |n| {
                    (n <= max).then(|| n + IBig::ONE)
                });
                Ok(all.map(Dynamic::Int).collect())
            }
            Type::Array(..) | Type::Record(_) => {
                let mut rows: Vec<Vec<Dynamic>> = vec![Vec::new()];
                for (path, part) in parts(path, ty) {
                    let values: Vec<Dynamic> = self.values(method, &path, part)?;
                    check_count(method, rows.len().saturating_mul(values.len()))?;
                    let longer = rows.iter().flat_map(|row| {
                        values.iter().map(move |value| [row, std::slice::from_ref(value)].concat())
                    });
                    rows = longer.collect();
                }
                Ok(rows.into_iter().map(|row| joined(ty, row)).collect())
            }
            _ => Err(CheckError::Domain(format!(
                "`{ty}` has too many values to try: give some with `.domain(\"{}\", \"{path}\", ..)`",
                method.name
            ))),
        }
    }
}

fn check_count(method: &Method, count: usize) -> Result<(), CheckError> {
    let too_many = || {
        format!(
            "with `{}` each state has over {MAX_CALLS} calls to try: give smaller domains",
            method.name
        )
    };
    if count > MAX_CALLS { Err(CheckError::Domain(too_many())) } else { Ok(()) }
}
