//! The real programs that `scripts/install-engines` puts in `.engines/`.
//! A test that needs one is marked `#[ignore]`, and fails if it is run without it.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{LOCK, Sandbox};

pub const OLD: &str = "terraform-0.12.31";
pub const FIRST: &str = "terraform-0.13.7";
pub const TERRAFORM: &str = "terraform-1.15.5";
pub const TOFU: &str = "tofu-1.11.5";

pub fn installed(environment: &str, program: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(".engines").join(environment).join("bin").join(program);
    assert!(path.exists(), "{} is missing: run scripts/install-engines", path.display());
    path
}

/// `terraform` or `tofu`.
pub fn program(engine: &str) -> &str {
    engine.split('-').next().unwrap()
}

pub fn path(engine: &str) -> PathBuf {
    installed(engine, program(engine))
}

pub fn null_plugin() -> Vec<u8> {
    std::fs::read(installed("plugins", "terraform-provider-null_v2.1.2_x4")).unwrap()
}

pub fn random_plugin() -> Vec<u8> {
    std::fs::read(installed("plugins", "terraform-provider-random_v2.3.0_x4")).unwrap()
}

pub fn platform() -> String {
    let os = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    format!("{os}_{}", if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" })
}

impl Sandbox {
    /// A quick stand-in for the engine, whose every plan has one resource with `action`. Like the real one, its `init`
    /// installs acme/demo 2.1.0 and the modules, and makes a lock file if there is none. `before` is shell code.
    pub fn write_engine(&self, path: &str, action: &str, before: &str) {
        let change =
            json!({"address": "x_y.z", "mode": "managed", "type": "x_y", "name": "z", "change": {"actions": [action]}});
        let plan =
            json!({"format_version": "1.2", "planned_values": {}, "resource_changes": [change], "complete": true});
        let status = if action == "no-op" { 0 } else { 2 };
        let script = format!(
            r#"#!/bin/sh
{before}
case $1 in
version) echo 'Terraform v1.15.5';;
init)
  mkdir -p .terraform/providers/registry.terraform.io/acme/demo/2.1.0 .terraform/modules
  [ ! -f .terraform/modules/modules.json ] && echo '{{"Modules": []}}' >.terraform/modules/modules.json
  echo plugin >.terraform/providers/registry.terraform.io/acme/demo/2.1.0/plugin
  if [ ! -f {LOCK} ]; then
    printf 'provider "registry.terraform.io/acme/demo" {{\n  version = "2.1.0"\n}}\n' >{LOCK}
    echo 'Terraform has created a lock file {LOCK}'
  fi
  echo 'Terraform has been successfully initialized!';;
validate) echo 'Success! The configuration is valid.';;
plan) for word; do case $word in -out=*) echo plan >"${{word#-out=}}";; esac; done; exit {status};;
show) echo '{plan}';;
esac
"#
        );
        self.write_program(path, script);
    }

    /// Puts one engine on PATH.
    pub fn use_engine(&mut self, engine: &str) {
        self.set("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", path(engine).parent().unwrap().display()));
        self.set("PROVUP_ENGINE", program(engine));
        self.set("ENGINE", program(engine));
    }
}
