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

/// How long a server may keep us waiting.
pub enum Wait {
    /// For a registry's answer. A server that is too slow is not asked again.
    Document,
    /// For a file, which a proxy may scan before it sends the first byte. The headers ask for a part of it.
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
pub struct Attempt {
    pub failure: Failure,
    /// `Some` if it is worth repeating, with the least time to wait.
    pub retry: Option<Duration>,
}

impl From<Failure> for Attempt {
    fn from(failure: Failure) -> Self {
        Self { failure, retry: None }
    }
}

impl Attempt {
    pub fn repeatable(failure: Failure) -> Self {
        Self { failure, retry: Some(Duration::ZERO) }
    }

    pub fn cut_off(error: &io::Error) -> Self {
        let timed_out =
            error.get_ref().and_then(|inner| inner.downcast_ref::<reqwest::Error>()).is_some_and(|e| e.is_timeout());
        match timed_out {
            true => too_slow().into(),
            false => Self::repeatable(Failure::Broken("the reply was cut off".to_owned())),
        }
    }

    /// Waits before another attempt, after `tries` repeats so far. Fails if there should be none.
    pub fn back_off(self, tries: u32, retries: u32) -> Result<(), Failure> {
        let wait = self.retry.filter(|&wait| tries < retries && wait <= MAX_RETRY_AFTER).ok_or(self.failure)?;
        std::thread::sleep(wait.max(Duration::from_millis(250 << tries.min(4))));
        Ok(())
    }
}

fn too_slow() -> Failure {
    Failure::Unreachable("it timed out".to_owned())
}

/// The limits of one kind of request, and the client that keeps to them.
pub struct Patience {
    /// The longest silence, before the first byte or after it.
    pub timeout: Duration,
    pub retries: u32,
    /// Never dropped: that would wait for a name lookup that has already timed out.
    client: OnceLock<Result<ManuallyDrop<Client>, Failure>>,
}

impl Patience {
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
    documents: Patience,
    pub files: Patience,
    /// Origins that have answered, and those that failed before they ever did and are not tried again.
    origins: Mutex<HashMap<Origin, Result<(), Failure>>>,
}

pub fn resolve(base: &Url, reference: &str) -> Result<Url, Failure> {
    let url = base.join(reference).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Failure::Broken("it gave a URL that is not http or https".to_owned()))
}

impl Http {
    pub fn new(documents: Patience, files: Patience) -> Self {
        Self { documents, files, origins: Mutex::default() }
    }

    pub fn from_environment() -> Self {
        let number = |name| std::env::var(name).ok()?.parse::<u32>().ok();
        let retries = |name| number(name).unwrap_or(2).min(8);
        let timeout = Duration::from_secs(number("TF_REGISTRY_CLIENT_TIMEOUT").filter(|&s| s > 0).unwrap_or(10).into());
        Self::new(
            Patience::new(timeout, retries("TF_REGISTRY_DISCOVERY_RETRY")),
            Patience::new(timeout.max(FILE_TIMEOUT), retries("TF_PROVIDER_DOWNLOAD_RETRY")),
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
                Err(attempt) => attempt.back_off(tries, self.documents.retries)?,
            }
            tries += 1;
        }
    }

    fn fetch_once(&self, url: &Url, login: Option<&Login>) -> Result<Option<Reply>, Attempt> {
        let Some(mut response) = self.open(url, login, &Wait::Document)? else { return Ok(None) };
        let header = response.headers().get("x-terraform-get").filter(|header| !header.is_empty());
        let module_location = header.map(|header| String::from_utf8_lossy(header.as_bytes()).into_owned());
        // The client's time-out is per read, which a trickle would never reach.
        let deadline = Instant::now() + self.documents.timeout * 2;
        let (mut body, mut chunk) = (Vec::new(), [0; 16 << 10]);
        loop {
            match response.read(&mut chunk).map_err(|error| Attempt::cut_off(&error))? {
                0 => return Ok(Some(Reply { url: response.url().clone(), body, module_location })),
                _ if Instant::now() > deadline => return Err(too_slow().into()),
                _ if body.len() as u64 > MAX_REPLY => {
                    return Err(Failure::Broken("its reply is larger than the limit of 32 MiB".to_owned()).into());
                }
                read => body.extend_from_slice(&chunk[..read]),
            }
        }
    }

    /// Makes one attempt and follows redirects. `None` is a 404 or a 410.
    pub fn open(&self, first: &Url, login: Option<&Login>, wait: &Wait) -> Result<Option<Response>, Attempt> {
        let mut url = first.clone();
        let is_partial = matches!(wait, Wait::File(headers) if !headers.is_empty());
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(&url, login.filter(|_| url.origin() == first.origin()), wait)?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let broken = |what: String| Failure::Broken(what);
            match (response.status().as_u16(), header(LOCATION)) {
                (200, _) => return Ok(Some(response)),
                (204, _) if matches!(wait, Wait::Document) => return Ok(Some(response)),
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
                    return Err(Attempt { failure: broken(format!("HTTP {status}")), retry: Some(wait) });
                }
                (status, _) => return Err(broken(format!("HTTP {status}")).into()),
            }
        }
        Err(Failure::Broken(format!("more than {MAX_REDIRECTS} redirects")).into())
    }

    fn send(&self, url: &Url, login: Option<&Login>, wait: &Wait) -> Result<Response, Attempt> {
        let has_answered = self.origins().get(&url.origin()).cloned().transpose()?.is_some();
        let request = match wait {
            Wait::Document => self.documents.client()?.get(url.clone()),
            Wait::File(headers) => self.files.client()?.get(url.clone()).headers(headers.clone()),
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
                let failure = if error.is_timeout() { too_slow() } else { Failure::Unreachable(root_cause(&error)) };
                if matches!(wait, Wait::File(_)) && (has_answered || !error.is_connect()) {
                    return Err(Attempt::repeatable(failure));
                }
                self.origins().entry(url.origin()).or_insert(Err(failure.clone()));
                Err(failure.into())
            }
            Err(error) => Err(Attempt::repeatable(Failure::Broken(root_cause(&error)))),
        }
    }
}

fn retry_after(value: &str) -> Option<Duration> {
    let until = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.trim().parse().ok().map(Duration::from_secs).or_else(until)
}
