//! The versioned file that a compile produces, and all that is needed to use it.

pub(crate) mod layout;
pub(crate) mod program;
pub(crate) mod recipe;
