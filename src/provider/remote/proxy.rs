//! Which proxy, if any, an endpoint is reached through.

use std::net::IpAddr;

use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use super::endpoint::Route;
use crate::provider::ProviderError;

impl Route {
    /// The proxy for `uri`, with `variable` reading the environment. One that cannot be used is an
    /// error, since going round it would show the user's address.
    pub(super) fn proxy(
        &self,
        uri: &Uri,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Proxy>, ProviderError> {
        let first_set = |names: &[&'static str]| {
            names.iter().find_map(|name| {
                Some((*name, variable(name).filter(|value| !value.trim().is_empty())?))
            })
        };
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
        let exceptions = first_set(&["no_proxy", "NO_PROXY"]).unwrap_or_default().1;
        let named = match self {
            Route::Direct => None,
            Route::Through(url) => Some(("`Endpoint::proxy`", url.clone())),
            Route::Environment if is_local(&host) || is_listed(&host, &exceptions) => None,
            Route::Environment if uri.scheme_str() == Some("https") => {
                first_set(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"])
            }
            Route::Environment => {
                first_set(&["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"])
            }
        };
        let Some((source, url)) = named else { return Ok(None) };
        // The address may hold a password, so the error does not repeat it.
        let fault = match Proxy::new(url.trim()) {
            Ok(proxy) if matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) => {
                return Ok(Some(proxy));
            }
            Ok(_) => "names a SOCKS proxy, and only HTTP and HTTPS proxies are supported",
            Err(_) => "is not the address of a proxy",
        };
        Err(ProviderError::Endpoint(format!(
            "{source} {fault}; name another with `Endpoint::proxy`, or choose `Endpoint::no_proxy`"
        )))
    }
}

fn is_local(host: &str) -> bool {
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

/// Whether a `NO_PROXY` list has this host, a domain above it, or a prefix that ends in `*` or `.`.
fn is_listed(host: &str, list: &str) -> bool {
    list.to_lowercase().split([',', ' ']).filter(|entry| !entry.is_empty()).any(|entry| {
        let domain = entry.trim_start_matches(['*', '.']).trim_matches(['[', ']']);
        let is_prefix =
            entry.ends_with(['*', '.']) && host.starts_with(entry.trim_end_matches('*'));
        is_prefix || host == domain || host.ends_with(&format!(".{domain}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The port of the proxy that is chosen. Nothing is connected to.
    fn chosen(
        route: &Route,
        url: &str,
        environment: &[(&str, &str)],
    ) -> Result<Option<u16>, String> {
        let variable = |name: &str| {
            environment.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
        };
        let proxy =
            route.proxy(&url.parse().unwrap(), variable).map_err(|error| error.to_string())?;
        Ok(proxy.map(|proxy| proxy.port()))
    }

    #[test]
    fn each_scheme_has_its_own_variable() {
        let (secure, plain, all) = (
            ("HTTPS_PROXY", "p.invalid:1"),
            ("http_proxy", "p.invalid:2"),
            ("ALL_PROXY", "p.invalid:3"),
        );
        let of = |url, environment: &[_]| chosen(&Route::Environment, url, environment).unwrap();
        assert_eq!(of("http://node.invalid", &[secure]), None);
        assert_eq!(of("https://node.invalid", &[plain]), None);
        assert_eq!(of("https://node.invalid", &[all, plain, secure]), Some(1));
        assert_eq!(of("http://node.invalid", &[all, plain, secure]), Some(2));
        assert_eq!(of("http://node.invalid", &[all, ("http_proxy", "")]), Some(3));
        assert_eq!(of("http://[::1]:80", &[all]), None);
        for (list, port) in [
            ("*", None),
            ("a, .invalid", None),
            ("INVALID", None),
            ("node.*", None),
            ("de.invalid", Some(3)),
        ] {
            assert_eq!(of("http://node.invalid", &[all, ("NO_PROXY", list)]), port, "{list}");
        }
    }

    #[test]
    fn a_proxy_that_cannot_be_used_is_refused_and_not_bypassed() {
        for url in ["socks5h://me:hunter2@p.invalid:9050", "ftp://me:hunter2@p.invalid", "a b"] {
            let of = |route| chosen(&route, "https://node.invalid", &[("ALL_PROXY", url)]);
            let error = of(Route::Environment).unwrap_err();
            assert!(error.contains("ALL_PROXY") && !error.contains("hunter2"), "{error}");
            assert!(of(Route::Through(url.into())).is_err());
            assert_eq!(of(Route::Direct), Ok(None));
            assert_eq!(of(Route::Through("p.invalid:4".into())), Ok(Some(4)));
        }
    }
}
