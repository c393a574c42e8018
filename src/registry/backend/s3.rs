//! The `s3` backend's object, and its two kinds of lock: a `.tflock` object, and an item in a DynamoDB table.

use std::{collections::BTreeMap, io::Read, path::Path};

use reqwest::{
    Method,
    blocking::{Client, Response},
};
use serde_json::{Value, json};
use url::Url;

use super::{
    object::{Error, Lock, Payload, StateObject, StoredState, accepted, holder_id},
    settings::Settings,
    signer::Signer,
};
use crate::syntax::url::percent_encoded;

const SSE: &str = "x-amz-server-side-encryption";
const KMS: &str = "x-amz-server-side-encryption-aws-kms-key-id";

type Headers = BTreeMap<&'static str, String>;

pub struct S3 {
    signer: Signer,
    url: Url,
    /// What the settings ask of every object that is written.
    headers: Headers,
    lock_file: Option<Url>,
    table: Option<Table>,
}

struct Table {
    url: Url,
    name: String,
    /// `BUCKET/KEY`.
    item: String,
}

impl S3 {
    pub fn new(client: Client, settings: &Settings, workspace: &str) -> Result<Self, String> {
        let unsupported = ["role_arn", "assume_role", "assume_role_with_web_identity", "sse_customer_key"];
        if let Some(key) = unsupported.iter().find(|key| settings.recorded.settings.contains_key(**key)) {
            return Err(format!("provup cannot write directly to a backend that uses `{key}`"));
        }
        let signer = Signer::new(client, settings)?;
        let endpoint = |service: &str, old_key| {
            let default = || format!("https://{service}.{}.amazonaws.com", signer.region);
            Url::parse(&settings.endpoint(service, old_key).unwrap_or_else(default)).map_err(|cause| cause.to_string())
        };
        let bucket = settings.required("bucket", &[])?;
        let mut key = settings.required("key", &[])?;
        if workspace != "default" {
            let prefix =
                settings.recorded.settings.get("workspace_key_prefix").and_then(Value::as_str).unwrap_or("env:");
            key = format!("{prefix}/{workspace}/{key}").trim_start_matches('/').to_owned();
        }
        let is_path_style = settings.is_on("use_path_style") || settings.is_on("force_path_style");
        let object = |key: &str| object_url(endpoint("s3", "endpoint")?, &bucket, key, is_path_style);
        let table = |name| -> Result<Table, String> {
            Ok(Table { url: endpoint("dynamodb", "dynamodb_endpoint")?, name, item: format!("{bucket}/{key}") })
        };
        let mut headers = Headers::from([("content-type", "application/json".to_owned())]);
        headers.extend(settings.recorded.text("acl").map(|acl| ("x-amz-acl", acl)));
        match settings.recorded.text("kms_key_id") {
            _ if !settings.is_on("encrypt") => {}
            Some(id) => headers.extend([(SSE, "aws:kms".to_owned()), (KMS, id)]),
            None => headers.extend([(SSE, "AES256".to_owned())]),
        }
        Ok(Self {
            url: object(&key)?,
            headers,
            lock_file: settings.is_on("use_lockfile").then(|| object(&format!("{key}.tflock"))).transpose()?,
            table: settings.recorded.text("dynamodb_table").map(table).transpose()?,
            signer,
        })
    }

    fn send_without_body(&self, method: Method, url: &Url) -> Result<Response, Error> {
        self.signer.send("s3", method, url, Headers::new(), Payload::text(""))
    }

    fn put(&self, url: &Url, payload: Payload, extra: Headers) -> Result<Response, Error> {
        let mut headers = self.headers.clone();
        headers.extend(extra);
        headers.insert("content-md5", payload.md5.clone());
        self.signer.send("s3", Method::PUT, url, headers, payload)
    }

    fn call_dynamodb(&self, table: &Table, action: &str, mut input: Value) -> Result<Response, Error> {
        input["TableName"] = table.name.clone().into();
        let headers = Headers::from([
            ("content-type", "application/x-amz-json-1.0".to_owned()),
            ("x-amz-target", format!("DynamoDB_20120810.{action}")),
        ]);
        self.signer.send("dynamodb", Method::POST, &table.url, headers, Payload::text(input.to_string()))
    }

