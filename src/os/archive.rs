//! Reads, checks, hashes and writes provider packages. Everything is streamed.
//! A package that fails a check gives an error of kind `InvalidData`.

use std::{
    collections::BTreeMap,
    fs,
    fs::File,
    io,
    io::{BufReader, BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};
use zip::{ZipArchive, ZipWriter, result::ZipError, write::SimpleFileOptions};

use super::file_system::{Disk, FileSystem};
use crate::model::{
    hash::Hash,
    package::{Form, Hashes, PREFIX, PackageId, is_executable_name},
};

/// The largest size of a package, packed or unpacked. The largest public ones are under half of it.
pub const MAX_BYTES: u64 = 2 << 30;
const MAX_ENTRIES: usize = 10_000;
const BUFFER: usize = 256 << 10;

fn invalid(why: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.into())
}

fn damaged(error: ZipError) -> io::Error {
    invalid(format!("it is not a sound zip: {error}"))
}

fn sha256(input: impl Read) -> io::Result<String> {
    let mut hasher = Sha256::new();
    io::copy(&mut BufReader::with_capacity(BUFFER, input), &mut hasher)?;
    Ok(format!("{:x}", hasher.finalize()))
}

/// The SHA-256 of a file, in hexadecimal.
pub fn file_sha256(path: &Path) -> io::Result<String> {
    sha256(File::open(path)?)
}

pub fn zh(path: &Path) -> io::Result<Hash> {
    Ok(Hash::zh(&file_sha256(path)?))
}

fn h1<'a>(files: impl Iterator<Item = (&'a String, &'a String)>) -> Hash {
    let summary: String = files.map(|(name, sum)| format!("{sum}  {name}\n")).collect();
    Hash::h1(&Sha256::digest(summary))
}

/// One file of a package. A name that ends in `/` is a zip's entry for a directory.
struct Member<'a> {
    name: &'a str,
    is_executable: bool,
    bytes: &'a mut dyn Read,
}

fn each_member(
    path: &Path,
    form: Form,
    id: &PackageId,
    visit: &mut dyn FnMut(Member) -> io::Result<()>,
) -> io::Result<()> {
    let mut has_executable = false;
    let mut checked = |member: Member| {
        let is_provider = is_executable_name(member.name, &id.address.kind);
        has_executable |= is_provider;
        visit(Member { is_executable: member.is_executable || is_provider, ..member })
    };
    match form {
        Form::Zip => each_zip_entry(path, &mut checked)?,
        Form::Binary => {
            checked(Member { name: &id.executable_name(path), is_executable: true, bytes: &mut File::open(path)? })?
        }
        Form::Directory => {
            for (name, file) in files_under(path)? {
                checked(Member { name: &name, is_executable: is_executable(&file), bytes: &mut File::open(&file)? })?;
            }
        }
    }
    match has_executable {
        true => Ok(()),
        false => Err(invalid(format!("it has no {PREFIX}{} at its top", id.address.kind))),
    }
}

fn each_zip_entry(path: &Path, visit: &mut dyn FnMut(Member) -> io::Result<()>) -> io::Result<()> {
    let mut zip = ZipArchive::new(BufReader::with_capacity(BUFFER, File::open(path)?)).map_err(damaged)?;
    if zip.len() > MAX_ENTRIES {
        return Err(invalid("it has more than the limit of 10,000 entries"));
    }
    // Every entry is checked before any is inflated.
    let mut total: u64 = 0;
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?;
        if !is_plain_path(&name) {
            return Err(invalid(format!("its entry {name:?} climbs out of the package or is not a plain path")));
        }
        if entry.is_symlink() {
            return Err(invalid(format!("its entry {name:?} is a link")));
        }
        total = total.saturating_add(entry.size());
    }
    if total > MAX_BYTES {
        return Err(invalid("it inflates past the limit of 2 GiB"));
    }
    for index in 0..zip.len() {
        let entry = zip.by_index(index).map_err(damaged)?;
        let name = entry.name().map_err(damaged)?.into_owned();
        let left = entry.size();
        let is_executable = entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
        visit(Member {
            name: name.trim_start_matches("./"),
            is_executable,
            bytes: &mut SizeLimited { inner: entry, left },
        })?;
    }
    Ok(())
}

