//! PSBTs of version 2 (BIP-370), which spread the unsigned transaction over their fields.
//!
//! Version 0 passes those fields on as unknown, so only the global map differs between the two.

use std::collections::BTreeMap;

use bitcoin::consensus::{Decodable, deserialize, serialize};
use bitcoin::psbt::Psbt;

use super::psbt::{MAGIC, TARGET};
use crate::chain::{OutPoint, Transaction, TxIn, TxOut};

type Map = BTreeMap<Vec<u8>, Vec<u8>>;

const UNSIGNED_TX: u8 = 0x00;
const TX_VERSION: u8 = 0x02;
const FALLBACK_LOCK_TIME: u8 = 0x03;
const INPUT_COUNT: u8 = 0x04;
const OUTPUT_COUNT: u8 = 0x05;
const MODIFIABLE: u8 = 0x06;
const VERSION: u8 = 0xfb;
const PREVIOUS_TXID: u8 = 0x0e;
const PREVIOUS_INDEX: u8 = 0x0f;
const SEQUENCE: u8 = 0x10;
const TIME_LOCK: u8 = 0x11;
const HEIGHT_LOCK: u8 = 0x12;
const AMOUNT: u8 = 0x03;
const SCRIPT: u8 = 0x04;

fn read_map(bytes: &mut &[u8]) -> Option<Map> {
    let mut map = Map::new();
    loop {
        let key = Vec::<u8>::consensus_decode(bytes).ok()?;
        if key.is_empty() {
            return Some(map);
        } else if map.insert(key, Vec::consensus_decode(bytes).ok()?).is_some() {
            return None;
        }
    }
}

fn join(global: &Map, rest: &[u8]) -> Vec<u8> {
    let pairs = global.iter().flat_map(|(key, value)| [serialize(key), serialize(value)]).flatten();
    MAGIC.iter().copied().chain(pairs).chain([0]).chain(rest.iter().copied()).collect()
}

fn field<T: Decodable>(map: &Map, key: u8) -> Option<T> {
    deserialize(map.get(&[key][..])?).ok()
}

/// The same PSBT as version 0, if it has version 2.
pub(super) fn downgrade(bytes: &[u8]) -> Result<Option<Vec<u8>>, String> {
    let mut rest = bytes.strip_prefix(MAGIC).unwrap_or_default();
    let Some(mut global) = read_map(&mut rest) else { return Ok(None) };
    match field::<u32>(&global, VERSION) {
        None | Some(0) => return Ok(None),
        Some(2) => {}
        Some(other) => return Err(format!("it is a PSBT of version {other}, not of 0 or 2")),
    }
    let transaction = unsigned(&global, rest).ok_or("its PSBT fields make no transaction")?;
    global.remove(&[VERSION][..]);
    global.insert(vec![UNSIGNED_TX], transaction.to_bytes(TARGET));
    Ok(Some(join(&global, rest)))
}

fn unsigned(global: &Map, mut rest: &[u8]) -> Option<Transaction> {
    let mut maps = |count: u8| {
        let count = field::<bitcoin::VarInt>(global, count)?.0;
        (0..count).map(|_| read_map(&mut rest)).collect::<Option<Vec<Map>>>()
    };
    let (inputs, outputs) = (maps(INPUT_COUNT)?, maps(OUTPUT_COUNT)?);
    let input = |map: &Map| {
        let outpoint = OutPoint::new(field(map, PREVIOUS_TXID)?, field(map, PREVIOUS_INDEX)?);
        let sequence = field(map, SEQUENCE).unwrap_or(TxIn::FINAL_SEQUENCE);
        Some(TxIn { sequence, ..TxIn::new(outpoint) })
    };
    let output = |map: &Map| Some(TxOut::new(field(map, AMOUNT)?, map.get(&[SCRIPT][..])?.clone()));
    // Height wins where every input that asks for a lock can do with either kind.
    let locked = inputs
        .iter()
        .filter(|map| [HEIGHT_LOCK, TIME_LOCK].iter().any(|key| map.contains_key(&[*key][..])));
    let latest =
        |key| locked.clone().try_fold(0, |most: u32, map| Some(most.max(field(map, key)?)));
    Some(Transaction {
        version: field(global, TX_VERSION)?,
        inputs: inputs.iter().map(input).collect::<Option<_>>()?,
        outputs: outputs.iter().map(output).collect::<Option<_>>()?,
        lock_time: match locked.clone().count() {
            0 => field(global, FALLBACK_LOCK_TIME).unwrap_or(0),
            _ => latest(HEIGHT_LOCK).or_else(|| latest(TIME_LOCK))?,
        },
    })
}

/// The bytes of a PSBT that was [downgraded](downgrade), as version 2 again.
pub(super) fn upgrade(psbt: &Psbt) -> Vec<u8> {
    let bytes = psbt.serialize();
    let mut rest = &bytes[MAGIC.len()..];
    let mut global = read_map(&mut rest).expect("it has just been written");
    global.remove(&[UNSIGNED_TX][..]);
    global.insert(vec![VERSION], serialize(&2_u32));
    join(&global, rest)
}

/// Once a signature covers them, inputs and outputs may no longer be added.
pub(super) fn freeze(psbt: &mut Psbt) {
    const INPUTS_AND_OUTPUTS: u8 = 0b11;
    for (key, value) in &mut psbt.unknown {
        if let (MODIFIABLE, [], [flags]) = (key.type_value, &key.key[..], &mut value[..]) {
            *flags &= !INPUTS_AND_OUTPUTS;
        }
    }
}
