//! The recorded schemas of real providers, and the real providers that `scripts/install-engines` installs.

use std::{fs::File, io::BufReader, path::Path};

use super::{Sandbox, data};

impl Sandbox {
    /// Puts the schemas of releases such as `aws-6.46.0` in the cache.
    pub fn cache_schemas(&self, releases: &[&str]) {
        for release in releases {
            let packed = BufReader::new(File::open(data(&format!("schemas/{release}.json.xz"))).unwrap());
            self.write(
                &cached_schema(release),
                std::io::read_to_string(lzma_rust2::XzReader::new(packed, false)).unwrap(),
            );
        }
    }

    /// Has the engine and provup take providers from these releases alone.
    pub fn use_providers(&mut self, releases: &[&str]) {
        let mirror = |release: &&str| {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(".engines").join(release).join("plugins");
            assert!(path.exists(), "{} is missing: run scripts/install-engines", path.display());
            format!("  filesystem_mirror {{\n    path = {path:?}\n  }}\n")
        };
        self.write(
            "../home/.terraformrc",
            format!("provider_installation {{\n{}}}\n", releases.iter().map(mirror).collect::<String>()),
        );
        self.set("AWS_EC2_METADATA_DISABLED", "true");
    }
}

pub fn cached_schema(release: &str) -> String {
    format!("../home/.cache/provup/v1/registry.terraform.io/hashicorp/{}/schema.json", release.replace('-', "/"))
}
