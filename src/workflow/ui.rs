//! What a job needs of whoever runs it.

use super::error::{Error, Result};

pub trait Ui: Sync {
    /// A remark beside the result.
    fn note(&self, text: &str);

    /// Shows the progress of `total` steps until it is dropped.
    fn progress(&self, label: &str, total: usize) -> Box<dyn Progress>;

    /// Whether there is a person to ask.
    fn can_ask(&self) -> bool;

    fn confirm(&self, question: &str) -> bool;
}

pub trait Progress: Sync {
    fn step(&self);

    /// Names what is being worked on, until the result is called.
    fn begin(&self, name: &str) -> Box<dyn FnOnce() + '_>;

    /// Shows one download among the steps. It is told the bytes so far, and the total if that is known.
    fn download(&self, name: String) -> Box<dyn Fn(u64, Option<u64>) + '_>;
}

/// Whether a state may be changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    Given,
    Ask,
}

impl Consent {
    pub fn check_possible(self, ui: &dyn Ui) -> Result<()> {
        if self == Self::Given || ui.can_ask() { Ok(()) } else { Err(Error::NoConsent) }
    }

    pub fn obtain(self, ui: &dyn Ui, question: &str) -> Result<bool> {
        self.check_possible(ui)?;
        Ok(self == Self::Given || ui.confirm(question))
    }
}
