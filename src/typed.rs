//! Events as the Rust records that a contract declares. The runtime itself knows only artifacts.

use crate::dsl::Record;
use crate::runtime::{Event, Receipt};
use crate::{Abi, Twin};

impl<C: Abi> Receipt<C> {
    /// The events of the record type `E`.
    pub fn events_of<E: Record>(&self) -> Vec<E> {
        self.events.iter().filter_map(Event::to).collect()
    }
}

impl Event {
    /// Its Rust twin, if it is an `E`.
    pub fn to<E: Record>(&self) -> Option<E> {
        if E::describes(&self.ty) { E::decode(&self.ty, &self.value).ok() } else { None }
    }
}
