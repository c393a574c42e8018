//! The two programs that run the code, and what differs between them.

use std::fmt;

use super::host::Host;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Terraform,
    #[value(alias = "opentofu")]
    #[serde(alias = "opentofu")]
    Tofu,
}

impl Engine {
    pub const ALL: [Self; 2] = [Self::Terraform, Self::Tofu];

    pub fn other(self) -> Self {
        match self {
            Self::Terraform => Self::Tofu,
            Self::Tofu => Self::Terraform,
        }
    }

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

/// One value for each engine.
#[derive(Clone, Debug, Default)]
pub struct PerEngine<T> {
    terraform: T,
    tofu: T,
}

impl<T> PerEngine<T> {
    pub fn new(mut make: impl FnMut(Engine) -> T) -> Self {
        Self { terraform: make(Engine::Terraform), tofu: make(Engine::Tofu) }
    }

    pub fn try_new<E>(mut make: impl FnMut(Engine) -> Result<T, E>) -> Result<Self, E> {
        Ok(Self { terraform: make(Engine::Terraform)?, tofu: make(Engine::Tofu)? })
    }
}

impl<T> std::ops::Index<Engine> for PerEngine<T> {
    type Output = T;

    fn index(&self, engine: Engine) -> &T {
        match engine {
            Engine::Terraform => &self.terraform,
            Engine::Tofu => &self.tofu,
        }
    }
}

impl<T> std::ops::IndexMut<Engine> for PerEngine<T> {
    fn index_mut(&mut self, engine: Engine) -> &mut T {
        match engine {
            Engine::Terraform => &mut self.terraform,
            Engine::Tofu => &mut self.tofu,
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.program())
    }
}
