//! State backends on loopback whose every request a test can step into: `http`, and as much of S3 and DynamoDB
//! as the `s3` backend uses. Signatures are not checked; `s3.rs` has a real server for that.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::server::{Request, Response, Server};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Http,
    S3WithTable,
    S3WithLockFile,
    S3Unlocked,
}

/// States and locks by path, and DynamoDB's items by `/table/` and their id.
#[derive(Clone, Default)]
pub struct Objects(pub BTreeMap<String, Vec<u8>>);

type Hook = Box<dyn FnMut(&Request, &mut Objects) -> Option<Response> + Send>;

pub struct Backend {
    pub kind: Kind,
    server: Server,
    objects: Arc<Mutex<Objects>>,
    hook: Arc<Mutex<Option<Hook>>>,
}

impl Kind {
    pub fn state(self, name: &str) -> String {
        format!("/{}/{name}", if self == Self::Http { "http" } else { "states" })
    }

    pub fn lock(self, name: &str) -> String {
        if self == Self::S3WithTable { format!("/table/states/{name}") } else { self.state(name) + ".tflock" }
    }

    /// Writes a state as an engine does, with its digest in the table left out.
    pub fn write(self, objects: &mut Objects, name: &str, state: Vec<u8>) {
        objects.0.remove(&format!("/table/states/{name}-md5"));
        objects.0.insert(self.state(name), state);
    }
}

impl Backend {
    pub fn start(kind: Kind) -> Self {
        let objects = Arc::<Mutex<Objects>>::default();
        let hook = Arc::<Mutex<Option<Hook>>>::default();
        let shared = (objects.clone(), hook.clone());
        let server = Server::start(false, move |request| {
            let mut objects = shared.0.lock().unwrap();
            let early = shared.1.lock().unwrap().as_mut().and_then(|hook| hook(request, &mut objects));
            early.unwrap_or_else(|| answer(request, &mut objects.0))
        });
        Self { kind, server, objects, hook }
    }

    /// `hook` runs before each request, and may answer it.
    pub fn before_each(&self, hook: impl FnMut(&Request, &mut Objects) -> Option<Response> + Send + 'static) {
        *self.hook.lock().unwrap() = Some(Box::new(hook));
    }

    pub fn objects(&self) -> MutexGuard<'_, Objects> {
        self.objects.lock().unwrap()
    }

    pub fn get(&self, name: &str) -> String {
        String::from_utf8(self.objects().0.get(&self.kind.state(name)).cloned().unwrap_or_default()).unwrap()
    }

    pub fn put(&self, name: &str, state: &str) {
        self.kind.write(&mut self.objects(), name, state.into());
    }

    pub fn is_locked(&self, name: &str) -> bool {
        self.objects().0.contains_key(&self.kind.lock(name))
    }

    pub fn settings(&self, name: &str) -> String {
        let url = self.server.url();
        let locking = match self.kind {
            Kind::Http => {
                return ["address", "lock_address", "unlock_address"]
                    .map(|key| format!("{key} = \"{url}/http/{name}\"\n"))
                    .concat();
            }
            Kind::S3WithTable => format!("dynamodb_table = \"locks\"\ndynamodb_endpoint = \"{url}\"\n"),
            Kind::S3WithLockFile => "use_lockfile = true\n".to_owned(),
            Kind::S3Unlocked => String::new(),
        };
        let flags = [
            "force_path_style",
            "skip_credentials_validation",
            "skip_metadata_api_check",
            "skip_requesting_account_id",
        ];
        format!(
            "bucket = \"states\"\nkey = \"{name}\"\nregion = \"us-east-1\"\nendpoint = \"{url}\"\n\
             access_key = \"test\"\nsecret_key = \"hunter2\"\n{locking}{}",
            flags.map(|flag| format!("{flag} = true\n")).concat()
        )
    }

    pub fn block(&self, settings: &str) -> String {
        let kind = if self.kind == Kind::Http { "http" } else { "s3" };
        format!("terraform {{\n  backend \"{kind}\" {{\n{settings}  }}\n}}\n")
    }
}

fn answer(request: &Request, objects: &mut BTreeMap<String, Vec<u8>>) -> Response {
    if let Some(target) = request.headers.get("x-amz-target") {
        return dynamodb(target, &serde_json::from_slice(&request.body).unwrap(), objects);
    }
    let path = request.path.split('?').next().unwrap().to_owned();
    let lock = format!("{path}.tflock");
    let etag = objects.get(&path).map(|bytes| format!("\"{:x}\"", Sha256::digest(bytes)));
    let is_refused = request.headers.get("if-match").is_some_and(|wanted| Some(wanted) != etag.as_ref())
        || (request.headers.contains_key("if-none-match") && etag.is_some());
    match (request.method.as_str(), etag) {
        ("GET", _) if path.trim_end_matches('/') == "/states" => return Response::bytes(&b"<ListBucketResult/>"[..]),
        // The server sends a body even for HEAD, so the connection cannot be used again.
        ("GET" | "HEAD", Some(etag)) => {
            let response = Response::bytes(&objects[&path][..]).header("Connection", "close");
            return if path.starts_with("/http") { response } else { response.header("ETag", &etag) };
        }
        ("GET" | "HEAD", None) => return Response::status(404),
        ("LOCK", _) if objects.contains_key(&lock) => return Response::bytes(&objects[&lock][..]).with_status(423),
        ("LOCK", _) => objects.insert(lock, request.body.clone()),
        ("UNLOCK", _) => objects.remove(&lock),
        ("DELETE", _) => objects.remove(&path),
        _ if is_refused => return Response::status(412),
        _ => objects.insert(path, request.body.clone()),
    };
    Response::status(200)
}

fn dynamodb(target: &str, input: &Value, objects: &mut BTreeMap<String, Vec<u8>>) -> Response {
    let item = input.get("Item").unwrap_or(&input["Key"]);
    let key = format!("/table/{}", item["LockID"]["S"].as_str().unwrap());
    match (target.rsplit('.').next().unwrap(), objects.get(&key)) {
        ("GetItem", Some(found)) => {
            return Response::json(json!({"Item": serde_json::from_slice::<Value>(found).unwrap()}));
        }
        ("PutItem", Some(_)) if input.get("ConditionExpression").is_some() => {
            return Response::json(json!({"__type": "dynamodb#ConditionalCheckFailedException"})).with_status(400);
        }
        ("PutItem", _) => objects.insert(key, item.to_string().into_bytes()),
        ("DeleteItem", _) => objects.remove(&key),
        _ => None,
    };
    Response::json(json!({}))
}
