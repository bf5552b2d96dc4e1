//! Opcode, push and number definitions: all that the compiler and its judge, the VM, share.

pub(crate) mod number;
pub(crate) mod op;
pub(crate) mod push;
