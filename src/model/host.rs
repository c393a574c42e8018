//! The host name of a registry.

use std::{cmp::Ordering, fmt, str::FromStr, sync::Arc};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a host name")]
pub struct HostError(String);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Host {
    Terraform,
    Tofu,
    Other(OtherHost),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OtherHost(Arc<str>);

impl Host {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Terraform => "registry.terraform.io",
            Self::Tofu => "registry.opentofu.org",
            Self::Other(host) => &host.0,
        }
    }

    pub fn is_public(&self) -> bool {
        !matches!(self, Self::Other(_))
    }
}

impl Ord for Host {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for Host {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for Host {
    type Err = HostError;

    fn from_str(text: &str) -> Result<Self, HostError> {
        let invalid = || HostError(text.to_owned());
        let lower = text.to_lowercase();
        let (name, port) = lower.split_once(':').unwrap_or((&lower, "443"));
        let port: u16 = port.parse().map_err(|_| invalid())?;
        let is_label = |label: &str| {
            !label.is_empty()
                && !label.starts_with('-')
                && !label.ends_with('-')
                && label.chars().all(|c| c.is_alphanumeric() || c == '-')
        };
        if !name.split('.').all(is_label) {
            return Err(invalid());
        }
        Ok(match (name, port) {
            ("registry.terraform.io", 443) => Self::Terraform,
            ("registry.opentofu.org", 443) => Self::Tofu,
            (_, 443) => Self::Other(OtherHost(name.into())),
            _ => Self::Other(OtherHost(format!("{name}:{port}").into())),
        })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
