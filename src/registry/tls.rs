//! The HTTP client. It trusts what the engine trusts: the system's certificates, or `SSL_CERT_FILE` and `SSL_CERT_DIR`.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use reqwest::blocking::Client;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};

/// A client that follows no redirect by itself.
pub fn client(connect_timeout: Duration, timeout: Duration) -> Result<Client, String> {
    let builder = Client::builder()
        .user_agent(concat!("provup/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(connect_timeout)
        .timeout(timeout);
    builder
        .tls_backend_preconfigured(config().map_err(|error| error.to_string())?)
        .build()
        .map_err(|error| root_cause(&error))
}

pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn config() -> Result<ClientConfig, Error> {
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds quickly and with a C compiler alone"
    )]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Verifier { provider: provider.clone(), trusted: OnceLock::new() };
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

/// The standard verifier, with two differences. It loads the roots at the first handshake, so plain
/// HTTP works on a machine with none. And like Go, it accepts a self-signed server certificate that
/// is itself trusted, which is what `openssl req -x509` makes.
#[derive(Debug)]
struct Verifier {
    provider: Arc<CryptoProvider>,
    trusted: OnceLock<Option<(Vec<CertificateDer<'static>>, Arc<WebPkiServerVerifier>)>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let load = || {
            let certificates = rustls_native_certs::load_native_certs().certs;
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates.iter().cloned());
            let standard =
                WebPkiServerVerifier::builder_with_provider(roots.into(), self.provider.clone()).build().ok()?;
            Some((certificates, standard))
        };
        let none = || Error::General("no root certificates were found; set SSL_CERT_FILE".to_owned());
        let (certificates, standard) = self.trusted.get_or_init(load).as_ref().ok_or_else(none)?;
        match standard.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // The dates are checked before this error can arise. The name is not.
            Err(Error::InvalidCertificate(CertificateError::Other(other)))
                if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) && certificates.contains(leaf) =>
            {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
