//! The compiler's driver: from a definition to an artifact.

use crate::abi::{Abi, Dynamic};
use crate::artifact::{Compiler, Parts, source};
use crate::compile::{self, CompileError, Options, Stage};
use crate::dsl::{BuildError, BuildErrorKind, Contract, Definition};
use crate::ir::{self, Type};
use crate::target::CashRules;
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
    build_with(contract.into_definition(), target, Options::at(level))
}

/// As [`build_artifact`], with only what this upgrade of Bitcoin Cash has. It is for tests against
/// a node that predates the rules of the main network. Other targets ignore `cash_rules`.
///
/// # Errors
/// As [`build_artifact`].
pub fn build_artifact_under<B: Buildable>(
    contract: B,
    target: Target,
    cash_rules: CashRules,
) -> Result<Artifact<B::Abi>, BuildError> {
    let options = Options { cash_rules, ..Options::at(Level::Optimised) };
    build_with(contract.into_definition(), target, options)
}

pub(crate) fn build_with<C>(
    definition: Definition,
    target: Target,
    options: Options,
) -> Result<Artifact<C>, BuildError> {
    let (mut errors, sound) = definition.mistakes();
    let Definition { mut contract, files, neighbours, .. } = definition;
    let beside = neighbours.into_iter().filter(|(method, _)| sound.contains(method));
    let clashes: Vec<CompileError> = beside
        .filter_map(|(method, (input, other))| {
            compile::check_companion(target, &contract.methods[method], input, &other().contract)
                .err()
        })
        .collect();
    // The sound methods are compiled even beside a mistake, for their own errors.
    let methods = std::mem::take(&mut contract.methods).into_iter().enumerate();
    contract.methods = methods.filter(|(at, _)| sound.contains(at)).map(|(_, it)| it).collect();
    let compiled = if sound.is_empty() {
        Err(Vec::new())
    } else {
        settle(&mut contract, target, options)
            .and_then(|()| compile::compile(&contract, target, options))
    };
    let unsupported = compiled.as_ref().err().into_iter().flatten().cloned().chain(clashes);
    errors.extend(unsupported.map(|error| {
        BuildError::new(BuildErrorKind::Compile, error.message, error.place)
            .with_help(error.help.unwrap_or_default())
    }));
    BuildError::report(errors, &files)?;
    let program = compiled.expect("a contract with no mistake has a method");
    let sources = files.read(source::cited(&contract, &program));
    Ok(Artifact::assemble(contract, target, program, sources, Some(recorded(options))))
}

/// What an artifact says of the build that made it. [`restored`] reads it back.
fn recorded(options: Options) -> Compiler {
    Compiler::this_release([("level", serde_json::json!(options.level))])
}

/// The options that `compiler` had, if this release knows them all.
fn restored(compiler: &Compiler) -> Option<Options> {
    let options = Options::at(compiler.option("level")?);
    (recorded(options).options == compiler.options).then_some(options)
}

/// Writes the target's own constants into the contract, and the layout that suits it.
fn settle(
    contract: &mut ir::Contract,
    target: Target,
    options: Options,
) -> Result<(), Vec<CompileError>> {
    let least = ir::Value::Int(target.spec().least_coin.into());
    let mut graphs = contract.methods.iter_mut().map(|method| &mut method.graph);
    graphs
        .try_for_each(|graph| graph.settle(ir::Input::LeastCoin, &least))
        .map_err(|(error, place)| vec![CompileError::new(error.to_string(), &place)])?;
    compile::choose_layout(contract, target, options);
    Ok(())
}

/// What each of the compiler's passes makes of a contract, in order. If `target` cannot do
/// something, the last stage lists the errors.
///
/// ```
/// use covenantry::contracts::counter::Counter;
/// use covenantry::{Level, Target, build_stages};
///
/// let stages = build_stages(Counter, Target::OpCatLayer, Level::Optimised)?;
/// let lowered = stages.iter().find(|stage| stage.pass() == "lowering").unwrap();
/// assert!(lowered.to_string().contains("OP_CHECKSIGFROMSTACK"));
/// # Ok::<(), covenantry::BuildError>(())
/// ```
///
/// # Errors
/// As [`Definition::validate`].
pub fn build_stages(
    contract: impl Buildable,
    target: Target,
    level: Level,
) -> Result<Vec<Stage>, BuildError> {
    let mut definition = contract.into_definition();
    definition.validate()?;
    if let Err(errors) = settle(&mut definition.contract, target, Options::at(level)) {
        return Ok(vec![Stage::of_errors(&errors)]);
    }
    Ok(compile::stages(&definition.contract, target, Options::at(level)))
}

impl<C> Artifact<C> {
    /// As [`build_stages`], for the contract that this artifact holds. It is compiled afresh, so
    /// the last stage may differ from scripts that another release made.
    pub fn stages(&self) -> Vec<Stage> {
        let options = self.compiler().and_then(restored).unwrap_or(Options::at(Level::default()));
        let cash_rules = self.parts.program.cash_rules;
        compile::stages(&self.parts.contract, self.target(), Options { cash_rules, ..options })
    }

    /// Whether this release compiles the contract that the artifact holds to the very scripts and
    /// recipes that it holds. If not, either another release made it, or its scripts do something
    /// else than its contract says.
    pub fn is_reproducible(&self) -> bool {
        let Parts { contract, target, program, sources, compiler } = &*self.parts;
        let tried = match compiler.as_ref().and_then(restored) {
            Some(options) => vec![options],
            None => vec![Options::at(Level::Optimised), Options::at(Level::Plain)],
        };
        let is_supported = |options: Options| {
            compile::compile(
                contract,
                *target,
                Options { cash_rules: program.cash_rules, ..options },
            )
            .ok()
        };
        tried.into_iter().filter_map(is_supported).any(|fresh| {
            let fresh: Artifact =
                Artifact::assemble(contract.clone(), *target, fresh, sources.clone(), None);
            fresh.parts.program == *program
        })
    }
}

impl Artifact {
    /// The same artifact with `C`'s Rust types, for one that was loaded from a file.
    ///
    /// # Errors
    /// Unless it has `C`'s name, props, state and methods, and a private layout only if `C` has.
    pub fn typed<C: Contract>(&self) -> Result<Artifact<C>, ArtifactError> {
        let (own, wanted) = (&self.parts.contract, C::definition().contract);
        let methods = |contract: &ir::Contract| -> Vec<(String, Type)> {
            contract
                .methods
                .iter()
                .map(|method| (method.name.clone(), method.args.clone()))
                .collect()
        };
        let same = [
            ("name", own.name == wanted.name),
            ("props", own.props == wanted.props),
            ("state", own.state == wanted.state),
            ("layout", own.private_layout.is_some() == wanted.private_layout.is_some()),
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
