//! A client certificate, and the assertions that it signs. `ClientCertificateCredential` would link
//! OpenSSL, and reads no PEM.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use p12_keystore::KeyStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::json;

use crate::arm::file::NamedFile;
use crate::arm::{Error, Secret, Settings};

const PEM_MARK: &str = "-----BEGIN ";
const ASSERTION_SECONDS: i64 = 10 * 60;
const NOT_RSA: &str = "the private key is not an RSA key of 2048 to 8192 bits";

pub(super) struct Certificate {
    key: RsaKeyPair,
    der: Vec<u8>,
}

impl Certificate {
    /// The certificate that the settings name, if they name one.
    pub fn load(settings: &Settings) -> Result<Option<Self>, Error> {
        let password = settings.text("client_certificate_password").unwrap_or_default();
        let setting = "client_certificate_path";
        let loaded = match (settings.text("client_certificate"), settings.text(setting)) {
            (Some(text), _) => decode(text)
                .and_then(|bytes| Self::parse(&bytes, password))
                .map_err(|why| Error::Setup(format!("client_certificate: {why}"))),
            (None, Some(path)) => {
                let file = NamedFile { setting, path };
                Self::parse(&file.bytes()?, password).map_err(|why| file.unusable(why))
            }
            (None, None) => return Ok(None),
        };
        loaded.map(Some)
    }

    fn parse(bytes: &[u8], password: &str) -> Result<Self, &'static str> {
        if contains(bytes, PEM_MARK.as_bytes()) {
            Self::from_pem(bytes)
        } else {
            Self::from_pkcs12(bytes, password)
        }
    }

    fn from_pem(pem: &[u8]) -> Result<Self, &'static str> {
        let key = match PrivateKeyDer::from_pem_slice(pem) {
            Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()),
            Ok(key) => RsaKeyPair::from_pkcs8(key.secret_der()),
            Err(_) if contains(pem, b"ENCRYPTED") => {
                return Err("the PEM key is encrypted; use PKCS#12 for a key with a password");
            }
            Err(_) => return Err("the PEM text holds no private key"),
        };
        let chain: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
        Self::new(key.map_err(|_| NOT_RSA)?, chain.iter().map(AsRef::as_ref))
    }

    fn from_pkcs12(archive: &[u8], password: &str) -> Result<Self, &'static str> {
        let store = KeyStore::from_pkcs12(archive, password).map_err(
            |_| "it is neither PEM nor PKCS#12, or client_certificate_password is wrong",
        )?;
        let (_, entry) = store.private_key_chain().ok_or("the archive holds no private key")?;
        let key = RsaKeyPair::from_pkcs8(entry.key()).map_err(|_| NOT_RSA)?;
        Self::new(key, entry.chain().iter().map(|certificate| certificate.as_der()))
    }

    /// A chain comes in any order; ours is the certificate that holds the key's public half.
    fn new<'a>(
        key: RsaKeyPair,
        mut chain: impl Iterator<Item = &'a [u8]>,
    ) -> Result<Self, &'static str> {
        let own = chain.find(|der| contains(der, key.public_key().as_ref()));
        let der = own.ok_or("it holds no certificate for its private key")?.to_vec();
        Ok(Self { key, der })
    }

    /// A short-lived JWT that proves to `audience` that we hold the key.
    pub fn assertion(&self, client_id: &str, audience: &str) -> Result<Secret, Error> {
        let header = json!({
            "alg": "RS256",
            "typ": "JWT",
            "x5t": URL_SAFE_NO_PAD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &self.der)),
            "x5c": [STANDARD.encode(&self.der)],
        });
        let now = jiff::Timestamp::now().as_second();
        let claims = json!({
            "aud": audience,
            "iss": client_id,
            "sub": client_id,
            "jti": uuid::Uuid::new_v4().to_string(),
            "nbf": now,
            "exp": now + ASSERTION_SECONDS,
        });
        let signed =
            [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| Error::Setup("the certificate's key cannot sign".to_owned()))?;
        Ok(Secret::new(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))))
    }
}

/// PEM as it is, or base64, which tools like to wrap into lines.
fn decode(text: &str) -> Result<Vec<u8>, &'static str> {
    if text.contains(PEM_MARK) {
        return Ok(text.into());
    }
    let joined: String = text.split_whitespace().collect();
    STANDARD.decode(joined).map_err(|_| "it is neither base64 nor PEM")
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}
