//! A release's checksum list and its OpenPGP signature.
//! As with the engines, the keys come from the registry, and one that has since expired still counts.

use pgp::{
    composed::{Deserializable, DetachedSignature, SignedPublicKey},
    crypto::hash::HashAlgorithm,
    packet::SignatureType,
};

use crate::model::hash::Hash;

pub fn verify(list: &[u8], signature: &[u8], armored_keys: &[&str]) -> Result<(), &'static str> {
    let signatures: Vec<_> =
        DetachedSignature::from_bytes_many(signature).into_iter().flatten().map_while(Result::ok).collect();
    if signatures.is_empty() {
        return Err("the signature of its checksum list is not a binary OpenPGP signature");
    }
    let parse = |armor: &&str| {
        SignedPublicKey::from_string_many(armor).map(|(keys, _)| keys.map_while(Result::ok).collect::<Vec<_>>())
    };
    let keys: Vec<_> = armored_keys
        .iter()
        .flat_map(parse)
        .flatten()
        .filter(|key| key.details.revocation_signatures.is_empty())
        .collect();
    let is_signed_by = |signed: &DetachedSignature, key: &SignedPublicKey| {
        let mut subkeys = key.public_subkeys.iter().filter(|subkey| {
            let may_sign = subkey.signatures.iter().any(|binding| binding.key_flags().sign());
            let is_revoked =
                subkey.signatures.iter().any(|binding| binding.typ() == Some(SignatureType::SubkeyRevocation));
            may_sign && !is_revoked && subkey.verify_bindings(&key.primary_key).is_ok()
        });
        signed.verify(&key.primary_key, list).is_ok() || subkeys.any(|subkey| signed.verify(&subkey.key, list).is_ok())
    };
    let is_sound = |signed: &&DetachedSignature| {
        matches!(signed.signature.typ(), Some(SignatureType::Binary | SignatureType::Text))
            && !matches!(signed.signature.hash_alg(), Some(HashAlgorithm::Md5 | HashAlgorithm::Ripemd160))
    };
    match signatures.iter().filter(is_sound).any(|signed| keys.iter().any(|key| is_signed_by(signed, key))) {
        true => Ok(()),
        false => Err("the signature of its checksum list does not verify with any key that the registry lists"),
    }
}

/// The file name and `zh:` hash on each line of a checksum list.
pub fn checksums(list: &[u8]) -> Vec<(String, Hash)> {
    let entry = |line: &str| {
        let [sum, name, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        (sum.len() == 64 && sum.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| (name.to_owned(), Hash::zh(sum)))
    };
    String::from_utf8_lossy(list).lines().filter_map(entry).collect()
}