fn is_plain_path(name: &str) -> bool {
    let mut parts = name.trim_start_matches("./").trim_end_matches('/').split('/');
    let has_odd_part = name != "./" && parts.any(|part| ["", ".", ".."].contains(&part));
    !has_odd_part && !name.contains(['\\', ':', '\n', '\0'])
}

/// Fails if an entry is longer than it declared. Any other error is also reported as a damaged zip.
struct SizeLimited<R> {
    inner: R,
    left: u64,
}

impl<R: Read> Read for SizeLimited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer).map_err(|error| invalid(format!("it is not a sound zip: {error}")))?;
        self.left = self
            .left
            .checked_sub(read as u64)
            .ok_or_else(|| invalid("an entry inflates past the size that it declares"))?;
        Ok(read)
    }
}

fn files_under(top: &Path) -> io::Result<BTreeMap<String, PathBuf>> {
    let mut files = BTreeMap::new();
    let mut dirs = vec![(String::new(), top.to_path_buf())];
    while let Some((prefix, dir)) = dirs.pop() {
        for entry in dir.read_dir()? {
            let entry = entry?;
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            if entry.file_type()?.is_dir() {
                dirs.push((name + "/", entry.path()));
            } else if entry.path().is_file() {
                files.insert(name, entry.path());
            } else {
                return Err(invalid(format!("{name} in it is not a file")));
            }
        }
    }
    Ok(files)
}

fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    return path.metadata().is_ok_and(|meta| std::os::unix::fs::PermissionsExt::mode(&meta.permissions()) & 0o111 != 0);
    #[cfg(not(unix))]
    path.is_file()
}

/// Whether the executable of an unpacked package has its execute bit, where that matters.
pub fn can_run(dir: &Path, id: &PackageId) -> bool {
    let files = Disk.children(dir);
    id.platform.os() == "windows"
        || files.iter().any(|(name, path)| is_executable_name(name, &id.address.kind) && is_executable(path))
}

/// Text that changes whenever a package's files do.
pub fn stamp(path: &Path, form: Form) -> io::Result<String> {
    let files = if form == Form::Directory {
        files_under(path)?
    } else {
        BTreeMap::from([(String::new(), path.to_path_buf())])
    };
    let describe = |(name, file): (&String, &PathBuf)| {
        let meta = file.metadata()?;
        // Unlike the modification time, the change time cannot be set back.
        #[cfg(unix)]
        let changed = (std::os::unix::fs::MetadataExt::ctime(&meta), std::os::unix::fs::MetadataExt::ctime_nsec(&meta));
        #[cfg(not(unix))]
        let changed = meta.created().ok();
        Ok(format!("{name} {} {:?} {changed:?}\n", meta.len(), meta.modified().ok()))
    };
    files.iter().map(describe).collect()
}

/// Checks a package and hashes it.
pub fn inspect(path: &Path, form: Form, id: &PackageId) -> io::Result<Hashes> {
    let zh = if form == Form::Zip { Some(zh(path)?) } else { None };
    Ok(Hashes { zh, ..inspect_contents(path, form, id)? })
}

/// Like `inspect`, without reading a zip a second time for its `zh:`.
pub fn inspect_contents(path: &Path, form: Form, id: &PackageId) -> io::Result<Hashes> {
    let mut sums = BTreeMap::new();
    each_member(path, form, id, &mut |member| match sums.insert(member.name.to_owned(), sha256(member.bytes)?) {
        None => Ok(()),
        Some(_) => Err(invalid(format!("it has two entries called {:?}", member.name))),
    })?;
    Ok(Hashes {
        h1: h1(sums.iter().filter(|(name, _)| !name.is_empty() && !name.ends_with('/'))),
        zip_h1: (form == Form::Zip).then(|| h1(sums.iter())),
        zh: None,
    })
}

