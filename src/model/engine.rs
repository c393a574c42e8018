//! The two programs that run the code, and what differs between them.

use std::fmt;

use super::address::Host;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Terraform,
    #[value(alias = "opentofu")]
    #[serde(alias = "opentofu")]
    Tofu,
}

impl Engine {
    pub fn program(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::Tofu => "tofu",
        }
    }

    /// The registry that a source with no host refers to.
    pub fn host(self) -> Host {
        match self {
            Self::Terraform => Host::Terraform,
            Self::Tofu => Host::Tofu,
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.program())
    }
}
