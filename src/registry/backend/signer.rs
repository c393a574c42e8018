//! Requests with AWS Signature Version 4.

use std::{collections::BTreeMap, time::SystemTime};

use reqwest::{
    Method,
    blocking::{Client, Response},
};
use ring::hmac;
use sha2::{Digest, Sha256};
use url::Url;

use super::{
    object::{Error, Payload, send},
    settings::Settings,
};

pub struct Signer {
    client: Client,
    pub region: String,
    key_id: String,
    secret: String,
    token: Option<String>,
}

impl Signer {
    pub fn new(client: Client, settings: &Settings) -> Result<Self, String> {
        Ok(Self {
            client,
            region: settings.need("region", &["AWS_REGION", "AWS_DEFAULT_REGION"])?,
            key_id: settings
                .need("access_key", &["AWS_ACCESS_KEY_ID"])
                .map_err(|why| why + "; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and restore again")?,
            secret: settings.need("secret_key", &["AWS_SECRET_ACCESS_KEY"])?,
            token: settings.get("token", &["AWS_SESSION_TOKEN"]),
        })
    }

    pub fn send(
        &self,
        service: &str,
        method: Method,
        url: &Url,
        mut headers: BTreeMap<&str, String>,
        Payload { body, sha256: payload, .. }: Payload,
    ) -> Result<Response, Error> {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace([':', '-'], "");
        let host = url[url::Position::BeforeHost..url::Position::AfterPort].to_owned();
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
