//! GET with time-outs, bounded retries and bounded redirects.
//! A login stays with the origin it was meant for, and no URL enters an error.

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
    header::{HeaderMap, LOCATION, RETRY_AFTER},
};
use url::{Origin, Url};

use super::{tls, tls::root_cause};
use crate::{model::lookup::Failure, syntax::cli_config::Token};

const MAX_REDIRECTS: usize = 10;
const MAX_REPLY: u64 = 32 << 20;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);
const FILE_TIMEOUT: Duration = Duration::from_secs(120);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub enum Login {
    Bearer(Token),
    Basic { user: String, password: Token },
}

/// What is being fetched. It decides how long a server may keep us waiting.
pub enum RequestKind {
    /// A registry's answer. A server that is too slow is not asked again.
    Document,
    /// A file, which a proxy may scan before it sends the first byte. The headers ask for a part of it.
    File(HeaderMap),
}

pub struct Reply {
    /// After redirects.
    pub url: Url,
    pub body: Vec<u8>,
    /// The `X-Terraform-Get` header.
    pub module_location: Option<String>,
}

/// Why one attempt failed, and whether another may do better.
pub struct AttemptError {
    pub failure: Failure,
    /// The least time to wait before another attempt. `None` if there should be none.
    pub retry_in: Option<Duration>,
}

impl From<Failure> for AttemptError {
    fn from(failure: Failure) -> Self {
        Self { failure, retry_in: None }
    }
}

impl AttemptError {
    pub fn retryable(failure: Failure) -> Self {
        Self { failure, retry_in: Some(Duration::ZERO) }
    }

    pub fn cut_off(error: &io::Error) -> Self {
        let cause = error.get_ref().and_then(|inner| inner.downcast_ref::<reqwest::Error>());
        match cause.is_some_and(reqwest::Error::is_timeout) {
            true => timeout_failure().into(),
            false => Self::retryable(Failure::Broken("the reply was cut off".to_owned())),
        }
    }

    /// Waits before another attempt, after `tries` repeats so far. Fails if there should be none.
    pub fn back_off(self, tries: u32, retries: u32) -> Result<(), Failure> {
        match self.retry_in {
            Some(wait) if tries < retries && wait <= MAX_RETRY_AFTER => {
                std::thread::sleep(wait.max(Duration::from_millis(250 << tries.min(4))));
                Ok(())
            }
            _ => Err(self.failure),
        }
    }
}

fn timeout_failure() -> Failure {
    Failure::Unreachable("it timed out".to_owned())
}

/// The time-out and retries of one kind of request, and the client that is set up with them.
pub struct RetryPolicy {
    /// The longest silence, before the first byte or after it.
    pub timeout: Duration,
    pub retries: u32,
    /// Never dropped: that would wait for a name lookup that has already timed out.
    client: OnceLock<Result<ManuallyDrop<Client>, Failure>>,
}

impl RetryPolicy {
    pub fn new(timeout: Duration, retries: u32) -> Self {
        Self { timeout, retries, client: OnceLock::new() }
    }

    fn client(&self) -> Result<&Client, Failure> {
        let build = || {
            tls::client(CONNECT_TIMEOUT.min(self.timeout), self.timeout)
                .map(ManuallyDrop::new)
                .map_err(Failure::Unreachable)
        };
        self.client.get_or_init(build).as_deref().map_err(Failure::clone)
    }
}

pub struct Http {
    documents: RetryPolicy,
    pub files: RetryPolicy,
    /// Origins that have answered, and those that failed before they ever did and are not tried again.
    origins: Mutex<HashMap<Origin, Result<(), Failure>>>,
}

pub fn resolve(base: &Url, reference: &str) -> Result<Url, Failure> {
    let url = base.join(reference).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Failure::Broken("it gave a URL that is not http or https".to_owned()))
}

impl Http {
    pub fn new(documents: RetryPolicy, files: RetryPolicy) -> Self {
        Self { documents, files, origins: Mutex::default() }
    }

    pub fn from_environment() -> Self {
        let number = |name| std::env::var(name).ok()?.parse::<u32>().ok();
        let retries = |name| number(name).unwrap_or(2).min(8);
        let seconds = number("TF_REGISTRY_CLIENT_TIMEOUT").filter(|&seconds| seconds > 0).unwrap_or(10);
        let timeout = Duration::from_secs(seconds.into());
        Self::new(
            RetryPolicy::new(timeout, retries("TF_REGISTRY_DISCOVERY_RETRY")),
            RetryPolicy::new(timeout.max(FILE_TIMEOUT), retries("TF_PROVIDER_DOWNLOAD_RETRY")),
        )
    }

