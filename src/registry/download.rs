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

use super::http::{AttemptError, Http, Login, RequestKind};
use crate::model::lookup::Failure;

/// A server that sends less than this within the time-out is too slow.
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
enum Interruption {
    Network(AttemptError),
    Final(DownloadError),
}

impl From<io::Error> for Interruption {
    fn from(error: io::Error) -> Self {
        Self::Final(DownloadError::Disk(error))
    }
}

/// What has arrived so far.
#[derive(Default)]
struct Received {
    length: u64,
    hasher: Sha256,
    total: Option<u64>,
    /// The file's ETag or date, so that the server sends the rest only if the file has not changed.
    validator: Option<HeaderValue>,
}

impl Download<'_> {
    /// Fills the empty `file`, and returns its SHA-256 in hexadecimal.
    pub fn write_to(&self, file: &mut File, http: &Http) -> Result<String, DownloadError> {
        let mut received = Received::default();
        let mut longest = 0;
        let mut tries = 0;
        loop {
            let error = match self.attempt(http, file, &mut received) {
                Ok(()) => return Ok(format!("{:x}", received.hasher.finalize())),
                Err(Interruption::Final(error)) => return Err(error),
                Err(Interruption::Network(error)) => error,
            };
            if received.length >= longest + GOOD_PROGRESS {
                tries = 0;
            }
            longest = longest.max(received.length);
            error.back_off(tries, http.files.retries).map_err(DownloadError::Failed)?;
            tries += 1;
        }
    }

    fn attempt(&self, http: &Http, file: &mut File, received: &mut Received) -> Result<(), Interruption> {
        let retry = |failure| Interruption::Network(AttemptError::retryable(failure));
        let opened = http
            .open(self.url, self.login.as_ref(), &RequestKind::File(received.range_headers()))
            .map_err(Interruption::Network)?;
        let mut response = opened.ok_or(Interruption::Final(DownloadError::Gone))?;
        if response.status() == StatusCode::OK {
            *received = Received::at_start_of(&response);
            file.set_len(0)?;
            file.rewind()?;
        } else if !received.is_continued_by(&response) {
            *received = Received::default();
            return Err(retry(Failure::Broken("it did not send the rest of the file".to_owned())));
        }
        let mut chunk = vec![0; 256 << 10];
        let mut checked_at = Instant::now();
        let mut checked_length = received.length;
        loop {
            if received.length.max(received.total.unwrap_or(0)) > self.max_bytes {
                return Err(Interruption::Final(DownloadError::TooLarge));
            }
            let read = response.read(&mut chunk).map_err(|error| retry(AttemptError::cut_off(&error).failure))?;
            if read == 0 && received.total.is_some_and(|total| received.length < total) {
                return Err(retry(Failure::Broken("the reply was cut off".to_owned())));
            } else if read == 0 {
                return Ok(());
            }
            file.write_all(&chunk[..read])?;
            received.hasher.update(&chunk[..read]);
            received.length += read as u64;
            (self.progress)(received.length, received.total);
            if received.length >= checked_length + MIN_PROGRESS {
                checked_at = Instant::now();
                checked_length = received.length;
            } else if checked_at.elapsed() > http.files.timeout {
                return Err(retry(Failure::Unreachable("it sends too slowly".to_owned())));
            }
        }
    }
}

impl Received {
    fn at_start_of(response: &Response) -> Self {
        let strong_tag = response.headers().get(ETAG).filter(|tag| !tag.as_bytes().starts_with(b"W/"));
        let validator = strong_tag.or(response.headers().get(LAST_MODIFIED)).cloned();
        Self { total: response.content_length(), validator, ..Self::default() }
    }

    /// The headers that ask for what is still missing.
    fn range_headers(&self) -> HeaderMap {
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
    use crate::registry::http::RetryPolicy;

    /// Downloads, with a time-out of half a second, from a server that takes one connection for each script.
    fn download(scripts: &[fn(&mut TcpStream) -> io::Result<()>]) -> Result<String, DownloadError> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
        let policy = || RetryPolicy::new(Duration::from_millis(500), scripts.len() as u32 - 1);
        let http = Http::new(policy(), policy());
        let scripts = scripts.to_vec();
        thread::spawn(move || {
            for (script, mut stream) in scripts.into_iter().zip(listener.incoming().flatten()) {
                BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
                thread::spawn(move || script(&mut stream));
            }
        });
        let mut file = tempfile::tempfile().unwrap();
        Download { url: &url, login: None, max_bytes: 1000, progress: &|_, _| {} }.write_to(&mut file, &http)?;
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
