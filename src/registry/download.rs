//! Streams a large file to the disk, and goes on from where it was when the connection breaks.

use std::{
    fs::File,
    io,
    io::{Read, Seek, Write},
    time::Instant,
};

use reqwest::{
    StatusCode,
    blocking::Response,
    header::{CONTENT_RANGE, ETAG, HeaderMap, HeaderValue, IF_RANGE, LAST_MODIFIED, RANGE},
};
use sha2::{Digest, Sha256};
use url::Url;

use super::http::{Attempt, Http, Login, Wait};
use crate::model::lookup::Failure;

/// Less than this, in as long as a server may be silent, is a trickle.
const MIN_PROGRESS: u64 = 64 << 10;
/// An attempt that gets this much further than any before it is not counted as a retry.
const GOOD_PROGRESS: u64 = 1 << 20;

/// Told the bytes received so far, and the total if it is known.
pub type Progress<'a> = &'a dyn Fn(u64, Option<u64>);

pub struct Download<'a> {
    pub url: &'a Url,
    pub login: Option<Login>,
    pub max_bytes: u64,
    pub progress: Progress<'a>,
}

#[derive(Debug)]
pub enum DownloadError {
    /// A 404 or a 410.
    Gone,
    TooLarge,
    Failed(Failure),
    Disk(io::Error),
}

/// Why one attempt ended early.
enum Stop {
    Network(Attempt),
    Final(DownloadError),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Final(DownloadError::Disk(error))
    }
}

/// What has arrived so far.
#[derive(Default)]
struct Part {
    length: u64,
    hasher: Sha256,
    total: Option<u64>,
    /// Tells the server which edition of the file this is a part of.
    validator: Option<HeaderValue>,
}

impl Download<'_> {
    /// Fills the empty `file`, and returns its SHA-256 in hexadecimal.
    pub fn to(&self, file: &mut File, http: &Http) -> Result<String, DownloadError> {
        let mut part = Part::default();
        let mut furthest = 0;
        let mut tries = 0;
        loop {
            let attempt = match self.attempt(http, file, &mut part) {
                Ok(()) => return Ok(format!("{:x}", part.hasher.finalize())),
                Err(Stop::Final(error)) => return Err(error),
                Err(Stop::Network(attempt)) => attempt,
            };
            if part.length >= furthest + GOOD_PROGRESS {
                tries = 0;
            }
            furthest = furthest.max(part.length);
            attempt.back_off(tries, http.files.retries).map_err(DownloadError::Failed)?;
            tries += 1;
        }
    }

    fn attempt(&self, http: &Http, file: &mut File, part: &mut Part) -> Result<(), Stop> {
        let again = |failure| Stop::Network(Attempt::repeatable(failure));
        let opened = http.open(self.url, self.login.as_ref(), &Wait::File(part.rest())).map_err(Stop::Network)?;
        let mut response = opened.ok_or(Stop::Final(DownloadError::Gone))?;
        if response.status() == StatusCode::OK {
            *part = Part::starting(&response);
            file.set_len(0)?;
            file.rewind()?;
        } else if !part.is_continued_by(&response) {
            *part = Part::default();
            return Err(again(Failure::Broken("it did not send the rest of the file".to_owned())));
        }
        let mut chunk = vec![0; 256 << 10];
        let (mut checked_at, mut checked_length) = (Instant::now(), part.length);
        loop {
            if part.length.max(part.total.unwrap_or(0)) > self.max_bytes {
                return Err(Stop::Final(DownloadError::TooLarge));
            }
            let read = response.read(&mut chunk).map_err(|error| again(Attempt::cut_off(&error).failure))?;
            if read == 0 && part.total.is_some_and(|total| part.length < total) {
                return Err(again(Failure::Broken("the reply was cut off".to_owned())));
            } else if read == 0 {
                return Ok(());
            }
            file.write_all(&chunk[..read])?;
            part.hasher.update(&chunk[..read]);
            part.length += read as u64;
            (self.progress)(part.length, part.total);
            if part.length >= checked_length + MIN_PROGRESS {
                (checked_at, checked_length) = (Instant::now(), part.length);
            } else if checked_at.elapsed() > http.files.timeout {
                return Err(again(Failure::Unreachable("it sends too slowly".to_owned())));
            }
        }
    }
}

