//! What a contract and its tests need: `use covenantry::prelude::*;`.

pub use crate::chain::{OutPoint, TxOut};
pub use crate::dsl::{
    Amount, Any, BigInt, Bytes, Companion, Contract, Ctx, Data, Definition, Expr, Hash256, Height,
    Int, KeyHash, Kin, Map, MapProof, MerkleStep, MerkleTree, Outcome, Output, Time, abs,
    address_output, and, any_outputs, array, branches, check_data_sig, check_multisig, check_sig,
    concat, cond, constant, contract_output, data_output, every, hash160, hash256, key_output,
    list, lit, max, merkle_root, merkle_update, min, mint, minted_identity, next, not, or, outputs,
    outputs_then_any, p2pkh_output, record_of, ripemd160, sha256, some, successor, when, within,
};
pub use crate::dsl::{
    TokenAmount, WideAddress, anchor_output, fee_from_coin, least_coin_value, purse_output,
    pushes_output,
};
pub use crate::ir::{Code, Type};
pub use crate::{
    Address, Artifact, CallError, Check, DataSig, Dynamic, DynamicCall, Instance, Key, KeyedMap,
    MemoryProvider, Provider, PubKey, Sig, Target, Wallet, build_artifact, contract, enumeration,
    expr, named, record,
};
