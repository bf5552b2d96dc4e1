//! A contract with its props, as files store it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::OperateError;
use super::arguments::pasted;
use crate::artifact::{Locking, nft};
use crate::chain::OutPoint;
use crate::{
    Artifact, ArtifactError, CallError, Dynamic, InputError, Instance, Provider, Twin, input,
};

/// An artifact with its props, and the other contracts that it may pay.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Terms {
    artifact: Artifact,
    props: Dynamic,
    locking: Locking,
    payees: Vec<Terms>,
}

#[derive(Serialize, Deserialize)]
struct Written {
    props: Dynamic,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    payees: Vec<Terms>,
    artifact: serde_json::Value,
}

/// A coin of a contract, with the state that a chain may store only the hash of.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Mark {
    pub(super) outpoint: OutPoint,
    pub(super) state: Dynamic,
}

impl Mark {
    pub(super) fn of(coin: &Instance) -> Mark {
        Mark { outpoint: coin.outpoint(), state: coin.state().clone() }
    }
}

impl Terms {
    /// Fills in the props. An address may stand for a key's hash among them.
    ///
    /// # Errors
    /// As [`Artifact::locking`].
    pub fn new(artifact: Artifact, props: &Dynamic) -> Result<Terms, OperateError> {
        let props = pasted(artifact.props_type(), props);
        Ok(Terms { locking: artifact.locking(&props)?, props, artifact, payees: Vec::new() })
    }

    /// The same terms, able to [pay](Instance::paying) another contract.
    #[must_use]
    pub fn paying(mut self, payee: Terms) -> Terms {
        if self.payees.iter().all(|known| known.locking != payee.locking) {
            self.payees.push(Terms { payees: Vec::new(), ..payee });
        }
        self
    }

    /// The compiled contract.
    pub fn artifact(&self) -> &Artifact {
        &self.artifact
    }

    /// Its props.
    pub fn props(&self) -> Dynamic {
        Dynamic::of(self.artifact.props_type(), &self.locking.0.props)
    }

    /// Its script, with the props filled in.
    pub fn locking(&self) -> &Locking {
        &self.locking
    }

    /// The props with each address as it was given, so that its network can be checked.
    pub(super) fn given_props(&self) -> Dynamic {
        self.props.clone()
    }

    /// `state`, with its fields in order and each in its plain form.
    pub(super) fn plain_state(&self, state: &Dynamic) -> Result<Dynamic, OperateError> {
        let ty = self.artifact.state_type();
        Ok(Dynamic::of(ty, &pasted(ty, state).encode(ty)?))
    }

    /// Its locking script, and its purse's.
    pub(super) fn own_scripts(&self) -> Vec<Vec<u8>> {
        let purse = self.locking.0.cargo.has_purse.then(nft::purse_script);
        [self.locking.script().to_vec()].into_iter().chain(purse).collect()
    }

    /// Its own scripts, and its payees'.
    pub(super) fn scripts(&self) -> Vec<Vec<u8>> {
        let payees = self.payees.iter().map(|it| it.locking.script().to_vec());
        self.own_scripts().into_iter().chain(payees).collect()
    }

    pub(super) fn with_payees(&self, coin: Instance) -> Instance {
        self.payees.iter().fold(coin, |coin, payee| coin.paying(payee.locking.clone()))
    }

    pub(super) fn attach(
        &self,
        provider: &dyn Provider,
        mark: &Mark,
    ) -> Result<Instance, CallError> {
        let (props, state) = (self.props(), mark.state.clone());
        Ok(self.with_payees(self.artifact.attach_with_state(
            &provider,
            props,
            mark.outpoint,
            state,
        )?))
    }
}

impl From<Terms> for Written {
    fn from(terms: Terms) -> Written {
        let artifact = input::json(&terms.artifact.to_json(), u64::MAX);
        let artifact = artifact.expect("an artifact's nesting is within the limit");
        Written { props: terms.props(), payees: terms.payees, artifact }
    }
}

impl TryFrom<Written> for Terms {
    type Error = String;

    fn try_from(Written { props, payees, artifact }: Written) -> Result<Terms, String> {
        let artifact = Artifact::from_json(&artifact.to_string());
        let artifact = artifact.map_err(|why| match why {
            // Its line is one of the text above, and not of the file.
            ArtifactError::Input(InputError::Invalid { reason, .. }) => {
                format!("in `artifact`, {reason}")
            }
            other => format!("in `artifact`, {other}"),
        })?;
        Ok(Terms { payees, ..Terms::new(artifact, &props).map_err(|why| why.to_string())? })
    }
}

impl fmt::Debug for Terms {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Terms").field(&self.artifact).field(&self.props).finish()
    }
}
