//! What an operation came to, and the record that it leaves until its maker has heard of it.

use std::fs;
use std::path::PathBuf;

use super::{InstanceFile, OperateError, Statement};
use crate::replace::Lock;
use crate::{Instance, Receipt};

/// An operation whose transaction the chain has taken, or in a dry run would take.
///
/// Report it, and then [`acknowledge`](Outcome::acknowledge) it. Until then the same request counts
/// as a repeat, and other operations on its file wait.
#[derive(Debug)]
#[must_use = "the same request counts as a repeat until this is acknowledged"]
#[non_exhaustive]
pub struct Outcome {
    /// Its transactions. The last is the one that was asked for, and any other prepares for it.
    pub statements: Vec<Statement>,
    /// Whether an earlier, interrupted request had made the transaction.
    pub is_repeat: bool,
    /// What the first call did, if it was a call.
    pub receipt: Option<Receipt>,
    /// The contract's coin afterwards, if there is one.
    pub coin: Option<Instance>,
    pub(super) closing: Option<(Closing, Lock)>,
}

#[derive(Debug)]
pub(super) enum Closing {
    Save(Box<InstanceFile>),
    Remove(PathBuf),
}

impl Outcome {
    pub(super) fn of(statements: Vec<Statement>, is_repeat: bool) -> Outcome {
        Outcome { statements, is_repeat, receipt: None, coin: None, closing: None }
    }

    pub(super) fn calling(self, receipt: Receipt) -> Outcome {
        Outcome { coin: receipt.next.clone(), receipt: Some(receipt), ..self }
    }

    /// Forgets the request, so that the same one is new the next time.
    ///
    /// # Errors
    /// If its file cannot be written. The transaction stands all the same.
    pub fn acknowledge(self) -> Result<(), OperateError> {
        match &self.closing {
            Some((Closing::Save(file), _)) => file.save_hastily(),
            Some((Closing::Remove(path), _)) => {
                fs::remove_file(path).map_err(|why| OperateError::in_file(path, why))
            }
            None => Ok(()),
        }
    }
}
