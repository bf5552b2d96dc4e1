//! The opcodes that the scheduler writes of its own accord. Every chain gives them these bytes,
//! but tapscript has no data signatures, so no problem for it has those two opcodes.

pub(crate) const IF: u8 = 0x63;
pub(crate) const NOTIF: u8 = 0x64;
pub(crate) const ELSE: u8 = 0x67;
pub(crate) const ENDIF: u8 = 0x68;
pub(crate) const VERIFY: u8 = 0x69;
pub(crate) const TOALTSTACK: u8 = 0x6b;
pub(crate) const FROMALTSTACK: u8 = 0x6c;
pub(crate) const DROP2: u8 = 0x6d;
pub(crate) const DUP2: u8 = 0x6e;
pub(crate) const DUP3: u8 = 0x6f;
pub(crate) const OVER2: u8 = 0x70;
pub(crate) const ROT2: u8 = 0x71;
pub(crate) const SWAP2: u8 = 0x72;
pub(crate) const DROP: u8 = 0x75;
pub(crate) const NIP: u8 = 0x77;
pub(crate) const PICK: u8 = 0x79;
pub(crate) const ROLL: u8 = 0x7a;
pub(crate) const TUCK: u8 = 0x7d;
pub(crate) const SPLIT: u8 = 0x7f;
pub(crate) const SIZE: u8 = 0x82;
pub(crate) const EQUAL: u8 = 0x87;
pub(crate) const EQUALVERIFY: u8 = 0x88;
pub(crate) const NUMEQUAL: u8 = 0x9c;
pub(crate) const NUMEQUALVERIFY: u8 = 0x9d;
pub(crate) const CHECKSIG: u8 = 0xac;
pub(crate) const CHECKSIGVERIFY: u8 = 0xad;
pub(crate) const CHECKSIGFROMSTACK: u8 = 0xba;
pub(crate) const CHECKSIGFROMSTACKVERIFY: u8 = 0xbb;
