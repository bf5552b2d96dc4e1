//! The versioned file that a compile produces, and all that is needed to use it.

mod compiler;
mod consistency;
pub(crate) mod deposits;
mod file;
pub(crate) mod layout;
mod listing;
mod locking;
mod meaning;
pub(crate) mod nft;
pub(crate) mod program;
pub(crate) mod recipe;
pub(crate) mod source;
pub(crate) mod storage;
mod template;
pub(crate) mod typescript;
pub(crate) mod underline;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

pub use compiler::Compiler;
pub use file::ArtifactError;
#[cfg(feature = "operate")]
pub(crate) use file::outline;
pub use listing::{LineCost, Script, SourceMap};
pub use locking::Locking;
pub(crate) use locking::{Leaf, item_of};
use program::Program;
use source::Sources;

use crate::Target;
use crate::abi::Dynamic;
use crate::ir::{self, Field, Place, Type};

/// A compiled contract: its ABI, scripts, unlocking recipes and source map. It is enough to deploy
/// and call the contract, and cheap to clone and share between threads.
///
/// `C` gives the Rust types of its props and state; one that is loaded from a file has
/// [`Dynamic`] values until it is made [`typed`](Artifact::typed). It displays as a summary.
///
/// ```
/// use covenantry::contracts::counter::Counter;
/// use covenantry::prelude::*;
///
/// let built = build_artifact(Counter, Target::OpCatLayer)?;
/// let loaded = Artifact::from_json(&built.to_json())?.typed::<Counter>()?;
/// assert_eq!(loaded.locking(&())?.script(), built.locking(&())?.script());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Artifact<C = Dynamic> {
    pub(crate) parts: Arc<Parts>,
    abi: PhantomData<fn() -> C>,
}

#[derive(Clone, Debug)]
pub(crate) struct Parts {
    pub(crate) contract: ir::Contract,
    pub(crate) target: Target,
    pub(crate) program: Program,
    pub(crate) sources: Sources,
    pub(crate) compiler: Option<Compiler>,
}

/// Which compiler made the same bytes is no difference.
impl PartialEq for Parts {
    fn eq(&self, other: &Parts) -> bool {
        (&self.contract, self.target, &self.program, &self.sources)
            == (&other.contract, other.target, &other.program, &other.sources)
    }
}

impl Eq for Parts {}

/// A method, as callers see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MethodAbi<'a> {
    /// Its name.
    pub name: &'a str,
    /// The record of its arguments.
    pub args: &'a Type,
    /// The number of ways it can end. They count from 0 in written order, each default last.
    pub endings: usize,
}

/// Where a state field lies in the stored state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StateField<'a> {
    /// The field's name.
    pub name: &'a str,
    /// Its type.
    pub ty: &'a Type,
    /// The position of its first byte.
    pub offset: usize,
    /// The bytes that it takes, whatever its value.
    pub size: usize,
    /// For an array whose cells share bytes, the bits of each. See `docs/reference.md`.
    pub cell_bits: Option<usize>,
}

impl<C> Artifact<C> {
    pub(crate) fn assemble(
        contract: ir::Contract,
        target: Target,
        mut program: Program,
        sources: Sources,
        compiler: Option<Compiler>,
    ) -> Artifact<C> {
        let instructions = program.scripts.iter_mut().flat_map(|script| &mut script.instructions);
        instructions.for_each(|instruction| instruction.code.make_canonical());
        Artifact::sharing(&Arc::new(Parts { contract, target, program, sources, compiler }))
    }

    pub(crate) fn sharing(parts: &Arc<Parts>) -> Artifact<C> {
        Artifact { parts: parts.clone(), abi: PhantomData }
    }

    /// The same artifact, taking and giving [`Dynamic`] values.
    pub fn dynamic(&self) -> Artifact {
        Artifact::sharing(&self.parts)
    }

    /// The contract's name.
    pub fn name(&self) -> &str {
        &self.parts.contract.name
    }

    /// The chain that it was compiled for.
    pub fn target(&self) -> Target {
        self.parts.target
    }

    /// The compiler that says it made this. Artifacts of the first releases name none.
    pub fn compiler(&self) -> Option<&Compiler> {
        self.parts.compiler.as_ref()
    }

    /// The record of its props.
    pub fn props_type(&self) -> &Type {
        &self.parts.contract.props
    }

    /// The record of its state.
    pub fn state_type(&self) -> &Type {
        &self.parts.contract.state
    }

    /// The state that every deployment must start in, if the contract declares one.
    pub fn initial_state(&self) -> Option<Dynamic> {
        Some(Dynamic::of(self.state_type(), self.parts.contract.initial.as_ref()?))
    }

    /// Its methods, in order.
    pub fn methods(&self) -> impl ExactSizeIterator<Item = MethodAbi<'_>> {
        self.parts.contract.methods.iter().map(|method| MethodAbi {
            name: &method.name,
            args: &method.args,
            endings: method.body.ending_count(),
        })
    }

    /// How its state is stored.
    pub fn state_layout(&self) -> Vec<StateField<'_>> {
        let mut end: usize = 0;
        let named = fields(self.state_type()).iter().zip(self.parts.contract.stored_fields());
        let placed = named.map(|(Field { name, .. }, (ty, packing))| {
            let (offset, size) = (end, storage::field_width(self.target(), ty, packing.as_ref()));
            end += size;
            StateField { name, ty, offset, size, cell_bits: packing.map(|it| it.bits) }
        });
        placed.collect()
    }

    /// The text of the line at `place`, if the source could be read when the artifact was built.
    /// Nothing ties it to the scripts, so in a stranger's artifact it may say anything.
    pub fn source_line(&self, place: &Place) -> Option<&str> {
        self.parts.sources.line(place)
    }
}

pub(crate) fn fields(record: &Type) -> &[Field] {
    if let Type::Record(shape) = record { &shape.fields } else { &[] }
}

impl<C> Clone for Artifact<C> {
    fn clone(&self) -> Artifact<C> {
        Artifact::sharing(&self.parts)
    }
}

impl<C, D> PartialEq<Artifact<D>> for Artifact<C> {
    fn eq(&self, other: &Artifact<D>) -> bool {
        self.parts == other.parts
    }
}

impl<C> Eq for Artifact<C> {}

impl<C> fmt::Debug for Artifact<C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Artifact({} for {})", crate::text::escaped(self.name()), self.target())
    }
}
