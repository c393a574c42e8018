//! Registry answers on disk. An entry that is damaged, or of another format, counts as missing.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    model::{
        address::Address,
        lookup::{Answer, Listing, Lookup},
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
    /// In seconds since 1970. A copy of the cache may not keep the file's own time.
    stored: Option<u64>,
    value: T,
}

impl Cache {
    pub fn new(dir: Option<PathBuf>) -> Self {
        Self { dir: dir.map(|dir| dir.join(format!("v{FORMAT}"))) }
    }

    pub fn exists(&self) -> bool {
        self.dir.as_ref().is_some_and(|dir| dir.is_dir())
    }

    /// No host's name has an underscore at its start.
    pub fn modules_dir(&self) -> Option<PathBuf> {
        Some(self.dir.as_ref()?.join("_modules"))
    }

    pub fn path(&self, address: &Address, name: &str) -> Option<PathBuf> {
        let host = address.host.as_str().replace(':', "_");
        Some(self.dir.as_ref()?.join(host).join(address.namespace.as_str()).join(address.kind.as_str()).join(name))
    }

    fn entry<T: DeserializeOwned>(&self, address: &Address, name: &str) -> Option<Entry<T>> {
        let entry: Entry<T> = serde_json::from_slice(&fs::read(self.path(address, name)?).ok()?).ok()?;
        (entry.format == FORMAT && entry.address == *address).then_some(entry)
    }

    pub fn read<T: DeserializeOwned>(&self, address: &Address, name: &str) -> Option<T> {
        Some(self.entry(address, name)?.value)
    }

    /// A cache that cannot be written costs only time, so a failure here is not reported.
    pub fn write<T: Serialize>(&self, address: &Address, name: &str, value: &T) {
        let stored = UNIX_EPOCH.elapsed().ok().map(|since| since.as_secs());
        let entry = Entry { format: FORMAT, address: address.clone(), stored, value };
        if let (Some(path), Ok(bytes)) = (self.path(address, name), serde_json::to_vec(&entry)) {
            let _ = atomic::prepare(&path).and_then(|slot| slot.write_with(|file| file.write_all(&bytes)));
        }
    }

    pub fn load(&self, address: &Address, name: &str) -> Lookup {
        let Some(entry) = self.entry::<Option<Listing>>(address, name) else { return Answer::Unknown.into() };
        let modified = || self.path(address, name)?.metadata().ok()?.modified().ok();
        let stored = entry.stored.and_then(|seconds| UNIX_EPOCH.checked_add(Duration::from_secs(seconds)));
        let age = stored.or_else(modified).and_then(|time| SystemTime::now().duration_since(time).ok());
        let answer = entry.value.map_or(Answer::NotFound, Answer::Found);
        Lookup { answer, failure: None, age: Some(age.unwrap_or_default()) }
    }

    pub fn store(&self, address: &Address, name: &str, answer: &Answer) {
        match answer {
            Answer::Found(listing) => self.write(address, name, &Some(listing)),
            Answer::NotFound => self.write(address, name, &None::<Listing>),
            Answer::Unknown => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_age_is_from_the_stored_time_or_else_from_the_file() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::new(Some(dir.path().into()));
        let address = "example.com/acme/demo".parse().unwrap();
        let path = cache.path(&address, "list").unwrap();
        let day = Duration::from_secs(86_400);
        let age_when_file_is_a_day_old = || {
            fs::File::options().write(true).open(&path).unwrap().set_modified(SystemTime::now() - day).unwrap();
            cache.load(&address, "list").age.unwrap()
        };
        assert_eq!(cache.load(&address, "list").age, None);
        cache.store(&address, "list", &Answer::NotFound);
        assert!(age_when_file_is_a_day_old() < day);
        fs::write(&path, r#"{"format":1,"address":"example.com/acme/demo","value":null}"#).unwrap();
        assert!(age_when_file_is_a_day_old() >= day);
    }
}
