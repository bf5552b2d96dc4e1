//! The calls that a search tries in each state.

use dashu_int::IBig;

use super::Explorer;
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
    /// The methods that can be called alone, once each given domain is seen to suit an argument.
    pub(in crate::check) fn methods(&self) -> Result<Vec<&Method>, CheckError> {
        let methods: &[Method] = &self.start.contract().methods;
        for Given { method, argument, values } in &self.domains {
            let found: Option<&Method> = methods.iter().find(|own| own.name == *method);
            let ty: &Type =
                found.and_then(|found| type_at(argument, "", &found.args)).ok_or_else(|| {
                    CheckError::Domain(format!(
                        "there is no method `{method}` with an argument `{argument}`"
                    ))
                })?;
            if values.is_empty() {
                return Err(CheckError::Domain(format!(
                    "the domain of `{argument}` in `{method}` is empty"
                )));
            }
            values.iter().try_for_each(|value| value.encode(ty).map(drop))?;
        }
        let alone: Vec<&Method> = methods.iter().filter(|method| method.seat.is_alone()).collect();
        for method in &alone {
            if self.signers.is_empty()
                && let Some(path) = self.unsigned(method, "", &method.args)
            {
                return Err(CheckError::Domain(format!(
                    "nobody signs `{path}` in `{}`: name each party with `.signer(name, key)`",
                    method.name
                )));
            }
        }
        Ok(alone)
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

    pub(super) fn calls(&self) -> Result<Vec<DynamicCall>, CheckError> {
        let mut calls: Vec<DynamicCall> = Vec::new();
        for method in self.methods()? {
            let all: Vec<Dynamic> = self.values(method, "", &method.args)?;
            check_count(method, calls.len() + all.len())?;
            calls.extend(all.into_iter().map(|args| DynamicCall::new(&method.name, args)));
        }
        Ok(calls)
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