    fn delete_item(&self, table: &Table, item: &str) -> Result<(), Error> {
        accepted(self.call_dynamodb(table, "DeleteItem", json!({"Key": {"LockID": {"S": item}}}))?).map(drop)
    }

    fn file_holder(&self, url: &Url) -> Result<Option<String>, Error> {
        Ok(holder_id(StoredState::new(self.send_without_body(Method::GET, url)?)?))
    }

    fn item_holder(&self, table: &Table) -> Result<Option<String>, Error> {
        let input = json!({"Key": {"LockID": {"S": table.item}}, "ConsistentRead": true});
        let reply = small_json(accepted(self.call_dynamodb(table, "GetItem", input)?)?);
        Ok(reply["Item"]["Info"]["S"].as_str().and_then(|info| holder_id(info.as_bytes())))
    }

    fn lock_by_file(&self, url: &Url, lock: &Lock) -> Result<(), Error> {
        let response = self.put(url, Payload::text(lock.json()), Headers::from([("if-none-match", "*".to_owned())]))?;
        match response.status().as_u16() {
            409 | 412 => lock.take_over(self.file_holder(url)?),
            _ => accepted(response).map(drop),
        }
    }

    fn lock_by_item(&self, table: &Table, lock: &Lock) -> Result<(), Error> {
        let item = json!({"LockID": {"S": table.item}, "Info": {"S": lock.json()}});
        let input = json!({"Item": item, "ConditionExpression": "attribute_not_exists(LockID)"});
        let response = self.call_dynamodb(table, "PutItem", input)?;
        if response.status().as_u16() != 400 {
            return accepted(response).map(drop);
        }
        match small_json(response)["__type"].as_str() {
            Some(kind) if kind.ends_with("ConditionalCheckFailedException") => lock.take_over(self.item_holder(table)?),
            _ => Err(Error::Refused(400)),
        }
    }
}

fn small_json(response: Response) -> Value {
    serde_json::from_reader(response.take(1 << 20)).unwrap_or_default()
}

fn object_url(mut url: Url, bucket: &str, key: &str, is_path_style: bool) -> Result<Url, String> {
    let host = url.domain().filter(|_| !is_path_style && !bucket.contains('.')).map(|host| format!("{bucket}.{host}"));
    let path = match host {
        Some(host) => url.set_host(Some(&host)).map(|()| key.to_owned()).map_err(|cause| cause.to_string())?,
        None => format!("{bucket}/{key}"),
    };
    url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), percent_encoded(&path)));
    Ok(url)
}

impl StateObject for S3 {
    fn lock(&self, lock: &Lock) -> Result<(), Error> {
        if let Some(url) = &self.lock_file {
            self.lock_by_file(url, lock)?;
        }
        let Some(table) = &self.table else { return Ok(()) };
        // Half of the locks would only be in the way.
        self.lock_by_item(table, lock).inspect_err(|_| drop(self.unlock(lock)))
    }

    fn unlock(&self, lock: &Lock) -> Result<(), Error> {
        if let Some(url) = &self.lock_file
            && self.file_holder(url)?.as_ref() == Some(&lock.id)
        {
            accepted(self.send_without_body(Method::DELETE, url)?)?;
        }
        match &self.table {
            Some(table) if self.item_holder(table)?.as_ref() == Some(&lock.id) => self.delete_item(table, &table.item),
            _ => Ok(()),
        }
    }

    fn read(&self) -> Result<StoredState, Error> {
        StoredState::new(self.send_without_body(Method::GET, &self.url)?)
    }

    fn write(&self, file: &Path, read: &StoredState, _: &Lock) -> Result<(), Error> {
        // The new object is encrypted as the old one is, and replaces that very one.
        let mut headers: Headers = [SSE, KMS].into_iter().filter_map(|name| Some((name, read.header(name)?))).collect();
        if self.headers.contains_key(SSE) {
            headers.clear();
        }
        headers.extend(read.etag().map(|etag| ("if-match", etag)));
        if !read.exists() {
            headers.insert("if-none-match", "*".to_owned());
        }
        // The engine refuses an object whose MD5 is not the one in the table. It accepts a missing one.
        if let Some(table) = &self.table {
            self.delete_item(table, &format!("{}-md5", table.item))?;
        }
        accepted(self.put(&self.url, Payload::file(file)?, headers)?).map(drop)
    }
}
