//! What is at stake on a chain.

/// The kind of network that a provider speaks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Network {
    /// A chain in this process's memory.
    Simulated,
    /// A private node whose blocks are made on demand.
    Regtest,
    /// A public test network.
    Test,
    /// A network whose coins have value.
    Main,
}

impl Network {
    /// Whether strangers can spend here, so that a key from a test seed protects nothing.
    pub fn is_public(self) -> bool {
        matches!(self, Network::Test | Network::Main)
    }
}
