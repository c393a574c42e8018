//! A file as it was, to be put back. This also runs in the handler of Ctrl-C, so it waits for nothing.

use std::{fs, io, io::Write, path::PathBuf};

use super::file_system::{Disk, FileSystem};

pub struct Earlier {
    pub path: PathBuf,
    /// `None` if there was no file.
    pub bytes: Option<Vec<u8>>,
    /// What this run wrote there. Anything else is then someone's edit, and stays.
    pub ours: Option<Vec<u8>>,
}

impl Earlier {
    pub fn put_back(&self) -> io::Result<()> {
        let now = Disk.read_optional(&self.path)?;
        if now == self.bytes {
            return Ok(());
        }
        if self.ours.is_some() && now != self.ours {
            return Err(io::Error::other("it changed after provup wrote it"));
        }
        let Some(bytes) = &self.bytes else { return fs::remove_file(&self.path) };
        let dir = self.path.parent().unwrap_or(&self.path);
        let mut file = tempfile::Builder::new().suffix(".provup-tmp").tempfile_in(dir)?;
        if let Ok(old) = fs::metadata(&self.path) {
            file.as_file().set_permissions(old.permissions())?;
            // Only root may give a file away, and only root would otherwise take it over.
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
            }
        }
        file.write_all(bytes)?;
        file.as_file().sync_data()?;
        file.persist(&self.path).map(drop).map_err(|error| error.error)
    }
}
