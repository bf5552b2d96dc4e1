//! Key files, derivation, and keeping secrets out of sight.

use bitcoin::bip32::{DerivationPath, Xpriv};
use bitcoin::secp256k1::Secp256k1;
use covenantry::wallet::Proposal;
use covenantry::{Keychain, Signer};

use super::*;

/// The phrase of no entropy, from which BIP-84 derives its examples.
fn phrase() -> String {
    "abandon ".repeat(11) + "about"
}

fn master() -> Xpriv {
    let seed = bip39::Mnemonic::parse(phrase()).unwrap().to_seed("");
    Xpriv::new_master(bitcoin::NetworkKind::Main, &seed).unwrap()
}

fn below(path: &str) -> Xpriv {
    master().derive_priv(&Secp256k1::new(), &path.parse::<DerivationPath>().unwrap()).unwrap()
}

fn public_at(path: &str) -> PubKey {
    Key::from(below(path).private_key).public()
}

#[test]
fn a_new_key_is_private_and_never_overwrites() {
    let desk = Desk::empty(Target::Tapscript);
    let made = desk.json("key new alice.key --target tapscript");
    let words = desk.read("alice.key");
    assert_eq!(words.split_whitespace().count(), 24);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&desk.path("alice.key").metadata().unwrap()) & 0o777,
        0o600
    );
    desk.fails("key new alice.key", 2, "alice.key: cannot write the key: the file exists");
    assert_eq!(desk.read("alice.key"), words);
    assert_eq!(desk.json("key show alice.key --target tapscript")["address"], made["address"]);
}

#[test]
fn each_form_of_a_secret_gives_the_chains_usual_key() {
    let desk = Desk::empty(Target::Tapscript);
    desk.write("phrase", phrase());
    let bip_84 = desk.text("key show phrase --target tapscript --network main", "address");
    assert_eq!(bip_84, "bc1qcr8te4kr609gcawutmrza0j4xv80jy8z306fyu");
    let paths = [
        (Target::OpCatLayer, "m/44'/0'/0'"),
        (Target::Tapscript, "m/84'/1'/0'"),
        (Target::BitcoinCash, "m/44'/145'/0'"),
    ];
    for (target, account) in paths {
        let first = format!("{account}/0/0");
        let numbered: String =
            phrase().split(' ').zip(1..).map(|(word, at)| format!("{at}. {word}\r\n")).collect();
        for secret in [
            format!("\u{feff}# savings\r\n{}\r\n", phrase().to_uppercase()),
            numbered,
            master().to_string(),
            below(account).to_string(),
            below(&first).to_priv().to_wif(),
        ] {
            let keychain = Keychain::parse(&secret).unwrap();
            assert_eq!(
                keychain.account(target, Network::Test).unwrap().public(),
                public_at(&first)
            );
        }
    }
    let mut other =
        desk.command("key show env:SEED --target bch --path m/44h/145h/7h --get publicKey");
    assert_eq!(
        Ran::of(other.env("SEED", phrase())).out.trim(),
        public_at("m/44'/145'/7'/0/0").to_string()
    );
}

#[test]
fn no_error_repeats_a_secret() {
    let desk = Desk::with_counter(Target::OpCatLayer);
    let (wif, extended) = (desk.read("alice.key"), master().to_string());
    let damaged = |secret: &str| secret[..secret.len() - 1].to_owned() + "x";
    for secret in [
        phrase(),
        phrase().replace("about", "abuot"),
        damaged(&wif),
        wif,
        damaged(&extended),
        extended,
    ] {
        let part = if secret.contains(' ') { "abandon" } else { &secret[8..20] };
        desk.write("args.json", json!({"n": secret}).to_string());
        desk.write("broken.key", format!("{secret} zoo"));
        for line in [
            format!("balance --key {secret}"),
            format!("balance --key={secret}"),
            format!("send {secret} 5 --key alice.key"),
            format!("{INCREMENT} --args args.json"),
            format!("{INCREMENT} --args broken.key"),
            "balance --key broken.key".to_owned(),
            "inspect broken.key".to_owned(),
            "state broken.key".to_owned(),
            "submit broken.key".to_owned(),
        ] {
            let Ran { code, out, error } = desk.run(&line);
            assert!(code == 2 && !(out + &error).contains(part), "`{line}`: {error}");
        }
    }
    assert_eq!(format!("{:?}", Keychain::parse(&phrase()).unwrap()), "Keychain { .. }");
}

#[test]
fn a_wallet_spends_its_accounts_other_keys_and_names_their_origins() {
    let desk = Desk::new(Target::Tapscript);
    desk.write("phrase", phrase());
    let [receiving, change, far] = ["0/7", "1/2", "0/40"].map(|end| format!("m/84'/1'/0'/{end}"));
    for path in [&receiving, &change, &far] {
        desk.json(&format!("sim fund chain.json {} 10000", public_at(path)));
    }
    let balances = ["--gap 0", "", "--gap 40"]
        .map(|gap| desk.json(&format!("balance phrase {gap}"))["balance"].clone());
    assert_eq!(balances, [0, 20_000, 30_000]);

    desk.json("send bob.key 15000 --key phrase --export offer.json");
    let psbt =
        bitcoin::Psbt::deserialize(&Proposal::decode(&desk.read("offer.json")).unwrap().to_bytes())
            .unwrap();
    let origins = psbt.inputs.iter().flat_map(|input| input.bip32_derivation.values());
    let mut origins: Vec<String> =
        origins.map(|(master, path)| format!("{master} m/{path}")).collect();
    origins.sort();
    assert_eq!(origins, [format!("73c5da0a {receiving}"), format!("73c5da0a {change}")]);
    desk.json("submit offer.json");
    assert_eq!(desk.chain().balance(key("bob").public()), FUNDS + 15_000);
}
