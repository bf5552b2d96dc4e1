//! `RpcProvider` against scripted answers. The module `regtest` has it meet a real node.

use covenantry::chain::{FeeRate, Network};
use covenantry::provider::RpcProvider;
use covenantry::{Provider, ProviderError, Target};
use serde_json::{Value, json};

use crate::server::Server;

/// A node that lets in `user:secret` and has these script flags. With none it is Bitcoin Cash Node.
fn node(chain: &'static str, flags: Value) -> Server {
    Server::start(false, move |request| {
        if request.authorization != "Basic dXNlcjpzZWNyZXQ=" {
            return Some((401, String::new()));
        }
        let call: Value = serde_json::from_str(&request.body).unwrap();
        let result = match call["method"].as_str().unwrap() {
            "getblockchaininfo" => {
                let hash = "00".repeat(32);
                json!({"chain": chain, "blocks": 7, "mediantime": 9, "bestblockhash": hash})
                    .to_string()
            }
            "getdeploymentinfo" => flags.to_string(),
            "getnetworkinfo" if flags.is_null() => {
                r#"{"subversion": "/Bitcoin Cash Node:28.0.2(EB32.0)/"}"#.to_owned()
            }
            "getmempoolinfo" => r#"{"mempoolminfee": 0.00001000}"#.to_owned(),
            "estimatesmartfee" => r#"{"feerate": 0.00002345}"#.to_owned(),
            _ => {
                return Some((200, r#"{"error": {"code": -28, "message": "Loading"}}"#.to_owned()));
            }
        };
        Some((200, format!(r#"{{"result": {result}}}"#)))
    })
}

#[test]
fn it_deploys_only_where_op_cat_is_active() {
    let cases = [
        ("signet", json!({"script_flags": ["TAPROOT", "OP_CAT"]}), Network::Test, true),
        ("regtest", json!({"script_flags": ["DISCOURAGE_OP_CAT"]}), Network::Regtest, false),
        ("main", json!({"deployments": {}}), Network::Main, false),
    ];
    for (chain, flags, network, safe) in cases {
        let node = node(chain, flags);
        let provider = RpcProvider::connect(node.endpoint().password("user", "secret")).unwrap();
        let refused = matches!(provider.check_deployment(), Err(ProviderError::UnsafeToDeploy(_)));
        assert_eq!((provider.network(), !refused), (network, safe));
    }
}

#[test]
fn it_deploys_on_bitcoin_cashs_main_network_only_with_consent() {
    for (chain, consents, deploys) in
        [("chip", false, true), ("main", false, false), ("main", true, true)]
    {
        let node = node(chain, Value::Null);
        let endpoint = node.endpoint().password("user", "secret");
        let endpoint = if consents { endpoint.allow_unaudited_deployments() } else { endpoint };
        let provider = RpcProvider::connect(endpoint).unwrap();
        assert_eq!(
            (provider.target(), provider.check_deployment().is_ok()),
            (Target::BitcoinCash, deploys)
        );
    }
}

#[test]
fn it_logs_in_by_cookie_and_passes_on_the_nodes_words() {
    let (node, folder) = (node("regtest", json!({})), tempfile::tempdir().unwrap());
    let cookie = folder.path().join(".cookie");
    let connect = || RpcProvider::connect(node.endpoint().cookie(&cookie));
    assert!(matches!(connect(), Err(ProviderError::Endpoint(why)) if why.contains(".cookie")));
    std::fs::write(&cookie, "user:secret\n").unwrap();
    let provider = connect().unwrap();
    assert_eq!(provider.fee_rate(), Ok(FeeRate::per_kvb(2345)));
    let loading = ProviderError::Connection("scantxoutset: Loading (code -28)".to_owned());
    let impatient = RpcProvider::connect(node.endpoint().cookie(&cookie).retries(0)).unwrap();
    assert_eq!(impatient.coins(&[0x51]), Err(loading));
    std::fs::write(&cookie, "user:stale").unwrap();
    assert_eq!(provider.tip(), Err(ProviderError::Unauthorized));
}
