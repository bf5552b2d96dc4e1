//! Opcode bytes and their names.

use crate::Target;

macro_rules! opcodes {
    ($($constant:ident = $byte:literal $name:literal,)*) => {
        $(pub(crate) const $constant: u8 = $byte;)*

        pub(super) fn assigned_name(opcode: u8) -> Option<&'static str> {
            match opcode {
                $($constant => Some($name),)*
                _ => None,
            }
        }
    };
}

opcodes! {
    ZERO = 0x00 "0",
    PUSHDATA1 = 0x4c "PUSHDATA1",
    PUSHDATA2 = 0x4d "PUSHDATA2",
    PUSHDATA4 = 0x4e "PUSHDATA4",
    NEGATIVE_ONE = 0x4f "1NEGATE",
    ONE = 0x51 "1",
    SIXTEEN = 0x60 "16",
    NOP = 0x61 "NOP",
    IF = 0x63 "IF",
    NOTIF = 0x64 "NOTIF",
    VERIF = 0x65 "VERIF",
    VERNOTIF = 0x66 "VERNOTIF",
    ELSE = 0x67 "ELSE",
    ENDIF = 0x68 "ENDIF",
    VERIFY = 0x69 "VERIFY",
    RETURN = 0x6a "RETURN",
    TOALTSTACK = 0x6b "TOALTSTACK",
    FROMALTSTACK = 0x6c "FROMALTSTACK",
    DROP2 = 0x6d "2DROP",
    DUP2 = 0x6e "2DUP",
    DUP3 = 0x6f "3DUP",
    OVER2 = 0x70 "2OVER",
    ROT2 = 0x71 "2ROT",
    SWAP2 = 0x72 "2SWAP",
    IFDUP = 0x73 "IFDUP",
    DEPTH = 0x74 "DEPTH",
    DROP = 0x75 "DROP",
    DUP = 0x76 "DUP",
    NIP = 0x77 "NIP",
    OVER = 0x78 "OVER",
    PICK = 0x79 "PICK",
    ROLL = 0x7a "ROLL",
    ROT = 0x7b "ROT",
    SWAP = 0x7c "SWAP",
    TUCK = 0x7d "TUCK",
    CAT = 0x7e "CAT",
    SPLIT = 0x7f "SPLIT",
    NUM2BIN = 0x80 "NUM2BIN",
    BIN2NUM = 0x81 "BIN2NUM",
    SIZE = 0x82 "SIZE",
    INVERT = 0x83 "INVERT",
    AND = 0x84 "AND",
    OR = 0x85 "OR",
    XOR = 0x86 "XOR",
    EQUAL = 0x87 "EQUAL",
    EQUALVERIFY = 0x88 "EQUALVERIFY",
    ADD1 = 0x8b "1ADD",
    SUB1 = 0x8c "1SUB",
    MUL2 = 0x8d "2MUL",
    DIV2 = 0x8e "2DIV",
    NEGATE = 0x8f "NEGATE",
    ABS = 0x90 "ABS",
    NOT = 0x91 "NOT",
    NOTZERO = 0x92 "0NOTEQUAL",
    ADD = 0x93 "ADD",
    SUB = 0x94 "SUB",
    MUL = 0x95 "MUL",
    DIV = 0x96 "DIV",
    MOD = 0x97 "MOD",
    LSHIFT = 0x98 "LSHIFT",
    RSHIFT = 0x99 "RSHIFT",
    BOOLAND = 0x9a "BOOLAND",
    BOOLOR = 0x9b "BOOLOR",
    NUMEQUAL = 0x9c "NUMEQUAL",
    NUMEQUALVERIFY = 0x9d "NUMEQUALVERIFY",
    NUMNOTEQUAL = 0x9e "NUMNOTEQUAL",
    LESSTHAN = 0x9f "LESSTHAN",
    GREATERTHAN = 0xa0 "GREATERTHAN",
    LESSTHANOREQUAL = 0xa1 "LESSTHANOREQUAL",
    GREATERTHANOREQUAL = 0xa2 "GREATERTHANOREQUAL",
    MIN = 0xa3 "MIN",
    MAX = 0xa4 "MAX",
    WITHIN = 0xa5 "WITHIN",
    RIPEMD160 = 0xa6 "RIPEMD160",
    SHA1 = 0xa7 "SHA1",
    SHA256 = 0xa8 "SHA256",
    HASH160 = 0xa9 "HASH160",
    HASH256 = 0xaa "HASH256",
    CODESEPARATOR = 0xab "CODESEPARATOR",
    CHECKSIG = 0xac "CHECKSIG",
    CHECKSIGVERIFY = 0xad "CHECKSIGVERIFY",
    CHECKMULTISIG = 0xae "CHECKMULTISIG",
    CHECKMULTISIGVERIFY = 0xaf "CHECKMULTISIGVERIFY",
    CHECKLOCKTIMEVERIFY = 0xb1 "CHECKLOCKTIMEVERIFY",
    CHECKSEQUENCEVERIFY = 0xb2 "CHECKSEQUENCEVERIFY",
    CHECKSIGFROMSTACK = 0xba "CHECKSIGFROMSTACK",
    CHECKSIGFROMSTACKVERIFY = 0xbb "CHECKSIGFROMSTACKVERIFY",
}

