//! What a direct upload asks of a backend, and the pieces that the backends share.

use std::{fs::File, io, io::Read, path::Path, time::SystemTime};

use base64::{Engine, prelude::BASE64_STANDARD};
use md5::Md5;
use reqwest::{
    blocking::{RequestBuilder, Response},
    header::HeaderMap,
};
use sha2::{Digest, Sha256};

use crate::registry::tls;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// With the holder's id, if the backend says.
    #[error("another run holds its lock{}", .0.as_ref().map(|id| format!(", {id}")).unwrap_or_default())]
    Locked(Option<String>),
    #[error("it was written meanwhile")]
    Changed,
    #[error("the backend answered a direct request with HTTP {0}")]
    Refused(u16),
    /// No answer came, so the request may or may not have taken effect.
    #[error("a direct request failed: {0}")]
    Unanswered(String),
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::Unanswered(cause.to_string())
    }
}

pub trait StateObject {
    /// Takes every lock that the engine would. One that already has this id is taken over.
    fn lock(&self, lock: &Lock) -> Result<(), Error>;

    /// Frees those of the locks that have this id.
    fn unlock(&self, lock: &Lock) -> Result<(), Error>;

    fn read(&self) -> Result<StoredState, Error>;

    /// Replaces what was read, on the condition that it is still there, where the backend takes one.
    fn write(&self, file: &Path, read: &StoredState, lock: &Lock) -> Result<(), Error>;
}

/// The object as it was read. It reads as empty if there is none.
pub struct StoredState(Option<Response>);

impl StoredState {
    pub(super) fn new(response: Response) -> Result<Self, Error> {
        match response.status().as_u16() {
            204 | 404 => Ok(Self(None)),
            _ => Ok(Self(Some(accepted(response)?))),
        }
    }

    pub(super) fn exists(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn header(&self, name: &str) -> Option<String> {
        let headers: &HeaderMap = self.0.as_ref()?.headers();
        headers.get(name)?.to_str().ok().map(String::from)
    }

    /// A weak ETag is left out, since `If-Match` never accepts one.
    pub(super) fn etag(&self) -> Option<String> {
        self.header("etag").filter(|etag| !etag.starts_with("W/"))
    }
}

impl Read for StoredState {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // reqwest's own message may hold the URL.
        let cut_off = |_| io::Error::other("the backend's reply was cut off");
        self.0.as_mut().map_or(Ok(0), |response| response.read(buffer).map_err(cut_off))
    }
}

/// A state lock, in the form in which the engines show one and `force-unlock` frees it.
pub struct Lock {
    pub id: String,
    created: SystemTime,
}

impl Lock {
    pub fn new(id: String) -> Self {
        Self { id, created: SystemTime::now() }
    }

    /// Shaped like the engines' own, which some servers insist on.
    pub fn new_id(seed: &Path) -> String {
        let hex = format!("{:x}", Sha256::digest(format!("{seed:?} {:?} {}", SystemTime::now(), std::process::id())));
        [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..32]].join("-")
    }

    pub(super) fn json(&self) -> String {
        let created = humantime::format_rfc3339_seconds(self.created).to_string();
        let version = env!("CARGO_PKG_VERSION");
        let info = serde_json::json!({"ID": self.id, "Operation": "provup state restore", "Info": "", "Who": "provup",
                                      "Version": version, "Created": created, "Path": ""});
        info.to_string()
    }

    /// Succeeds if the lock that was in the way has this one's id.
    pub(super) fn take_over(&self, holder_id: Option<String>) -> Result<(), Error> {
        if holder_id.as_ref() == Some(&self.id) { Ok(()) } else { Err(Error::Locked(holder_id)) }
    }
}

/// The id in a lock's JSON.
pub(super) fn holder_id(info: impl Read) -> Option<String> {
    let info: serde_json::Value = serde_json::from_reader(info.take(1 << 20)).ok()?;
    info["ID"].as_str().map(String::from)
}

/// A request's body and its digests. A file is streamed.
pub(super) struct Payload {
    pub body: reqwest::blocking::Body,
    /// In hexadecimal.
    pub sha256: String,
    /// In base64.
    pub md5: String,
}

impl Payload {
    pub fn text(text: impl Into<String>) -> Self {
        let text = text.into();
        let sha256 = format!("{:x}", Sha256::digest(&text));
        Self { sha256, md5: BASE64_STANDARD.encode(Md5::digest(&text)), body: text.into() }
    }

    pub fn file(path: &Path) -> io::Result<Self> {
        let mut md5 = Md5::new();
        io::copy(&mut File::open(path)?, &mut md5)?;
        let sha256 = crate::os::archive::file_sha256(path)?;
        Ok(Self { sha256, md5: BASE64_STANDARD.encode(md5.finalize()), body: File::open(path)?.into() })
    }
}

pub(super) fn send(request: RequestBuilder) -> Result<Response, Error> {
    request.send().map_err(|error| Error::Unanswered(tls::root_cause(&error.without_url())))
}

pub(super) fn accepted(response: Response) -> Result<Response, Error> {
    match response.status().as_u16() {
        200..=299 => Ok(response),
        412 => Err(Error::Changed),
        status => Err(Error::Refused(status)),
    }
}
