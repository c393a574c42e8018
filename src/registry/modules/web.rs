//! A module at a URL: an archive to unpack, or a page that says where the module is.

use std::{
    fs::File,
    io,
    io::{Read, Seek},
};

use html5gum::{Token, Tokenizer};
use sha2::Digest;
use url::Url;

use super::{
    archive,
    contents::Keep,
    store::{CachedPackage, Key, Store},
};
use crate::{
    model::{
        module_fetch::{Limit, Missing, ModuleError, Server},
        source_url::SourceUrl,
    },
    registry::{
        download::{Download, DownloadError},
        http::{Http, Login},
        netrc,
    },
};

/// The arguments that are meant for the engine, and not for the server.
const OWN_ARGUMENTS: [&str; 2] = ["archive", "checksum"];

/// An archive with a `checksum` is cached for good. Any other may have changed.
pub fn package(store: &Store, http: Option<&Http>, url: &SourceUrl, keep: Keep) -> Result<CachedPackage, ModuleError> {
    let checksum = url.argument("checksum");
    let target = url.reveal_without(&OWN_ARGUMENTS);
    let unpack = |mut file: File| {
        if let Some(checksum) = &checksum {
            verify(&mut file, checksum)?;
        }
        store.add(&archive::read(file, keep)?, None)
    };
    let key = Key::Web(url.reveal_without(&[])).keeping(keep);
    if url.scheme() == "file" {
        return store.resolve(key, false, Some(|| unpack(open(&target)?)));
    }
    let fetch = http.map(|http| || unpack(download(http, &target, netrc::login(&target))?));
    store.resolve(key, checksum.is_some(), fetch)
}

/// Anything but a plain file could keep a reader waiting for ever.
fn open(url: &Url) -> Result<File, ModuleError> {
    let path = url.to_file_path().ok().filter(|path| path.is_file()).ok_or(ModuleError::NotFound(Missing::File))?;
    Limit::Download.check(path.metadata()?.len())?;
    Ok(File::open(path)?)
}

/// Into a file with no name, which is ready to be read.
pub fn download(http: &Http, url: &Url, login: Option<Login>) -> Result<File, ModuleError> {
    let mut file = tempfile::tempfile()?;
    let download = Download { url, login, max_bytes: Limit::Download.maximum(), progress: &|_, _| {} };
    download.write_to(&mut file, http).map_err(|error| match error {
        DownloadError::Gone => ModuleError::NotFound(Missing::File),
        DownloadError::TooLarge => ModuleError::PastLimit(Limit::Download),
        DownloadError::Failed(failure) => Server::Web(netrc::machine(url).to_owned()).failed(failure),
        DownloadError::Disk(error) => error.into(),
    })?;
    file.rewind()?;
    Ok(file)
}

/// `checksum` is `[KIND:]HEX`. The length of the digits tells the kind.
fn verify(file: &mut File, checksum: &str) -> Result<(), ModuleError> {
    if checksum.starts_with("file:") {
        return Err(ModuleError::Unsupported("checksum=file:".to_owned()));
    }
    let expected = checksum.rsplit(':').next().unwrap_or_default();
    let actual = match expected.len() {
        32 => digest::<md5::Md5>(&*file)?,
        40 => digest::<sha1::Sha1>(&*file)?,
        128 => digest::<sha2::Sha512>(&*file)?,
        _ => digest::<sha2::Sha256>(&*file)?,
    };
    file.rewind()?;
    match actual.eq_ignore_ascii_case(expected) {
        true => Ok(()),
        false => Err(ModuleError::BadArchive("does not have the checksum that the source gives")),
    }
}

fn digest<D: Digest + io::Write>(mut input: impl Read) -> io::Result<String> {
    let mut hasher = D::new();
    io::copy(&mut input, &mut hasher)?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// Asks a page where the module is. Returns the page's URL and its answer.
pub fn ask_page(http: &Http, page: &SourceUrl) -> Result<(Url, String), ModuleError> {
    let mut url = page.reveal_without(&OWN_ARGUMENTS);
    url.query_pairs_mut().append_pair("terraform-get", "1");
    let reply = http.fetch(&url, netrc::login(&url).as_ref());
    let reply = reply.map_err(|failure| Server::Web(page.host().to_owned()).failed(failure))?;
    let reply = reply.ok_or(ModuleError::NotFound(Missing::File))?;
    let location = reply.module_location.or_else(|| meta_location(&reply.body));
    Ok((url, location.ok_or(ModuleError::NotFound(Missing::Location))?))
}

/// The content of `<meta name="terraform-get">`, which counts only before the page's body.
fn meta_location(html: &[u8]) -> Option<String> {
    let tags = Tokenizer::new(html).flatten().filter_map(|token| match token {
        Token::StartTag(tag) => Some(tag),
        _ => None,
    });
    tags.take_while(|tag| tag.name != b"body").filter(|tag| tag.name == b"meta").find_map(|tag| {
        let attribute = |name: &[u8]| tag.attributes.get(name).map(|value| String::from_utf8_lossy(value).into_owned());
        attribute(b"content").filter(|_| attribute(b"name").as_deref() == Some("terraform-get"))
    })
}
