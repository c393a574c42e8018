//! A state's lineage and serial, which even an encrypted one shows.

use std::io::{self, BufReader, Read};

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize)]
pub struct StateHeader {
    #[serde(default)]
    pub lineage: String,
    pub serial: u64,
}

impl StateHeader {
    pub fn parse(mut input: impl Read) -> Option<Self> {
        serde_json::from_reader(BufReader::<&mut dyn Read>::new(&mut input)).ok()
    }
}

/// The output of `state pull`, with another serial. The engines print that before any value.
pub fn with_serial(mut pulled: impl Read, serial: u64) -> io::Result<impl Read> {
    const KEY: &[u8] = b"\"serial\":";
    let mut start = Vec::new();
    pulled.by_ref().take(4096).read_to_end(&mut start)?;
    let from = memchr::memmem::find(&start, KEY).ok_or_else(|| io::Error::other("the copy has no serial"))? + KEY.len();
    let length = start[from..].iter().take_while(|byte| byte.is_ascii_digit() || **byte == b' ').count();
    start.splice(from..from + length, format!(" {serial}").into_bytes());
    Ok(io::Cursor::new(start).chain(pulled))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_states_own_serial_is_replaced() {
        let changed = with_serial(&br#"{"serial":9,"outputs":{"serial": 9}}"#[..], 10).unwrap();
        assert_eq!(io::read_to_string(changed).unwrap(), r#"{"serial": 10,"outputs":{"serial": 9}}"#);
    }
}
