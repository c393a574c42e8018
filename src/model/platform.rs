//! `OS_ARCH`, in Go's names.

use std::{fmt, str::FromStr};

use super::serde_as_text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Platform {
    os: Box<str>,
    arch: Box<str>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a platform such as linux_amd64 or darwin_arm64")]
pub struct PlatformError(String);

impl Platform {
    pub fn os(&self) -> &str {
        &self.os
    }

    pub fn arch(&self) -> &str {
        &self.arch
    }

    /// Whether Go builds for this system, which tells `linux_amd64` from a directory such as `my_plugins`.
    pub fn is_known(&self) -> bool {
        ["linux", "darwin", "windows", "freebsd", "openbsd", "netbsd", "solaris", "illumos", "dragonfly", "aix"]
            .contains(&self.os())
    }

    /// The platforms that most lock files cover, the likeliest first.
    pub fn usual() -> Vec<Self> {
        let names = ["linux_amd64", "darwin_arm64", "darwin_amd64", "windows_amd64", "linux_arm64"];
        names.iter().filter_map(|name| name.parse().ok()).collect()
    }

    /// The platform of this machine.
    pub fn current() -> Self {
        let os = match std::env::consts::OS {
            "macos" => "darwin",
            other => other,
        };
        let arch = match std::env::consts::ARCH {
            "x86_64" => "amd64",
            "x86" => "386",
            "aarch64" => "arm64",
            other => other,
        };
        Self { os: os.into(), arch: arch.into() }
    }
}

impl FromStr for Platform {
    type Err = PlatformError;

    fn from_str(text: &str) -> Result<Self, PlatformError> {
        let is_word =
            |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
        match text.split_once('_') {
            Some((os, arch)) if is_word(os) && is_word(arch) => Ok(Self { os: os.into(), arch: arch.into() }),
            _ => Err(PlatformError(text.to_owned())),
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}_{}", self.os, self.arch)
    }
}

serde_as_text!(Platform);
