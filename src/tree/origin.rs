//! Whose a module or file is.

/// How a module or file came into the tree. That alone decides whether provup may write it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Under PATH, or called from there within the git repository around it.
    Own,
    Excluded,
    /// Outside both PATH and the git repository around it.
    Outside,
    /// `init` fetched it, or it is called from such a module.
    Downloaded,
    /// provup fetched it into its cache, or it is called from such a module.
    Fetched,
}

impl Origin {
    pub fn is_writable(self) -> bool {
        self == Self::Own
    }

    /// Whether it came from a remote source, so that its files are nothing that the user could open.
    pub fn is_remote(self) -> bool {
        matches!(self, Self::Downloaded | Self::Fetched)
    }
}
