//! A real S3-compatible server on loopback.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    process::{Child, Stdio},
    time::{Duration, Instant},
};

use super::{Sandbox, engines};

pub struct S3 {
    process: Child,
    port: u16,
}

impl S3 {
    /// Starts it with one empty bucket, and gives the sandbox its credentials.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        let names = [
            "master.port",
            "master.port.grpc",
            "volume.port",
            "volume.port.grpc",
            "filer.port",
            "filer.port.grpc",
            "s3.port.grpc",
            "s3.port",
        ];
        // Below the range that the system hands out, so that no other test takes one meanwhile.
        let ports: Vec<u16> =
            (21_000..30_000).filter(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).take(names.len()).collect();
        let identities = r#"{"identities": [{"name": "anonymous", "actions": ["Admin"]},
            {"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": "test", "secretKey": "test-secret"}]}]}"#;
        sandbox.write("../s3/identities.json", identities);
        let mut command = sandbox.command(engines::installed("seaweedfs", "weed"));
        command.current_dir(sandbox.path("../s3")).stdout(Stdio::null()).stderr(Stdio::null());
        command.args("server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -s3 -s3.config=identities.json -s3.port.iceberg=0".split(' '));
        command.args("-master.volumeSizeLimitMB=16 -volume.max=32 -volume.minFreeSpace=0 -master.raftHashicorp -master.electionTimeout=1s".split(' '));
        command.args(names.iter().zip(&ports).map(|(name, port)| format!("-{name}={port}")));
        let server = Self { process: command.spawn().unwrap(), port: ports[names.len() - 1] };
        let deadline = Instant::now() + Duration::from_secs(180);
        while server.put("/states", "").is_none()
            | server.put("/states/probe", "x").is_none_or(|reply| !reply.contains(" 200 "))
        {
            assert!(Instant::now() < deadline, "the S3 server did not start");
            std::thread::sleep(Duration::from_millis(300));
        }
        [
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test-secret"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]
        .iter()
        .for_each(|(name, value)| sandbox.set(name, value));
        server
    }

    fn put(&self, path: &str, body: &str) -> Option<String> {
        let (mut stream, mut reply) = (TcpStream::connect(("127.0.0.1", self.port)).ok()?, String::new());
        stream.set_read_timeout(Some(Duration::from_secs(30))).ok()?;
        write!(
            stream,
            "PUT {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .ok()?;
        stream.read_to_string(&mut reply).ok().map(|_| reply)
    }

    /// A backend block that every engine from 0.12 on accepts.
    pub fn backend(&self, key: &str) -> String {
        let flags = [
            "force_path_style",
            "skip_credentials_validation",
            "skip_metadata_api_check",
            "skip_requesting_account_id",
        ]
        .map(|flag| format!("    {flag} = true\n"));
        let place = format!(
            "    bucket = \"states\"\n    key = \"{key}\"\n    region = \"us-east-1\"\n    endpoint = \"http://127.0.0.1:{}\"\n",
            self.port
        );
        format!("terraform {{\n  backend \"s3\" {{\n{place}{}  }}\n}}\n", flags.concat())
    }
}

impl Drop for S3 {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
