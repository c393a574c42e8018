//! Reads a module's zip or compressed tar archive. Its kind is told by its first bytes.

use std::{
    cell::Cell,
    fs::File,
    io,
    io::{BufRead, BufReader, Read},
};

use super::{
    contents,
    contents::{Contents, Keep},
};
use crate::model::{
    module_address,
    module_fetch::{Limit, ModuleError},
};

/// The most that tar's headers between two files may take up. The `tar` crate holds them in memory.
const MAX_HEADERS: u64 = 1 << 20;
/// Twice what `xz -9` needs.
const MAX_XZ_MEMORY_KIB: u32 = 128 << 10;

fn damaged<E>(_: E) -> ModuleError {
    ModuleError::BadArchive("is damaged")
}

pub fn read(file: File, keep: Keep) -> Result<Contents, ModuleError> {
    let mut input = BufReader::with_capacity(64 << 10, file);
    match input.fill_buf()? {
        [b'P', b'K', ..] => read_zip(input, keep),
        [0x1f, 0x8b, ..] => read_tar(&mut flate2::bufread::MultiGzDecoder::new(input), keep),
        [b'B', b'Z', b'h', ..] => read_tar(&mut bzip2::bufread::MultiBzDecoder::new(input), keep),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            read_tar(&mut lzma_rust2::XzReader::new_mem_limit(input, true, MAX_XZ_MEMORY_KIB), keep)
        }
        _ => Err(ModuleError::BadArchive("is not a zip, nor a tar compressed with gzip, bzip2 or xz")),
    }
}

/// The engines make no links from an archive: they write a plain file of the entry's bytes, and so do we.
/// A configuration file that was meant to come from outside the package is refused all the same.
fn check_link(path: &str, target: &str) -> Result<(), ModuleError> {
    let from_top = format!("{path}/../{target}");
    match target.starts_with('/') || module_address::cleaned(&from_top).first() == Some(&"..") {
        true => Err(contents::unsafe_entry(path)),
        false => Ok(()),
    }
}

fn read_zip(input: BufReader<File>, keep: Keep) -> Result<Contents, ModuleError> {
    let mut zip = zip::ZipArchive::new(input).map_err(damaged)?;
    Limit::Entries.check(zip.len() as u64)?;
    let mut contents = Contents::default();
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index).map_err(damaged)?;
        let Some(path) = contents.check_entry(&entry.name().map_err(damaged)?)? else { continue };
        if entry.is_dir() {
            contents.add_directory(&path)?;
        } else if contents::is_code(&path)
            || (!entry.is_symlink() && (contents.wants(&path, entry.size()) || keep.keeps_data_file(entry.size())))
        {
            let size = entry.size();
            let is_link = entry.is_symlink();
            drop(entry);
            contents.add_file(&path, size, &mut zip.by_index(index).map_err(damaged)?)?;
            if is_link {
                let target = zip.by_index(index).map_err(damaged)?.take(size);
                check_link(&path, &io::read_to_string(target).map_err(damaged)?)?;
            }
        }
    }
    Ok(contents)
}

fn read_tar(input: &mut dyn Read, keep: Keep) -> Result<Contents, ModuleError> {
    let allowance = Cell::new(MAX_HEADERS);
    let mut archive = tar::Archive::new(LimitedReader { input, allowance: &allowance, total: 0 });
    let mut contents = Contents::default();
    let mut declared: u64 = 0;
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let size = entry.size();
        let kind = entry.header().entry_type();
        declared = declared.saturating_add(size);
        Limit::Inflated.check(declared)?;
        allowance.set(size + MAX_HEADERS);
        let Some(path) = contents.check_entry(&String::from_utf8_lossy(&entry.path_bytes()))? else { continue };
        if kind.is_dir() {
            contents.add_directory(&path)?;
        } else if contents::is_code(&path)
            || (kind.is_file() && (contents.wants(&path, size) || keep.keeps_data_file(size)))
        {
            if let Some(target) = entry.link_name_bytes() {
                check_link(&path, &String::from_utf8_lossy(&target))?;
            }
            contents.add_file(&path, size, &mut entry)?;
        }
    }
    // The compression's own checksum comes after tar's last block.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
    Ok(contents)
}

/// Fails once more is read than the entry at hand has declared, or than any archive may hold.
struct LimitedReader<'a, R> {
    input: R,
    allowance: &'a Cell<u64>,
    total: u64,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        self.total += read as u64;
        let left = self.allowance.get().checked_sub(read as u64).filter(|_| self.total <= Limit::Inflated.maximum());
        self.allowance.set(left.ok_or(io::ErrorKind::InvalidData)?);
        Ok(read)
    }
}
