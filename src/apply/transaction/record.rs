//! One entry of the journal: what it takes to undo a change. This is a stored format.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Component, Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

#[derive(Clone, Default)]
pub struct Record {
    pub files: Vec<ChangedFile>,
    /// Lock files that an `init` is running on, each with its bytes from before. What it makes of them is not known.
    pub locks: Vec<(PathBuf, Option<Vec<u8>>)>,
    pub data_dirs: Vec<DataDir>,
}

#[derive(Clone)]
pub struct ChangedFile {
    pub path: PathBuf,
    /// `None` if there was no file.
    pub before: Option<Vec<u8>>,
    pub after: Vec<u8>,
}

/// What a root had installed before `init` ran on changed code.
#[derive(Clone)]
pub struct DataDir {
    pub path: PathBuf,
    /// The directory of each provider version, from `path`.
    pub providers: Vec<PathBuf>,
    pub modules: Modules,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Modules {
    Absent,
    /// No call has changed, so `init` installs nothing that the old code would not take.
    Unaffected,
    Copied,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    files: Vec<StoredFile>,
    new_locks: Vec<StoredPath>,
    data_dirs: Vec<StoredDataDir>,
}

#[derive(Serialize, Deserialize)]
struct StoredFile {
    path: StoredPath,
    /// Base64, like `after`.
    before: Option<String>,
    after: String,
    /// Files with the same number are undone together. The lock files and data directories go with number 0.
    #[serde(default)]
    group: usize,
}

#[derive(Serialize, Deserialize)]
struct StoredDataDir {
    path: StoredPath,
    providers: Vec<PathBuf>,
    modules: Modules,
}

/// From the directory that the journal is in, so that a tree can be moved or mounted elsewhere.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredPath {
    Text(String),
    NotUnicode(OsString),
}

impl StoredPath {
    fn new(path: &Path, top: &Path) -> Option<Self> {
        let inside = path.strip_prefix(top).ok()?.as_os_str().to_owned();
        Some(inside.into_string().map_or_else(Self::NotUnicode, Self::Text))
    }

    /// A journal may come with a checkout, so it is not trusted with anything but the files of the tree.
    fn resolve(self, top: &Path) -> Result<PathBuf, String> {
        let inside = match self {
            Self::Text(text) => PathBuf::from(text),
            Self::NotUnicode(raw) => PathBuf::from(raw),
        };
        let is_plain = |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
        if inside.file_name().is_some() && inside.components().all(is_plain) {
            Ok(top.join(inside))
        } else {
            Err(format!("it names {}, which is no file of this tree", inside.display()))
        }
    }
}

impl Record {
    /// The part of `records` that lies under `top`, if there is any.
    ///
    /// Of the lock files, only those that `init` creates are stored. To one that exists it only adds, and after a kill
    /// nothing tells that from a person's edit.
    pub fn to_bytes(records: &[Self], top: &Path) -> Option<Vec<u8>> {
        let files = records.iter().enumerate().flat_map(|(group, it)| it.files.iter().map(move |file| (group, file)));
        let file = |(group, file): (usize, &ChangedFile)| {
            Some(StoredFile {
                path: StoredPath::new(&file.path, top)?,
                before: file.before.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes)),
                after: BASE64_STANDARD.encode(&file.after),
                group,
            })
        };
        let data_dir = |dir: &DataDir| {
            let path = StoredPath::new(&dir.path, top)?;
            Some(StoredDataDir { path, providers: dir.providers.clone(), modules: dir.modules })
        };
        let new_locks = records.iter().flat_map(|it| &it.locks).filter(|(_, before)| before.is_none());
        let stored = Stored {
            format: FORMAT,
            files: files.filter_map(file).collect(),
            new_locks: new_locks.filter_map(|(path, _)| StoredPath::new(path, top)).collect(),
            data_dirs: records.iter().flat_map(|it| &it.data_dirs).filter_map(data_dir).collect(),
        };
        if stored.files.is_empty() && stored.new_locks.is_empty() && stored.data_dirs.is_empty() {
            return None;
        }
        serde_json::to_vec(&stored).ok()
    }

    pub fn parse(bytes: &[u8], top: &Path) -> Result<Vec<Self>, String> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let Head { format } = serde_json::from_slice(bytes).map_err(|_| DAMAGED)?;
        if format != FORMAT {
            return Err(format!("it has format {format}, which takes a newer provup"));
        }
        let stored: Stored = serde_json::from_slice(bytes).map_err(|_| DAMAGED)?;
        let decode = |text: String| BASE64_STANDARD.decode(text).map_err(|_| DAMAGED);
        let mut groups = BTreeMap::<usize, Self>::new();
        for StoredFile { path, before, after, group } in stored.files {
            let before = before.map(decode).transpose()?;
            let file = ChangedFile { path: path.resolve(top)?, before, after: decode(after)? };
            groups.entry(group).or_default().files.push(file);
        }
        let record = groups.entry(0).or_default();
        for path in stored.new_locks {
            let path = path.resolve(top)?;
            if !path.ends_with(crate::syntax::lock_file::NAME) {
                return Err(DAMAGED.to_owned());
            }
            record.locks.push((path, None));
        }
        for StoredDataDir { path, providers, modules } in stored.data_dirs {
            record.data_dirs.push(DataDir { path: path.resolve(top)?, providers, modules });
        }
        Ok(groups.into_values().collect())
    }
}

/// The parser's own message could quote a file's text.
const DAMAGED: &str = "it is damaged";
