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
            region: settings.required("region", &["AWS_REGION", "AWS_DEFAULT_REGION"])?,
            key_id: settings
                .required("access_key", &["AWS_ACCESS_KEY_ID"])
                .map_err(|why| why + "; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and restore again")?,
            secret: settings.required("secret_key", &["AWS_SECRET_ACCESS_KEY"])?,
            token: settings.get("token", &["AWS_SESSION_TOKEN"]),
        })
    }

    pub fn send(
        &self,
        service: &str,
        method: Method,
        url: &Url,
        mut headers: BTreeMap<&str, String>,
        payload: Payload,
    ) -> Result<Response, Error> {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace([':', '-'], "");
        headers.insert("host", url[url::Position::BeforeHost..url::Position::AfterPort].to_owned());
        headers.insert("x-amz-content-sha256", payload.sha256.clone());
        headers.insert("x-amz-date", time.clone());
        if let Some(token) = &self.token {
            headers.insert("x-amz-security-token", token.clone());
        }
        let signed_headers = headers.keys().copied().collect::<Vec<_>>().join(";");
        let header_lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        let canonical_request =
            format!("{method}\n{}\n\n{header_lines}\n{signed_headers}\n{}", url.path(), payload.sha256);
        let scope = format!("{}/{}/{service}/aws4_request", &time[..8], self.region);
        let string_to_sign = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{:x}", Sha256::digest(canonical_request));
        let signature = self.signature(&scope, &string_to_sign);
        let credential = format!("{}/{scope}", self.key_id);
        headers.insert(
            "authorization",
            format!("AWS4-HMAC-SHA256 Credential={credential}, SignedHeaders={signed_headers}, Signature={signature}"),
        );
        let mut request = self.client.request(method, url.clone());
        for (name, value) in headers {
            request = request.header(name, value);
        }
        send(request.body(payload.body))
    }

    /// In hexadecimal. The signing key is the secret, run through an HMAC with each part of the scope.
    fn signature(&self, scope: &str, string_to_sign: &str) -> String {
        let mut key = format!("AWS4{}", self.secret).into_bytes();
        for part in scope.split('/') {
            key = hmac_sha256(&key, part);
        }
        hmac_sha256(&key, string_to_sign).iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

fn hmac_sha256(key: &[u8], text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes()).as_ref().to_vec()
}
