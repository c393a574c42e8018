//! Registry answers on disk. An entry that is damaged, or of another format, counts as missing.

use std::{io::Write, path::PathBuf};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    model::{
        address::Address,
        lookup::{Answer, Listing},
    },
    os::atomic,
};

/// Also the directory's name, so that releases with different formats can share one cache.
const FORMAT: u32 = 1;

pub struct Cache {
    /// `None` where there is no home directory and none was named.
    dir: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    format: u32,
    address: Address,
    value: T,
}

impl Cache {
    pub fn new(dir: Option<PathBuf>) -> Self {
        Self { dir: dir.map(|dir| dir.join(format!("v{FORMAT}"))) }
    }

    pub fn exists(&self) -> bool {
        self.dir.as_ref().is_some_and(|dir| dir.is_dir())
    }

    pub fn path(&self, address: &Address, name: &str) -> Option<PathBuf> {
        let host = address.host.as_str().replace(':', "_");
        Some(self.dir.as_ref()?.join(host).join(address.namespace.as_str()).join(address.kind.as_str()).join(name))
    }

    pub fn read<T: DeserializeOwned>(&self, address: &Address, name: &str) -> Option<T> {
        let entry: Entry<T> = serde_json::from_slice(&std::fs::read(self.path(address, name)?).ok()?).ok()?;
        (entry.format == FORMAT && entry.address == *address).then_some(entry.value)
    }

    /// A cache that cannot be written costs only time, so a failure here is not reported.
    pub fn write<T: Serialize>(&self, address: &Address, name: &str, value: &T) {
        let entry = Entry { format: FORMAT, address: address.clone(), value };
        if let (Some(path), Ok(bytes)) = (self.path(address, name), serde_json::to_vec(&entry)) {
            let _ = atomic::prepare(&path).and_then(|slot| slot.write_with(|file| file.write_all(&bytes)));
        }
    }

    pub fn load(&self, address: &Address) -> Answer {
        match self.read::<Option<Listing>>(address, "versions.json") {
            Some(Some(listing)) => Answer::Found(listing),
            Some(None) => Answer::NotFound,
            None => Answer::Unknown,
        }
    }

    pub fn store(&self, address: &Address, answer: &Answer) {
        match answer {
            Answer::Found(listing) => self.write(address, "versions.json", &Some(listing)),
            Answer::NotFound => self.write(address, "versions.json", &None::<Listing>),
            Answer::Unknown => {}
        }
    }
}
