//! GET with time-outs, bounded retries and bounded redirects.
//! A token stays with the origin it was meant for, and no URL enters an error.

use std::{
    collections::HashMap,
    io,
    io::Read,
    mem::ManuallyDrop,
    sync::{Mutex, MutexGuard, OnceLock, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use reqwest::{
    blocking::{Client, Response},
    header::{LOCATION, RETRY_AFTER},
};
use url::{Origin, Url};

use super::{tls, tls::root_cause};
use crate::{model::lookup::Failure, syntax::cli_config::Token};

const MAX_REDIRECTS: usize = 10;
const MAX_REPLY: u64 = 32 << 20;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);

pub struct Reply {
    /// After redirects.
    pub url: Url,
    pub body: Vec<u8>,
}

/// Why one attempt failed, and whether another may do better.
pub struct Attempt {
    pub failure: Failure,
    /// `Some` if it is worth repeating, with the least time to wait.
    retry: Option<Duration>,
}

impl From<Failure> for Attempt {
    fn from(failure: Failure) -> Self {
        Self { failure, retry: None }
    }
}

impl Attempt {
    pub fn cut_off(error: &io::Error) -> Self {
        let timed_out =
            error.get_ref().and_then(|inner| inner.downcast_ref::<reqwest::Error>()).is_some_and(|e| e.is_timeout());
        match timed_out {
            true => too_slow().into(),
            false => Self { failure: Failure::Broken("the reply was cut off".to_owned()), retry: Some(Duration::ZERO) },
        }
    }
}

fn too_slow() -> Failure {
    Failure::Unreachable("it timed out".to_owned())
}

pub struct Http {
    /// Never dropped: that would wait for a name lookup that has already timed out.
    client: OnceLock<Result<ManuallyDrop<Client>, Failure>>,
    timeout: Duration,
    retries: u32,
    /// Origins that have answered, and those that failed before they ever did and are not tried again.
    origins: Mutex<HashMap<Origin, Result<(), Failure>>>,
}

pub fn resolve(base: &Url, reference: &str) -> Result<Url, Failure> {
    let url = base.join(reference).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Failure::Broken("it gave a URL that is not http or https".to_owned()))
}

impl Http {
    pub fn from_environment() -> Self {
        let number = |name| std::env::var(name).ok()?.parse::<u32>().ok();
        Self {
            client: OnceLock::new(),
            timeout: Duration::from_secs(number("TF_REGISTRY_CLIENT_TIMEOUT").filter(|&s| s > 0).unwrap_or(10).into()),
            retries: number("TF_REGISTRY_DISCOVERY_RETRY").unwrap_or(2).min(8),
            origins: Mutex::default(),
        }
    }

    fn origins(&self) -> MutexGuard<'_, HashMap<Origin, Result<(), Failure>>> {
        self.origins.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn client(&self) -> Result<&Client, Failure> {
        let build = || {
            tls::client(CONNECT_TIMEOUT.min(self.timeout), self.timeout)
                .map(ManuallyDrop::new)
                .map_err(Failure::Unreachable)
        };
        self.client.get_or_init(build).as_deref().map_err(Failure::clone)
    }

    /// Gets a small document. `None` is a 404.
    pub fn fetch(&self, url: &Url, token: Option<&Token>) -> Result<Option<Reply>, Failure> {
        self.with_retries(|| {
            let Some(mut response) = self.open(url, token)? else { return Ok(None) };
            // The client's time-out is per read, which a trickle would never reach.
            let deadline = Instant::now() + self.timeout * 2;
            let (mut body, mut chunk) = (Vec::new(), [0; 16 << 10]);
            loop {
                match response.read(&mut chunk).map_err(|error| Attempt::cut_off(&error))? {
                    0 => return Ok(Some(Reply { url: response.url().clone(), body })),
                    _ if Instant::now() > deadline => return Err(too_slow().into()),
                    _ if body.len() as u64 > MAX_REPLY => {
                        return Err(Failure::Broken("its reply is larger than the limit of 32 MiB".to_owned()).into());
                    }
                    read => body.extend_from_slice(&chunk[..read]),
                }
            }
        })
    }

    pub fn with_retries<T>(&self, mut attempt: impl FnMut() -> Result<T, Attempt>) -> Result<T, Failure> {
        let mut tries = 0;
        loop {
            match attempt() {
                Err(Attempt { retry: Some(wait), .. }) if tries < self.retries && wait <= MAX_RETRY_AFTER => {
                    std::thread::sleep(wait.max(Duration::from_millis(250 << tries.min(4))));
                    tries += 1;
                }
                result => return result.map_err(|attempt| attempt.failure),
            }
        }
    }

    /// Makes one attempt and follows redirects. `None` is a 404.
    pub fn open(&self, first: &Url, token: Option<&Token>) -> Result<Option<Response>, Attempt> {
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(&url, token.filter(|_| url.origin() == first.origin()))?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let broken = |what: String| Failure::Broken(what);
            match (response.status().as_u16(), header(LOCATION)) {
                (200, _) => return Ok(Some(response)),
                (404, _) => return Ok(None),
                (301..=303 | 307 | 308, Some(location)) => {
                    let next = resolve(&url, location)?;
                    if url.scheme() == "https" && next.scheme() != "https" {
                        return Err(broken("it redirects from https to http".to_owned()).into());
                    }
                    url = next;
                }
                (status @ (401 | 403), _) => return Err(Failure::Refused(status).into()),
                (status @ (429 | 500 | 502..=504), _) => {
                    let wait = header(RETRY_AFTER).and_then(retry_after).unwrap_or_default();
                    return Err(Attempt { failure: broken(format!("HTTP {status}")), retry: Some(wait) });
                }
                (status, _) => return Err(broken(format!("HTTP {status}")).into()),
            }
        }
        Err(Failure::Broken(format!("more than {MAX_REDIRECTS} redirects")).into())
    }

    fn send(&self, url: &Url, token: Option<&Token>) -> Result<Response, Attempt> {
        self.origins().get(&url.origin()).cloned().transpose()?;
        let mut request = self.client()?.get(url.clone());
        if let Some(token) = token {
            request = request.bearer_auth(token.reveal());
        }
        match request.send().map_err(reqwest::Error::without_url) {
            Ok(response) => {
                self.origins().insert(url.origin(), Ok(()));
                Ok(response)
            }
            Err(error) if error.is_connect() || error.is_timeout() => {
                let failure = if error.is_timeout() { too_slow() } else { Failure::Unreachable(root_cause(&error)) };
                self.origins().entry(url.origin()).or_insert(Err(failure.clone()));
                Err(failure.into())
            }
            Err(error) => Err(Attempt { failure: Failure::Broken(root_cause(&error)), retry: Some(Duration::ZERO) }),
        }
    }
}

fn retry_after(value: &str) -> Option<Duration> {
    let until = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.trim().parse().ok().map(Duration::from_secs).or_else(until)
}
