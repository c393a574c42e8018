//! Writes a backup's exact bytes to an `http` or `s3` backend, which no engine can do: each stamps
//! what it writes with its own version. The object is read first, and replaced only if it is the
//! state that was just restored.

use std::{
    collections::BTreeMap,
    env, io,
    path::Path,
    time::{Duration, SystemTime},
};

use md5::Md5;
use reqwest::{
    Method,
    blocking::{Client, RequestBuilder, Response},
};
use ring::hmac;
use sha2::{Digest, Sha256};
use url::Url;

use super::tls;
use crate::syntax::{state::Stub, url::percent_encoded};

type Outcome<T = ()> = Result<T, String>;

pub fn overwrite(stub: Option<Stub>, workspace: &str, is_expected: Expectation, copy: &Path) -> Outcome {
    let settings = Settings(stub.ok_or("the backend's settings were not recorded")?);
    let client = tls::client(Duration::from_secs(10), Duration::from_secs(600))?;
    let bytes = std::fs::read(copy).map_err(|cause| cause.to_string())?;
    match settings.0.kind.as_str() {
        "http" => to_http(&client, &settings, is_expected, bytes),
        "s3" => to_s3(&client, &settings, workspace, is_expected, bytes),
        other => Err(format!("only the new engine can write to a `{other}` backend, and it stamps its own version")),
    }
}

struct Settings(Stub);

impl Settings {
    /// A backend's argument, or else the first of the variables that stand in for it.
    fn get(&self, key: &str, variables: &[&str]) -> Option<String> {
        self.0
            .text(key)
            .or_else(|| variables.iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty())))
    }

    fn need(&self, key: &str, variables: &[&str]) -> Outcome<String> {
        self.get(key, variables).ok_or_else(|| format!("the backend's `{key}` is not known"))
    }

    fn endpoint(&self, service: &str, old_key: &str, region: &str) -> Outcome<Url> {
        let upper = service.to_uppercase();
        let variables = [&format!("AWS_ENDPOINT_URL_{upper}"), &format!("AWS_{upper}_ENDPOINT"), "AWS_ENDPOINT_URL"];
        let nested = self.0.settings.get("endpoints").and_then(|all| all[service].as_str()).map(String::from);
        let named =
            nested.or_else(|| self.get(old_key, &variables)).unwrap_or(format!("{service}.{region}.amazonaws.com"));
        Url::parse(&if named.contains("://") { named } else { format!("https://{named}") })
            .map_err(|cause| cause.to_string())
    }
}

fn send(request: RequestBuilder) -> Outcome<Response> {
    let response = request.send().map_err(|error| tls::root_cause(&error.without_url()))?;
    if response.status().is_success() {
        Ok(response)
    } else {
        Err(format!("the backend answered a direct request with HTTP {}", response.status().as_u16()))
    }
}

/// Says whether the object that a backend holds is the one to replace.
pub type Expectation<'a> = &'a dyn Fn(&mut dyn io::Read) -> bool;

fn expect(mut response: Response, is_expected: Expectation) -> Outcome {
    if is_expected(&mut response) {
        Ok(())
    } else {
        Err("a direct request found another state than the restored one".to_owned())
    }
}

fn to_http(client: &Client, settings: &Settings, is_expected: Expectation, bytes: Vec<u8>) -> Outcome {
    let address = settings.need("address", &["TF_HTTP_ADDRESS"])?;
    let request = |method| match settings.get("username", &["TF_HTTP_USERNAME"]) {
        Some(user) => {
            client.request(method, &address).basic_auth(user, settings.get("password", &["TF_HTTP_PASSWORD"]))
        }
        None => client.request(method, &address),
    };
    expect(send(request(Method::GET))?, is_expected)?;
    let method = settings
        .get("update_method", &["TF_HTTP_UPDATE_METHOD"])
        .and_then(|name| name.parse().ok())
        .unwrap_or(Method::POST);
    send(request(method).header("content-type", "application/json").body(bytes)).map(drop)
}

