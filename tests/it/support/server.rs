//! A small HTTP or HTTPS server on loopback that records what it is asked.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, BufWriter, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivateKeyDer};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub body: Vec<u8>,
    pub headers: HashMap<String, String>,
}

#[derive(Clone)]
pub struct Response {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Arc<[u8]>,
    is_cut: bool,
}

impl Response {
    pub fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Arc::new([]), is_cut: false }
    }

    pub fn bytes(body: impl Into<Arc<[u8]>>) -> Self {
        Self { body: body.into(), ..Self::status(200) }.header("Content-Type", "application/json")
    }

    pub fn json(value: serde_json::Value) -> Self {
        Self::bytes(value.to_string().into_bytes())
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    /// Sends half of the body, then hangs up.
    pub fn cut(self) -> Self {
        Self { is_cut: true, ..self }
    }
}

type Handler = dyn Fn(&Request) -> Response + Send + Sync;

pub struct Server {
    pub port: u16,
    /// The self-signed certificate of an HTTPS server, in PEM.
    pub certificate: Option<String>,
    log: Arc<Mutex<Vec<Request>>>,
    stopped: Arc<AtomicBool>,
}

/// Like `openssl req -x509`, this makes one certificate that is both authority and server.
fn tls() -> (String, Arc<ServerConfig>) {
    let mut params = CertificateParams::new(["localhost".to_owned()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let key = KeyPair::generate().unwrap();
    let certificate = params.self_signed(&key).unwrap();
    let private = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    #[expect(deprecated, reason = "provup is built with ring alone")]
    let config =
        ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate.der().clone()], private);
    (certificate.pem(), Arc::new(config.unwrap()))
}

impl Server {
    pub fn start(https: bool, handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (certificate, config) = https.then(tls).unzip();
        let server = Self {
            port: listener.local_addr().unwrap().port(),
            certificate,
            log: Arc::default(),
            stopped: Arc::default(),
        };
        let (log, stopped) = (server.log.clone(), server.stopped.clone());
        let handler: Arc<Handler> = Arc::new(move |request| {
            log.lock().unwrap().push(request.clone());
            handler(request)
        });
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::SeqCst)) {
                let (handler, config) = (handler.clone(), config.clone());
                stream.set_nodelay(true).unwrap();
                thread::spawn(move || match config {
                    Some(config) => serve(StreamOwned::new(ServerConnection::new(config).unwrap(), stream), &*handler),
                    None => serve(stream, &*handler),
                });
            }
        });
        server
    }

    /// A static HTTPS server for `dir`.
    pub fn files(dir: std::path::PathBuf) -> Self {
        Self::start(true, move |request| {
            std::fs::read(dir.join(&request.path[1..])).map_or(Response::status(404), Response::bytes)
        })
    }

    pub fn url(&self) -> String {
        format!("{}:{}", if self.certificate.is_some() { "https://localhost" } else { "http://127.0.0.1" }, self.port)
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

fn serve(stream: impl Read + Write, handler: &Handler) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut lines = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let [method, path] = [0, 1].map(|index| first.split(' ').nth(index).unwrap_or_default().to_owned());
        let header = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers: HashMap<_, _> = lines.filter_map(header).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut body).ok()?;
        let is_head = method == "HEAD";
        let Response { status, headers, body, is_cut } = handler(&Request { method, path, body, headers });
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        // A short answer goes out in one piece, so that no client loses its body and repeats a request for a lock.
        let mut out = BufWriter::new(stream.get_mut());
        out.write_all(format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n{headers}\r\n", body.len()).as_bytes())
            .ok()?;
        let body = if is_head { &[] } else { &body[..] };
        out.write_all(&body[..body.len() / if is_cut { 2 } else { 1 }]).and_then(|()| out.flush()).ok()?;
        if is_cut {
            return None;
        }
    }
}