impl Part {
    fn starting(response: &Response) -> Self {
        let strong_tag = response.headers().get(ETAG).filter(|tag| !tag.as_bytes().starts_with(b"W/"));
        let validator = strong_tag.or(response.headers().get(LAST_MODIFIED)).cloned();
        Self { total: response.content_length(), validator, ..Self::default() }
    }

    /// The headers that ask for what is still missing.
    fn rest(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if self.length > 0 {
            headers.extend(HeaderValue::try_from(format!("bytes={}-", self.length)).map(|range| (RANGE, range)));
            headers.extend(self.validator.clone().map(|validator| (IF_RANGE, validator)));
        }
        headers
    }

    fn is_continued_by(&self, response: &Response) -> bool {
        let range = response.headers().get(CONTENT_RANGE).and_then(|range| range.to_str().ok()).unwrap_or_default();
        response.status() == StatusCode::PARTIAL_CONTENT
            && range.starts_with(&format!("bytes {}-", self.length))
            && self.total.is_none_or(|total| range.ends_with(&format!("/{total}")))
    }
}

#[cfg(test)]
mod tests {
    use std::{
        io::{BufRead, BufReader},
        net::{TcpListener, TcpStream},
        thread,
        time::Duration,
    };

    use super::*;
    use crate::registry::http::Patience;

    /// Downloads, with half a second of patience, from a server that takes one connection for each script.
    fn download(scripts: &[fn(&mut TcpStream) -> io::Result<()>]) -> Result<String, DownloadError> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
        let patience = || Patience::new(Duration::from_millis(500), scripts.len() as u32 - 1);
        let http = Http::new(patience(), patience());
        let scripts = scripts.to_vec();
        thread::spawn(move || {
            for (script, mut stream) in scripts.into_iter().zip(listener.incoming().flatten()) {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                thread::spawn(move || script(&mut stream));
            }
        });
        let mut file = tempfile::tempfile().unwrap();
        Download { url: &url, login: None, max_bytes: 1000, progress: &|_, _| {} }.to(&mut file, &http)?;
        file.rewind().unwrap();
        Ok(io::read_to_string(file).unwrap())
    }

    fn stall(stream: &mut TcpStream) -> io::Result<()> {
        stream.write_all(b"HTTP/1.1 200 X\r\nContent-Length: 4\r\n\r\nab")?;
        stream.read_exact(&mut [0])
    }

    #[test]
    fn a_stall_is_given_up_and_resumed() {
        assert!(matches!(download(&[stall]), Err(DownloadError::Failed(Failure::Unreachable(_)))));
        let rest = |stream: &mut TcpStream| stream.write_all(b"HTTP/1.1 206 X\r\nContent-Range: bytes 2-3/4\r\n\r\ncd");
        assert_eq!(download(&[|stream| stream.read_exact(&mut [0]), stall, rest]).unwrap(), "abcd");
    }

    #[test]
    fn a_part_of_another_file_is_not_appended() {
        let other =
            |stream: &mut TcpStream| stream.write_all(b"HTTP/1.1 206 X\r\nContent-Range: bytes 2-4/5\r\n\r\nxyz");
        let whole = |stream: &mut TcpStream| stream.write_all(b"HTTP/1.1 200 X\r\n\r\nv");
        assert_eq!(download(&[stall, other, whole]).unwrap(), "v");
    }

    #[test]
    fn a_trickle_is_given_up() {
        let trickle = |stream: &mut TcpStream| {
            stream.write_all(b"HTTP/1.1 200 X\r\n\r\n")?;
            loop {
                stream.write_all(b"x")?;
                thread::sleep(Duration::from_millis(20));
            }
        };
        assert!(matches!(download(&[trickle]), Err(DownloadError::Failed(Failure::Unreachable(_)))));
    }
}
