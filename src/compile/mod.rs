//! From a contract's IR to script templates. `docs/architecture.md` walks through the passes.

mod backend;
mod checker;
#[cfg(test)]
mod differential;
mod error;
mod finish;
mod lir;
mod lower;
mod middle;
mod options;
mod peephole;
mod recipes;
mod schedule;
mod script;
mod stage;
mod support;
mod trials;

pub use error::CompileError;
use error::Errors;
use lower::Lowered;
use middle::{Body, Learning, Region};
use options::Forms;
pub use options::Level;
pub(crate) use options::Options;
use script::Script;
pub use stage::Stage;
pub(crate) use trials::choose_layout;

use crate::Target;
use crate::artifact::program::Program;
use crate::ir::{Contract, Method};

/// Compiles a contract that `ir::validate` accepts.
pub(crate) fn compile(
    contract: &Contract,
    target: Target,
    options: Options,
) -> Result<Program, Errors> {
    compile_as(contract, target, trials::with_best_forms(contract, target, options))
}

fn compile_as(contract: &Contract, target: Target, options: Options) -> Result<Program, Errors> {
    let backend = backend::of(target);
    let scripts = backend.scripts(&mut Compilation::new(contract, target, options))?;
    Ok(backend.link(contract, scripts))
}

/// What each pass makes of a contract that `ir::validate` accepts, as far as the passes get.
pub(crate) fn stages(contract: &Contract, target: Target, options: Options) -> Vec<Stage> {
    let mut compilation =
        Compilation::new(contract, target, trials::with_best_forms(contract, target, options));
    compilation.stages = Some(Vec::new());
    let failure = backend::of(target).scripts(&mut compilation).err();
    let mut stages = compilation.stages.unwrap_or_default();
    stages.extend(failure.as_deref().map(Stage::of_errors));
    stages
}

/// Refuses a method that could never run on `target` beside the contract `other` at `input`.
pub(crate) fn check_companion(
    target: Target,
    method: &Method,
    input: usize,
    other: &Contract,
) -> Result<(), CompileError> {
    backend::of(target).check_companion(method, input, other)
}

/// The passes that all targets share. A back end decides which scripts there are, lowers each with
/// its covenant, and calls on these for the rest.
pub(crate) struct Compilation<'a> {
    contract: &'a Contract,
    target: Target,
    options: Options,
    /// The listings so far, if anyone has asked for them.
    stages: Option<Vec<Stage>>,
}

impl<'a> Compilation<'a> {
    fn new(contract: &'a Contract, target: Target, options: Options) -> Compilation<'a> {
        Compilation { contract, target, options, stages: None }
    }

    fn show(&mut self, pass: &'static str, subject: &str, listing: impl FnOnce() -> String) {
        if let Some(stages) = &mut self.stages {
            stages.push(Stage::new(pass, subject, listing()));
        }
    }

    /// The middle end: a method's body, with every expression total.
    fn prepare(&mut self, method: &Method) -> Result<Body, CompileError> {
        let (level, name) = (self.options.level, format!("`{}`", method.name));
        let mut body = Body::of(method, level);
        self.show("regions", &name, || body.to_string());
        if level.is_optimised() {
            body.join_forks(!self.target.spec().has_script_per_ending);
            self.show("joining forks", &name, || body.to_string());
        }
        body.totalise()?;
        self.show("totalising", &name, || body.to_string());
        if level.is_optimised() {
            // A hasty schedule exposes whatever is assumed outside its region.
            let learning = if self.options.is_hasty { Learning::Orders } else { Learning::Bounds };
            body = body.simplified(&body.root, learning)?;
            self.show("simplifying", &name, || body.to_string());
        }
        Ok(body)
    }

    /// Every method's body, if the target can run them all.
    fn supported_bodies(&mut self) -> Result<Vec<Body>, Errors> {
        error::all(self.contract.methods.iter().map(|method| {
            let body = self.prepare(method)?;
            self.check_support(method, &body).map(|()| body)
        }))
    }

    /// One path through `body`, simplified again with all that the path asserts.
    fn simplify_path(
        &mut self,
        name: &str,
        body: &Body,
        path: Region,
    ) -> Result<Body, CompileError> {
        if !self.options.level.is_optimised() {
            return Ok(body.with_root(path));
        }
        let body = body.simplified(&path, Learning::Bounds)?;
        self.show("simplifying", name, || body.to_string());
        Ok(body)
    }

    /// `body`, if the target can run it. Failing that, the same with all that its checks say of its
    /// ranges, which may bring a wide integer within the target's limit.
    fn fitted(&mut self, name: &str, method: &Method, body: Body) -> Result<Body, Errors> {
        let Err(errors) = self.check_support(method, &body) else { return Ok(body) };
        let narrowed = body.simplified(&body.root, Learning::Orders)?;
        self.show("narrowing", name, || narrowed.to_string());
        self.check_support(method, &narrowed).map(|()| narrowed).or(Err(errors))
    }

    /// Refuses all that the target cannot do. Lowering takes it that this has passed.
    fn check_support(&self, method: &Method, body: &Body) -> Result<(), Errors> {
        error::none(support::unsupported(self.target.spec(), self.contract, method, body))
    }

    /// Finishes, schedules and checks one script. `search` is its share of the search's budget.
    fn assemble(
        &mut self,
        name: &str,
        mut lowered: Lowered,
        search: usize,
    ) -> Result<Script, CompileError> {
        let Options { level, is_hasty, .. } = self.options;
        let Lowered { lir, root, selector, .. } = &mut lowered;
        self.show("lowering", name, || lir.listing(*root));
        *root = finish::finish(lir, *root, level);
        self.show("finishing", name, || lir.listing(*root));
        let mut schedule = schedule::schedule(lir, *root, *selector, search, is_hasty)?;
        self.show("scheduling", name, || schedule.listing(lir.target));
        if level.is_optimised() {
            schedule.instructions = peephole::shorten(schedule.instructions);
            self.show("peephole", name, || schedule.listing(lir.target));
        }
        checker::check(lir, *root, &schedule)
            .map_err(|mismatch| CompileError::internal(mismatch, &lir[*root].place))?;
        schedule.instructions = lir.written_out(schedule.instructions);
        Ok(Script { lowered, schedule, is_padded: false })
    }
}