    fn origins(&self) -> MutexGuard<'_, HashMap<Origin, Result<(), Failure>>> {
        self.origins.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gets a small document. `None` is a 404 or a 410.
    pub fn fetch(&self, url: &Url, login: Option<&Login>) -> Result<Option<Reply>, Failure> {
        let mut tries = 0;
        loop {
            match self.fetch_once(url, login) {
                Ok(reply) => return Ok(reply),
                Err(error) => error.back_off(tries, self.documents.retries)?,
            }
            tries += 1;
        }
    }

    fn fetch_once(&self, url: &Url, login: Option<&Login>) -> Result<Option<Reply>, AttemptError> {
        let Some(mut response) = self.open(url, login, &RequestKind::Document)? else { return Ok(None) };
        let header = response.headers().get("x-terraform-get").filter(|header| !header.is_empty());
        let module_location = header.map(|header| String::from_utf8_lossy(header.as_bytes()).into_owned());
        // The client's time-out is per read, which a trickle would never reach.
        let deadline = Instant::now() + self.documents.timeout * 2;
        let mut body = Vec::new();
        let mut chunk = [0; 16 << 10];
        loop {
            match response.read(&mut chunk).map_err(|error| AttemptError::cut_off(&error))? {
                0 => return Ok(Some(Reply { url: response.url().clone(), body, module_location })),
                _ if Instant::now() > deadline => return Err(timeout_failure().into()),
                _ if body.len() as u64 > MAX_REPLY => {
                    return Err(Failure::Broken("its reply is larger than the limit of 32 MiB".to_owned()).into());
                }
                read => body.extend_from_slice(&chunk[..read]),
            }
        }
    }

    /// Makes one attempt and follows redirects. `None` is a 404 or a 410.
    pub fn open(
        &self,
        first: &Url,
        login: Option<&Login>,
        kind: &RequestKind,
    ) -> Result<Option<Response>, AttemptError> {
        let mut url = first.clone();
        let is_partial = matches!(kind, RequestKind::File(headers) if !headers.is_empty());
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(&url, login.filter(|_| url.origin() == first.origin()), kind)?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let broken = |what: String| Failure::Broken(what);
            match (response.status().as_u16(), header(LOCATION)) {
                (200, _) => return Ok(Some(response)),
                (204, _) if matches!(kind, RequestKind::Document) => return Ok(Some(response)),
                (206 | 416, _) if is_partial => return Ok(Some(response)),
                (404 | 410, _) => return Ok(None),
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
                    return Err(AttemptError { failure: broken(format!("HTTP {status}")), retry_in: Some(wait) });
                }
                (status, _) => return Err(broken(format!("HTTP {status}")).into()),
            }
        }
        Err(Failure::Broken(format!("more than {MAX_REDIRECTS} redirects")).into())
    }

    fn send(&self, url: &Url, login: Option<&Login>, kind: &RequestKind) -> Result<Response, AttemptError> {
        let has_answered = match self.origins().get(&url.origin()) {
            Some(Err(failure)) => return Err(failure.clone().into()),
            Some(Ok(())) => true,
            None => false,
        };
        let request = match kind {
            RequestKind::Document => self.documents.client()?.get(url.clone()),
            RequestKind::File(headers) => self.files.client()?.get(url.clone()).headers(headers.clone()),
        };
        let request = match login {
            Some(Login::Bearer(token)) => request.bearer_auth(token.reveal()),
            Some(Login::Basic { user, password }) => request.basic_auth(user, Some(password.reveal())),
            None => request,
        };
        match request.send().map_err(reqwest::Error::without_url) {
            Ok(response) => {
                self.origins().insert(url.origin(), Ok(()));
                Ok(response)
            }
            Err(error) if error.is_connect() || error.is_timeout() => {
                let failure =
                    if error.is_timeout() { timeout_failure() } else { Failure::Unreachable(root_cause(&error)) };
                if matches!(kind, RequestKind::File(_)) && (has_answered || !error.is_connect()) {
                    return Err(AttemptError::retryable(failure));
                }
                self.origins().entry(url.origin()).or_insert(Err(failure.clone()));
                Err(failure.into())
            }
            Err(error) => Err(AttemptError::retryable(Failure::Broken(root_cause(&error)))),
        }
    }
}

fn retry_after(value: &str) -> Option<Duration> {
    let until = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.trim().parse().ok().map(Duration::from_secs).or_else(until)
}
