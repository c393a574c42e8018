//! The `http` backend's protocol.

use std::path::Path;

use reqwest::{
    Method,
    blocking::{Client, RequestBuilder},
};
use url::Url;

use super::{
    object::{Error, Lock, Payload, StateObject, StoredState, accepted, holder_id, send},
    settings::Settings,
};

pub struct Http {
    client: Client,
    address: Url,
    update: Method,
    lock: Option<(Method, Url)>,
    unlock: Option<(Method, Url)>,
    login: Option<(String, Option<String>)>,
    /// OpenTofu's `headers`.
    headers: Vec<(String, String)>,
}

impl Http {
    pub fn new(client: Client, settings: &Settings) -> Result<Self, String> {
        let get = |key: &str| settings.get(key, &[&format!("TF_HTTP_{}", key.to_uppercase())]);
        let invalid = |key: &str| format!("the backend's `{key}` is not valid");
        let url = |key: &str| get(key).map(|text| Url::parse(&text).map_err(|_| invalid(key))).transpose();
        let method =
            |key: &str, default: &str| get(key).as_deref().unwrap_or(default).parse().map_err(|_| invalid(key));
        let lock = method("lock_method", "LOCK")?;
        let unlock = method("unlock_method", "UNLOCK")?;
        let headers =
            settings.recorded.settings.get("headers").and_then(|headers| headers.as_object()).into_iter().flatten();
        Ok(Self {
            client,
            address: url("address")?.ok_or("the backend's `address` is not known")?,
            update: method("update_method", "POST")?,
            lock: url("lock_address")?.map(|url| (lock, url)),
            unlock: url("unlock_address")?.map(|url| (unlock, url)),
            login: get("username").map(|user| (user, get("password"))),
            headers: headers.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))).collect(),
        })
    }

    fn request(&self, method: &Method, url: &Url) -> RequestBuilder {
        let mut request = self.client.request(method.clone(), url.clone());
        if let Some((user, password)) = &self.login {
            request = request.basic_auth(user, password.as_ref());
        }
        self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    fn upload(&self, method: &Method, url: &Url, Payload { body, md5, .. }: Payload) -> RequestBuilder {
        self.request(method, url).header("content-type", "application/json").header("content-md5", md5).body(body)
    }
}

impl StateObject for Http {
    fn lock(&self, lock: &Lock) -> Result<(), Error> {
        let Some((method, url)) = &self.lock else { return Ok(()) };
        let response = send(self.upload(method, url, Payload::text(lock.json())))?;
        match response.status().as_u16() {
            409 | 423 => lock.take_over(holder_id(response)),
            _ => accepted(response).map(drop),
        }
    }

    fn unlock(&self, lock: &Lock) -> Result<(), Error> {
        let Some((method, url)) = self.unlock.as_ref().filter(|_| self.lock.is_some()) else { return Ok(()) };
        accepted(send(self.upload(method, url, Payload::text(lock.json())))?).map(drop)
    }

    fn read(&self) -> Result<StoredState, Error> {
        StoredState::new(send(self.request(&Method::GET, &self.address))?)
    }

    fn write(&self, file: &Path, read: &StoredState, lock: &Lock) -> Result<(), Error> {
        let mut url = self.address.clone();
        if self.lock.is_some() {
            url.query_pairs_mut().append_pair("ID", &lock.id);
        }
        let mut request = self.upload(&self.update, &url, Payload::file(file)?);
        if let Some(etag) = read.etag() {
            request = request.header("if-match", etag);
        }
        accepted(send(request)?).map(drop)
    }
}
