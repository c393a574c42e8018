//! The platform that an executable was built for, from its header.

use crate::model::platform::Platform;

/// Enough for the PE header, which follows a DOS stub.
pub const HEADER_LENGTH: u64 = 4096;

/// `None` for a script, a universal binary, or anything else that names no one platform.
pub fn platform(header: &[u8]) -> Option<Platform> {
    let little_endian = |at: usize| Some(u16::from_le_bytes(header.get(at..at.checked_add(2)?)?.try_into().ok()?));
    let (os, arch) = match header {
        [0x7f, b'E', b'L', b'F', _, byte_order, _, abi, ..] => {
            let os = match abi {
                2 => "netbsd",
                6 => "solaris",
                9 => "freebsd",
                12 => "openbsd",
                _ => "linux",
            };
            let machine = if *byte_order == 2 { little_endian(18)?.swap_bytes() } else { little_endian(18)? };
            let arch = match (machine, byte_order) {
                (3, _) => "386",
                (21, 1) => "ppc64le",
                (22, _) => "s390x",
                (40, _) => "arm",
                (62, _) => "amd64",
                (183, _) => "arm64",
                (243, _) => "riscv64",
                _ => return None,
            };
            (os, arch)
        }
        [0xcf, 0xfa, 0xed, 0xfe, 7, 0, 0, 1, ..] => ("darwin", "amd64"),
        [0xcf, 0xfa, 0xed, 0xfe, 12, 0, 0, 1, ..] => ("darwin", "arm64"),
        [b'M', b'Z', ..] => {
            let start = usize::from(little_endian(0x3c)?);
            if !header.get(start..)?.starts_with(b"PE\0\0") {
                return None;
            }
            let arch = match little_endian(start + 4)? {
                0x014c => "386",
                0x8664 => "amd64",
                0xaa64 => "arm64",
                _ => return None,
            };
            ("windows", arch)
        }
        _ => return None,
    };
    format!("{os}_{arch}").parse().ok()
}

/// Whether a binary whose header says `built_for` cannot be one for `claimed`.
pub fn contradicts(built_for: &Platform, claimed: &Platform) -> bool {
    // Some systems leave the mark in an ELF header unset, which reads as Linux.
    let may_be_unmarked =
        built_for.os() == "linux" && ["solaris", "illumos", "openbsd", "netbsd"].contains(&claimed.os());
    built_for.arch() != claimed.arch() || (built_for.os() != claimed.os() && !may_be_unmarked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_elf_mach_o_and_pe() {
        let elf = |abi, machine| [&b"\x7fELF\x02\x01\x01"[..], &[abi], &[0; 10], &[machine, 0]].concat();
        let pe = [&b"MZ"[..], &[0; 0x3a], &[0x40, 0, 0, 0], b"PE\0\0\x64\x86"].concat();
        for (header, expected) in [
            (elf(0, 62), Some("linux_amd64")),
            (elf(9, 183), Some("freebsd_arm64")),
            (b"\xcf\xfa\xed\xfe\x0c\0\0\x01".to_vec(), Some("darwin_arm64")),
            (pe, Some("windows_amd64")),
            (b"#!/bin/sh".to_vec(), None),
            (b"MZ".to_vec(), None),
        ] {
            assert_eq!(platform(&header).map(|platform| platform.to_string()).as_deref(), expected);
        }
    }
}