fn to_s3(client: &Client, settings: &Settings, workspace: &str, is_expected: Expectation, bytes: Vec<u8>) -> Outcome {
    if let Some(key) = ["role_arn", "assume_role", "assume_role_with_web_identity", "sse_customer_key"]
        .iter()
        .find(|key| settings.0.settings.contains_key(**key))
    {
        return Err(format!("provup cannot write directly to a backend that uses `{key}`"));
    }
    let signer = Signer {
        client,
        region: settings.need("region", &["AWS_REGION", "AWS_DEFAULT_REGION"])?,
        key_id: settings
            .need("access_key", &["AWS_ACCESS_KEY_ID"])
            .map_err(|why| why + "; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and restore with --force")?,
        secret: settings.need("secret_key", &["AWS_SECRET_ACCESS_KEY"])?,
        token: settings.get("token", &["AWS_SESSION_TOKEN"]),
    };
    let (bucket, mut key) = (settings.need("bucket", &[])?, settings.need("key", &[])?);
    if workspace != "default" {
        let prefix =
            settings.0.settings.get("workspace_key_prefix").and_then(|prefix| prefix.as_str()).unwrap_or("env:");
        key = format!("{prefix}/{workspace}/{key}").trim_start_matches('/').to_owned();
    }
    let mut url = settings.endpoint("s3", "endpoint", &signer.region)?;
    let is_path_style =
        ["use_path_style", "force_path_style"].iter().any(|key| settings.0.text(key).as_deref() == Some("true"));
    let path =
        match url.domain().filter(|_| !is_path_style && !bucket.contains('.')).map(|host| format!("{bucket}.{host}")) {
            Some(host) => url.set_host(Some(&host)).map(|()| key.clone()).map_err(|cause| cause.to_string())?,
            None => format!("{bucket}/{key}"),
        };
    url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), percent_encoded(&path)));

    let current = signer.send("s3", Method::GET, &url, BTreeMap::new(), Vec::new())?;
    let mut headers = BTreeMap::from([("content-type", "application/json".to_owned())]);
    // The new object is encrypted as the old one is, and replaces that very one.
    const SSE: &str = "x-amz-server-side-encryption";
    const KMS: &str = "x-amz-server-side-encryption-aws-kms-key-id";
    for (theirs, ours) in [("etag", "if-match"), (SSE, SSE), (KMS, KMS)] {
        headers.extend(
            current.headers().get(theirs).and_then(|value| value.to_str().ok()).map(|value| (ours, value.to_owned())),
        );
    }
    headers.extend(settings.0.text("acl").map(|acl| ("x-amz-acl", acl)));
    expect(current, is_expected)?;

    // With a lock table, the engine refuses an object whose MD5 is not the one recorded there.
    // A missing record is accepted, so it goes first.
    if let Some(table) = settings.0.text("dynamodb_table") {
        let item = serde_json::json!({"TableName": table, "Key": {"LockID": {"S": format!("{bucket}/{key}-md5")}}});
        let call = BTreeMap::from([
            ("content-type", "application/x-amz-json-1.0".to_owned()),
            ("x-amz-target", "DynamoDB_20120810.DeleteItem".to_owned()),
        ]);
        signer.send(
            "dynamodb",
            Method::POST,
            &settings.endpoint("dynamodb", "dynamodb_endpoint", &signer.region)?,
            call,
            item.to_string().into_bytes(),
        )?;
    }
    headers.insert("content-md5", base64::Engine::encode(&base64::prelude::BASE64_STANDARD, Md5::digest(&bytes)));
    signer.send("s3", Method::PUT, &url, headers, bytes).map(drop)
}

/// AWS Signature Version 4.
struct Signer<'a> {
    client: &'a Client,
    region: String,
    key_id: String,
    secret: String,
    token: Option<String>,
}

impl Signer<'_> {
    fn send(
        &self,
        service: &str,
        method: Method,
        url: &Url,
        mut headers: BTreeMap<&str, String>,
        body: Vec<u8>,
    ) -> Outcome<Response> {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace([':', '-'], "");
        let (payload, host) = (
            format!("{:x}", Sha256::digest(&body)),
            url[url::Position::BeforeHost..url::Position::AfterPort].to_owned(),
        );
        headers.extend([("host", host), ("x-amz-content-sha256", payload.clone()), ("x-amz-date", time.clone())]);
        headers.extend(self.token.clone().map(|token| ("x-amz-security-token", token)));
        let names = headers.keys().copied().collect::<Vec<_>>().join(";");
        let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        let request = Sha256::digest(format!("{method}\n{}\n\n{lines}\n{names}\n{payload}", url.path()));
        let scope = format!("{}/{}/{service}/aws4_request", &time[..8], self.region);
        let text = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{request:x}");
        let sign = |key: Vec<u8>, part: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        };
        let signature = scope.split('/').chain([text.as_str()]).fold(format!("AWS4{}", self.secret).into_bytes(), sign);
        let signature: String = signature.iter().map(|byte| format!("{byte:02x}")).collect();
        headers.insert(
            "authorization",
            format!(
                "AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders={names}, Signature={signature}",
                self.key_id
            ),
        );
        send(
            headers
                .into_iter()
                .fold(self.client.request(method, url.clone()), |request, (name, value)| request.header(name, value))
                .body(body),
        )
    }
}
