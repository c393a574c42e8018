//! A registry of providers and modules on loopback, with real signed packages.

use std::{
    collections::{HashMap, VecDeque},
    io::{Cursor, Write},
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use pgp::{
    composed::{DetachedSignature, KeyType, SecretKeyParamsBuilder, SignedSecretKey},
    crypto::hash::HashAlgorithm,
    ser::Serialize,
    types::Password,
};
use rand::{SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use zip::write::SimpleFileOptions;

use super::{
    Sandbox,
    server::{Response, Server},
};

pub const PLATFORMS: [&str; 4] = ["darwin_arm64", "linux_amd64", "linux_arm64", "windows_amd64"];

/// RSA, because Terraform 0.13 refuses newer kinds.
pub fn new_key(seed: u64) -> SignedSecretKey {
    let mut params = SecretKeyParamsBuilder::default();
    params.key_type(KeyType::Rsa(2048)).can_certify(true).can_sign(true).primary_user_id("test@example.com".into());
    params.build().unwrap().generate(StdRng::seed_from_u64(seed)).unwrap()
}

pub static KEY: LazyLock<SignedSecretKey> = LazyLock::new(|| new_key(1));

pub fn sign(key: &SignedSecretKey, text: &[u8]) -> Vec<u8> {
    let signed = DetachedSignature::sign_binary_data(
        StdRng::seed_from_u64(0),
        &key.primary_key,
        &Password::empty(),
        HashAlgorithm::Sha256,
        text,
    );
    signed.unwrap().to_bytes().unwrap()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        let options =
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored).unix_permissions(0o755);
        zip.start_file(*name, options).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn package(source: &str, version: &str, platform: &str) -> Vec<u8> {
    let name = format!("terraform-provider-{}_v{version}", source.rsplit('/').next().unwrap());
    zip(&[(&name, format!("{source} {version} {platform}").as_bytes()), ("docs/LICENSE", b"none\n")])
}

#[derive(Default)]
struct Content {
    documents: HashMap<String, Value>,
    /// Each is sent once, except the last.
    responses: HashMap<String, VecDeque<Response>>,
    latency: Duration,
}

pub struct Registry {
    pub server: Server,
    content: Arc<Mutex<Content>>,
}

impl Registry {
    fn start(https: bool) -> Self {
        let content = Arc::new(Mutex::new(Content::default()));
        let shared = content.clone();
        let server = Server::start(https, move |request| {
            let latency = shared.lock().unwrap().latency;
            std::thread::sleep(latency);
            let mut content = shared.lock().unwrap();
            match content.responses.get_mut(&request.path) {
                Some(queue) if queue.len() > 1 => queue.pop_front().unwrap(),
                Some(queue) => queue[0].clone(),
                None => content.documents.get(&request.path).cloned().map_or(Response::status(404), Response::json),
            }
        });
        let registry = Self { server, content };
        registry.document(
            "/.well-known/terraform.json",
            json!({"providers.v1": "/v1/providers/", "modules.v1": "/v1/modules/"}),
        );
        registry
    }

    /// Stands in for both public registries, through `host` blocks in the sandbox's CLI configuration.
    pub fn public(sandbox: &Sandbox) -> Self {
        let registry = Self::start(false);
        registry.stand_in(sandbox);
        registry
    }

    pub fn stand_in(&self, sandbox: &Sandbox) {
        let url = self.server.url();
        let services = format!("\"providers.v1\" = \"{url}/v1/providers/\", \"modules.v1\" = \"{url}/v1/modules/\"");
        let block = |host| format!("host \"{host}\" {{\n  services = {{ {services} }}\n}}\n");
        sandbox.write("../home/.terraformrc", ["registry.terraform.io", "registry.opentofu.org"].map(block).concat());
    }

    /// An HTTPS registry with real service discovery, which the sandbox trusts.
    pub fn private(sandbox: &mut Sandbox) -> Self {
        let registry = Self::start(true);
        sandbox.write("../trusted.pem", registry.server.certificate.as_ref().unwrap());
        sandbox.set("SSL_CERT_FILE", sandbox.path("../trusted.pem"));
        registry
    }

    pub fn host(&self) -> String {
        format!("localhost:{}", self.server.port)
    }

    pub fn delay(&self, latency: Duration) {
        self.content.lock().unwrap().latency = latency;
    }

    pub fn document(&self, path: &str, value: Value) {
        self.edit(path, |document| *document = value);
    }

    pub fn edit(&self, path: &str, edit: impl FnOnce(&mut Value)) {
        edit(self.content.lock().unwrap().documents.entry(path.to_owned()).or_default());
    }

    /// Answers `path` with these in turn, and with the last from then on.
    pub fn respond(&self, path: &str, responses: impl IntoIterator<Item = Response>) {
        self.content.lock().unwrap().responses.insert(path.to_owned(), responses.into_iter().collect());
    }

    fn list_on(&self, source: &str, version: &str, platforms: &[&str]) {
        let platforms: Vec<_> = platforms
            .iter()
            .map(|name| name.split_once('_').unwrap())
            .map(|(os, arch)| json!({"os": os, "arch": arch}))
            .collect();
        self.edit(&format!("/v1/providers/{source}/versions"), |document| {
            let mut versions = document["versions"].as_array().cloned().unwrap_or_default();
            versions.insert(0, json!({"version": version, "protocols": ["5.0"], "platforms": platforms}));
            document["versions"] = versions.into();
        });
    }

    /// Lists versions that have no packages.
    pub fn list(&self, source: &str, versions: &[&str]) {
        versions.iter().for_each(|version| self.list_on(source, version, &PLATFORMS));
    }

    /// Answers the legacy lookup of `id`'s type.
    pub fn legacy(&self, id: &str, moved_to: Option<&str>, versions: &[&str]) {
        let source = format!("-/{}", id.split_once('/').unwrap().1);
        self.list(id, versions);
        self.list(&source, versions);
        self.edit(&format!("/v1/providers/{source}/versions"), |document| {
            (document["id"], document["moved_to"]) = (json!(id), json!(moved_to))
        });
    }

    /// Publishes one zip for each platform, with a signed checksum list under `/files/SOURCE/VERSION/`.
    pub fn publish_zips(&self, source: &str, version: &str, zips: &[(&str, Vec<u8>)]) {
        let (kind, dir) = (source.split_once('/').unwrap().1, format!("/files/{source}/{version}"));
        let key = KEY.to_public_key().to_armored_string(Default::default()).unwrap();
        let mut sums = format!("{:x}  terraform-provider-{kind}_{version}_manifest.json\n", Sha256::digest(version));
        for (platform, zip) in zips {
            let (name, sum) =
                (format!("terraform-provider-{kind}_{version}_{platform}.zip"), format!("{:x}", Sha256::digest(zip)));
            let (os, arch) = platform.split_once('_').unwrap();
            sums += &format!("{sum}  {name}\n");
            self.respond(&format!("{dir}/{platform}.zip"), [Response::bytes(&zip[..])]);
            let metadata = json!({
                "protocols": ["5.0"], "os": os, "arch": arch, "filename": name, "shasum": sum,
                "download_url": format!("{dir}/{platform}.zip"),
                "shasums_url": format!("{dir}/SUMS"), "shasums_signature_url": format!("{dir}/SUMS.sig"),
                "signing_keys": {"gpg_public_keys": [{"ascii_armor": key}]},
            });
            self.document(&format!("/v1/providers/{source}/{version}/download/{os}/{arch}"), metadata);
        }
        self.respond(&format!("{dir}/SUMS.sig"), [Response::bytes(sign(&KEY, sums.as_bytes()))]);
        self.respond(&format!("{dir}/SUMS"), [Response::bytes(sums.into_bytes())]);
        self.list_on(source, version, &zips.iter().map(|(platform, _)| *platform).collect::<Vec<_>>());
    }

    /// Publishes a small package for each of `PLATFORMS`. `init` never starts a plugin, so any bytes do.
    pub fn publish(&self, source: &str, version: &str) {
        self.publish_zips(source, version, &PLATFORMS.map(|platform| (platform, package(source, version, platform))));
    }

    pub fn publish_all(&self, source: &str, versions: &[&str]) {
        versions.iter().for_each(|version| self.publish(source, version));
    }

    /// Adds `packages` to each download reply of what `publish` published, as OpenTofu's registry has it.
    /// A platform's `h1:` is its name, without the underscore.
    pub fn list_packages(&self, source: &str, version: &str) {
        let listed = |platform: &str| {
            let zip = package(source, version, platform);
            let hashes = [format!("zh:{:x}", Sha256::digest(&zip)), format!("h1:{}", platform.replace('_', ""))];
            (platform.to_owned(), json!({"hashes": hashes, "package_size": zip.len()}))
        };
        for platform in PLATFORMS {
            self.edit(&format!("/v1/providers/{source}/{version}/download/{}", platform.replace('_', "/")), |reply| {
                reply["packages"] = Value::Object(PLATFORMS.map(listed).into_iter().collect())
            });
        }
    }

    /// Publishes these files as a version of `NAMESPACE/NAME/SYSTEM`, in a zip under `/files/`.
    pub fn publish_module(&self, source: &str, version: &str, files: &[(&str, &str)]) {
        let path = format!("/files/{source}/{version}.zip");
        let files: Vec<_> = files.iter().map(|(name, text)| (*name, text.as_bytes())).collect();
        self.respond(&path, [Response::bytes(zip(&files))]);
        self.publish_module_at(source, version, &path);
    }

    /// Lists a version of a module whose code is at `location`, such as a `Repository`'s source.
    pub fn publish_module_at(&self, source: &str, version: &str, location: &str) {
        let download = Response::status(204).header("X-Terraform-Get", location);
        self.respond(&format!("/v1/modules/{source}/{version}/download"), [download]);
        self.edit(&format!("/v1/modules/{source}/versions"), |document| {
            let mut versions = document["modules"][0]["versions"].as_array().cloned().unwrap_or_default();
            versions.push(json!({"version": version}));
            *document = json!({"modules": [{"versions": versions}]});
        });
    }

    /// How many zips were asked for since the last call.
    pub fn take_downloads(&self) -> usize {
        self.take_paths().iter().filter(|path| path.ends_with(".zip")).count()
    }

    pub fn take_downloads_of(&self, version: &str) -> usize {
        self.take_paths().iter().filter(|path| path.ends_with(".zip") && path.contains(version)).count()
    }

    /// Publishes a real plugin for this machine.
    pub fn publish_plugin(&self, source: &str, version: &str, binary: &[u8]) {
        let name = format!("terraform-provider-{}_v{version}", source.split_once('/').unwrap().1);
        self.publish_zips(source, version, &[(&super::engines::platform(), zip(&[(&name, binary)]))]);
    }

    /// The paths asked for since the last call, sorted.
    pub fn take_paths(&self) -> Vec<String> {
        let mut paths: Vec<_> = self.server.take_requests().into_iter().map(|request| request.path).collect();
        paths.sort();
        paths
    }
}