/// The bytes that only Bitcoin Cash assigns, or to which it gives a meaning of its own.
pub(crate) mod cash {
    opcodes! {
        BEGIN = 0x65 "BEGIN",
        UNTIL = 0x66 "UNTIL",
        DEFINE = 0x89 "DEFINE",
        INVOKE = 0x8a "INVOKE",
        LSHIFTNUM = 0x8d "LSHIFTNUM",
        RSHIFTNUM = 0x8e "RSHIFTNUM",
        LSHIFTBIN = 0x98 "LSHIFTBIN",
        RSHIFTBIN = 0x99 "RSHIFTBIN",
        CHECKDATASIG = 0xba "CHECKDATASIG",
        CHECKDATASIGVERIFY = 0xbb "CHECKDATASIGVERIFY",
        REVERSEBYTES = 0xbc "REVERSEBYTES",
        INPUTINDEX = 0xc0 "INPUTINDEX",
        ACTIVEBYTECODE = 0xc1 "ACTIVEBYTECODE",
        TXVERSION = 0xc2 "TXVERSION",
        TXINPUTCOUNT = 0xc3 "TXINPUTCOUNT",
        TXOUTPUTCOUNT = 0xc4 "TXOUTPUTCOUNT",
        TXLOCKTIME = 0xc5 "TXLOCKTIME",
        UTXOVALUE = 0xc6 "UTXOVALUE",
        UTXOBYTECODE = 0xc7 "UTXOBYTECODE",
        OUTPOINTTXHASH = 0xc8 "OUTPOINTTXHASH",
        OUTPOINTINDEX = 0xc9 "OUTPOINTINDEX",
        INPUTBYTECODE = 0xca "INPUTBYTECODE",
        INPUTSEQUENCENUMBER = 0xcb "INPUTSEQUENCENUMBER",
        OUTPUTVALUE = 0xcc "OUTPUTVALUE",
        OUTPUTBYTECODE = 0xcd "OUTPUTBYTECODE",
        UTXOTOKENCATEGORY = 0xce "UTXOTOKENCATEGORY",
        UTXOTOKENCOMMITMENT = 0xcf "UTXOTOKENCOMMITMENT",
        UTXOTOKENAMOUNT = 0xd0 "UTXOTOKENAMOUNT",
        OUTPUTTOKENCATEGORY = 0xd1 "OUTPUTTOKENCATEGORY",
        OUTPUTTOKENCOMMITMENT = 0xd2 "OUTPUTTOKENCOMMITMENT",
        OUTPUTTOKENAMOUNT = 0xd3 "OUTPUTTOKENAMOUNT",
    }
}

/// Tapscript's meaning of the byte that OP_CAT Layer calls `CHECKSIGFROMSTACK`.
pub(crate) const CHECKSIGADD: u8 = 0xba;

/// Whether tapscript passes any leaf that holds this opcode. BIP-347 takes OP_CAT off the list.
pub(crate) fn is_success(opcode: u8) -> bool {
    matches!(opcode, 80 | 98 | 127..=129 | 131..=134 | 137 | 138 | 141 | 142 | 149..=153 | 187..=254)
}

/// The opcode's name on `target`, such as `OP_DUP`.
pub(crate) fn name(target: Target, opcode: u8) -> String {
    let is_taproot = target.spec().has_success_opcodes;
    let own = if target.spec().has_introspection { cash::assigned_name(opcode) } else { None };
    match opcode {
        ONE..=SIXTEEN => format!("OP_{}", opcode - ONE + 1),
        CHECKSIGADD if is_taproot => "OP_CHECKSIGADD".to_owned(),
        _ if is_taproot && is_success(opcode) => format!("OP_SUCCESS{opcode}"),
        _ => match own.or(assigned_name(opcode)) {
            Some(name) => format!("OP_{name}"),
            None => format!("OP_UNKNOWN_{opcode:02x}"),
        },
    }
}
