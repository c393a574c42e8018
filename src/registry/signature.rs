//! A release's checksum list and its OpenPGP signature.
//! As with the engines, the keys come from the registry.

use std::io::Read;

use pgp::{
    armor::Dearmor,
    composed::{Deserializable, DetachedSignature, SignedPublicKey, SignedPublicSubKey},
    crypto::hash::HashAlgorithm,
    packet::{Signature, SignatureType},
    types::{ExpirationDuration, KeyDetails, Timestamp},
};

use crate::model::hash::Hash;

/// Whether a valid signature, and the key that made it, are still in date.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Validity {
    Expired,
    Current,
}

pub fn verify(list: &[u8], signature: &[u8], armored_keys: &[&str]) -> Result<Validity, &'static str> {
    let signatures: Vec<_> =
        DetachedSignature::from_bytes_many(signature).into_iter().flatten().map_while(Result::ok).collect();
    if signatures.is_empty() {
        return Err("the signature of its checksum list is not a binary OpenPGP signature");
    }
    let keys: Vec<_> = armored_keys
        .iter()
        .flat_map(|armor| read_keys(armor))
        .filter(|key| key.details.revocation_signatures.is_empty())
        .collect();
    let is_acceptable = |signed: &&DetachedSignature| {
        matches!(signed.signature.typ(), Some(SignatureType::Binary | SignatureType::Text))
            && !matches!(signed.signature.hash_alg(), Some(HashAlgorithm::Md5 | HashAlgorithm::Ripemd160))
    };
    let acceptable = signatures.iter().filter(is_acceptable);
    let best = acceptable.flat_map(|signed| keys.iter().filter_map(|key| signed_by(list, signed, key))).max();
    best.ok_or("the signature of its checksum list does not verify with any key that the registry lists")
}

/// The engines trim every kind of space from each line, and a pasted key may have a no-break space.
fn read_keys(armor: &str) -> Vec<SignedPublicKey> {
    let is_header = |line: &str| line.contains(':');
    let clean: String =
        armor.lines().map(str::trim).filter(|line| !is_header(line)).flat_map(|line| [line, "\n"]).collect();
    // Keys are parsed from bytes, as signatures are. `from_string_many` would compile the packet parser a second time.
    let mut armor = Dearmor::new(clean.as_bytes());
    let mut bytes = Vec::new();
    // The keys before a damaged part still count.
    let _ = armor.read_to_end(&mut bytes);
    if !armor.typ.is_some_and(SignedPublicKey::matches_block_type) {
        return Vec::new();
    }
    SignedPublicKey::from_bytes_many(&bytes[..]).into_iter().flatten().map_while(Result::ok).collect()
}

/// `None` if neither `key` nor a subkey of it made the signature.
fn signed_by(list: &[u8], signed: &DetachedSignature, key: &SignedPublicKey) -> Option<Validity> {
    let primary = &key.primary_key;
    let is_signer = |subkey: &&SignedPublicSubKey| {
        let may_sign = subkey.signatures.iter().any(|binding| binding.key_flags().sign());
        let is_revoked = subkey.signatures.iter().any(|binding| binding.typ() == Some(SignatureType::SubkeyRevocation));
        may_sign && !is_revoked && subkey.verify_bindings(primary).is_ok() && signed.verify(&subkey.key, list).is_ok()
    };
    let subkey = match signed.verify(primary, list) {
        Ok(_) => None,
        Err(_) => Some(key.public_subkeys.iter().find(is_signer)?),
    };
    let is_own = |binding: &&Signature| {
        binding.issuer_key_id().contains(&&primary.legacy_key_id())
            || binding.issuer_fingerprint().contains(&&primary.fingerprint())
    };
    let on_users = key.details.users.iter().flat_map(|user| &user.signatures);
    let own = on_users.chain(&key.details.direct_signatures).filter(is_own);
    let is_expired = has_passed(Some(primary.created_at()), lifetime(own))
        || subkey.is_some_and(|subkey| has_passed(Some(subkey.key.created_at()), lifetime(subkey.signatures.iter())))
        || has_passed(signed.signature.created(), signed.signature.signature_expiration_time());
    Some(if is_expired { Validity::Expired } else { Validity::Current })
}

/// A key's owner extends its life with a newer signature on it.
fn lifetime<'a>(bindings: impl Iterator<Item = &'a Signature>) -> Option<ExpirationDuration> {
    bindings.max_by_key(|binding| binding.created().map(Timestamp::as_secs))?.key_expiration_time()
}

fn has_passed(start: Option<Timestamp>, lifetime: Option<ExpirationDuration>) -> bool {
    let (Some(start), Some(seconds)) = (start, lifetime.and_then(ExpirationDuration::as_secs)) else { return false };
    start.as_secs().saturating_add(seconds) < Timestamp::now().as_secs()
}

/// The file name and `zh:` hash on each line of a checksum list.
pub fn checksums(list: &[u8]) -> Vec<(String, Hash)> {
    let entry = |line: &str| {
        let [sum, name, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        (sum.len() == 64 && sum.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| (name.to_owned(), Hash::zh(sum)))
    };
    String::from_utf8_lossy(list).lines().filter_map(entry).collect()
}
