//! From a definition to an artifact.

use super::company::check_room_for_state;
use super::definition::{Contract, Definition};
use super::error::{BuildError, BuildErrorKind};
use crate::abi::{Abi, Dynamic};
use crate::artifact::program::Program;
use crate::artifact::source::{self, Sources};
use crate::compile::{CompileError, compile};
use crate::ir::{self, Type};
use crate::{Artifact, ArtifactError, Level, Target};

/// What [`build_artifact`] takes: a [`Contract`], or a [`Definition`] shaped at run time.
pub trait Buildable {
    /// The Rust types of the artifact's props and state.
    type Abi: Abi;

    /// The contract's definition.
    fn into_definition(self) -> Definition;
}

impl<C: Contract> Buildable for C {
    type Abi = C;

    fn into_definition(self) -> Definition {
        C::definition()
    }
}

impl Buildable for Definition {
    type Abi = Dynamic;

    fn into_definition(self) -> Definition {
        self
    }
}

/// Compiles a contract for `target`. The same source always gives the same bytes.
///
/// ```
/// use covenantry::contracts::vault::Vault;
/// use covenantry::prelude::*;
///
/// assert_eq!(build_artifact(Vault, Target::Tapscript)?.name(), "Vault");
///
/// // OP_CAT Layer has no relative time locks, and the error shows the line that asks for one.
/// let error = build_artifact(Vault, Target::OpCatLayer).unwrap_err();
/// assert!(error.to_string().contains("after_blocks"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// [Each](BuildError::all) mistake in the contract, and each thing in it that `target` cannot do,
/// with its place.
pub fn build_artifact<B: Buildable>(
    contract: B,
    target: Target,
) -> Result<Artifact<B::Abi>, BuildError> {
    build_artifact_at(contract, target, Level::Optimised)
}

/// As [`build_artifact`], at a chosen level of optimisation. Every level allows the same spends.
///
/// # Errors
/// As [`build_artifact`].
pub fn build_artifact_at<B: Buildable>(
    contract: B,
    target: Target,
    level: Level,
) -> Result<Artifact<B::Abi>, BuildError> {
    let definition: Definition = contract.into_definition();
    let (mut errors, sound) = definition.mistakes();
    let Definition { mut contract, files, neighbours, .. } = definition;
    let mut unsupported: Vec<CompileError> = Vec::new();
    if target == Target::Tapscript {
        let beside = neighbours.into_iter().filter(|(method, _)| sound.contains(method));
        unsupported.extend(beside.filter_map(|(method, other)| {
            check_room_for_state(&contract.methods[method], other).err()
        }));
    }
    // The sound methods are compiled even beside a mistake, for their own errors.
    let methods = std::mem::take(&mut contract.methods).into_iter().enumerate();
    contract.methods = methods.filter(|(at, _)| sound.contains(at)).map(|(_, it)| it).collect();
    let program = match (!sound.is_empty()).then(|| compile(&contract, target, level)) {
        Some(Err(found)) => {
            unsupported.splice(0..0, found);
            None
        }
        compiled => compiled.and_then(Result::ok),
    };
    errors.extend(unsupported.into_iter().map(|error| {
        BuildError::new(BuildErrorKind::Compile, error.message, error.place)
            .with_help(error.help.unwrap_or_default())
    }));
    BuildError::report(errors, &files)?;
    let program: Program = program.expect("a contract with no mistake has a method");
    let sources: Sources = files.read(source::cited(&contract, &program));
    Ok(Artifact::assemble(contract, target, program, sources))
}

impl Artifact {
    /// The same artifact with `C`'s Rust types, for one that was loaded from a file.
    ///
    /// # Errors
    /// Unless it has `C`'s name, props, state and methods.
    pub fn typed<C: Contract>(&self) -> Result<Artifact<C>, ArtifactError> {
        let (own, wanted): (&ir::Contract, ir::Contract) =
            (&self.parts.contract, C::definition().contract);
        let methods = |contract: &ir::Contract| -> Vec<(String, Type)> {
            contract
                .methods
                .iter()
                .map(|method| (method.name.clone(), method.args.clone()))
                .collect()
        };
        let same: [(&str, bool); 4] = [
            ("name", own.name == wanted.name),
            ("props", own.props == wanted.props),
            ("state", own.state == wanted.state),
            ("methods", methods(own) == methods(&wanted)),
        ];
        match same.iter().find(|(_, same)| !same) {
            Some((part, _)) => Err(ArtifactError::OtherContract(format!(
                "`{}` differs from `{}` in its {part}",
                own.name, wanted.name
            ))),
            None => Ok(Artifact::sharing(&self.parts)),
        }
    }
}