/// Writes a package as a zip. A zip is copied as it is; from the same files, the bytes are always the same.
pub fn pack(path: &Path, form: Form, id: &PackageId, out: &mut File) -> io::Result<()> {
    if form == Form::Zip {
        return io::copy(&mut File::open(path)?, out).map(drop);
    }
    let mut zip = ZipWriter::new(BufWriter::with_capacity(BUFFER, out));
    each_member(path, form, id, &mut |member| {
        let options =
            SimpleFileOptions::default().last_modified_time(zip::DateTime::default()).system(zip::System::Unix);
        zip.start_file(member.name, options.unix_permissions(if member.is_executable { 0o755 } else { 0o644 }))?;
        io::copy(&mut BufReader::with_capacity(BUFFER, member.bytes), &mut zip).map(drop)
    })?;
    zip.finish()?.flush()
}

/// Writes a package's files into the empty directory `dir`.
pub fn unpack(path: &Path, form: Form, id: &PackageId, dir: &Path) -> io::Result<()> {
    each_member(path, form, id, &mut |member| {
        if member.name.is_empty() || member.name.ends_with('/') {
            return Ok(());
        }
        let target = dir.join(member.name);
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if member.is_executable { 0o755 } else { 0o644 });
        let mut file = super::interrupt::uninterrupted(|| {
            fs::create_dir_all(target.parent().unwrap_or(dir))?;
            options.write(true).create_new(true).open(&target)
        })?;
        io::copy(&mut BufReader::with_capacity(BUFFER, member.bytes), &mut file)?;
        file.sync_data()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inspected(entries: &[(&str, &str)]) -> io::Result<Hashes> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut zip = ZipWriter::new(file.as_file());
        for (name, text) in entries {
            zip.start_file(*name, SimpleFileOptions::default()).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        zip.finish().unwrap();
        let id = PackageId {
            address: "example.com/acme/demo".parse().unwrap(),
            version: "1.0.0".parse().unwrap(),
            platform: "linux_amd64".parse().unwrap(),
        };
        inspect(file.path(), Form::Zip, &id)
    }

    const VECTOR: [(&str, &str); 2] = [("terraform-provider-demo_v1.0.0", "demo\n"), ("LICENSE", "none\n")];

    #[test]
    fn hashes_are_those_that_terraform_recorded() {
        assert_eq!(inspected(&VECTOR).unwrap().h1.as_str(), "h1:YaRkNIjcDXr6F9dj3rYbG3QX2dEgoDm7jff7BNslgQs=");
        let with_directory = inspected(&[VECTOR[0], VECTOR[1], ("docs/", ""), ("docs/a", "a\n")]).unwrap();
        assert_eq!(with_directory.h1.as_str(), "h1:G/TxsA+jBQGnYM4iroeSftw/LsJOzG60uXxH3tb4hI4=");
        assert_eq!(with_directory.zip_h1.unwrap().as_str(), "h1:wdT4aYmtuwb2WY1fUQTtQf6Nb1x1cbGdDxs7hnnRdhQ=");
    }

    #[test]
    fn entries_that_leave_the_package_are_refused() {
        for name in ["../x", "/x", "a/../../x", "a\\..\\x", "C:x", "./LICENSE"] {
            assert_eq!(
                inspected(&[VECTOR[0], VECTOR[1], (name, "")]).unwrap_err().kind(),
                io::ErrorKind::InvalidData,
                "{name}"
            );
        }
        assert!(inspected(&VECTOR[1..]).unwrap_err().to_string().contains("no terraform-provider-demo"));
    }
}
