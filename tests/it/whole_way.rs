//! From Terraform 0.12 and aws 2 to today's, with real engines and providers, and moto in place of AWS.

use std::{
    net::{TcpListener, TcpStream},
    path::Path,
    process::{Child, Stdio},
    thread,
    time::Duration,
};

use crate::support::{Sandbox, data, engines};

struct Moto {
    process: Child,
    url: String,
}

impl Moto {
    fn start(sandbox: &Sandbox) -> Self {
        // Below the range that the system hands out, so that no other test takes it meanwhile.
        let port = (30_000..32_000_u16).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap();
        let mut command = sandbox.command(engines::installed("moto", "moto_server"));
        command.args(["-H", "127.0.0.1", "-p", &port.to_string()]).stdout(Stdio::null()).stderr(Stdio::null());
        let mut moto = Self { process: command.spawn().unwrap(), url: format!("http://127.0.0.1:{port}") };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(moto.process.try_wait().unwrap().is_none(), "moto did not start");
            thread::sleep(Duration::from_millis(100));
        }
        let create = "import sys, urllib.request as r; r.urlopen(r.Request(sys.argv[1] + '/states', method='PUT'))";
        sandbox.run_program(engines::installed("moto", "python"), &["-c", create, &moto.url]).exits(0);
        moto
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn two_commands_take_a_root_from_0_12_and_aws_2_to_an_empty_plan() {
    let mut sandbox = Sandbox::new();
    let moto = Moto::start(&sandbox);
    sandbox.copy_in(&data("whole-way"), ".");
    sandbox.write("main.tf", sandbox.read("main.tf").replace("http://moto", &moto.url));
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
        sandbox.set(name, "test");
    }
    sandbox.set("AWS_EC2_METADATA_DISABLED", "true");
    let in_mirror = |name: &str, version: &str| {
        format!(
            "registry.terraform.io/hashicorp/{name}/{version}/{}/terraform-provider-{name}_v{version}",
            engines::platform()
        )
    };
    let installed = |name: &str, version: &str| {
        let release = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!(".engines/{name}-{version}"));
        release.join("plugins").join(in_mirror(name, version))
    };
    let old_aws = engines::installed("aws-2.70.0", "terraform-provider-aws_v2.70.0_x4");
    for (name, version, binary) in [
        ("aws", "2.70.0", old_aws),
        ("template", "2.2.0", installed("template", "2.2.0")),
        ("aws", "6.46.0", installed("aws", "6.46.0")),
    ] {
        sandbox.link(&format!("../mirror/{}", in_mirror(name, version)), &binary);
        sandbox.link(&format!("../old-plugins/terraform-provider-{name}_v{version}"), &binary);
    }
    let old = engines::path(engines::OLD);
    sandbox.shell(&format!("{0} init -plugin-dir ../old-plugins; {0} apply -auto-approve", old.display())).exits(0);

    let mirror = sandbox.path("../mirror");
    sandbox.write(
        "../home/.terraformrc",
        format!("provider_installation {{\n  filesystem_mirror {{\n    path = {mirror:?}\n  }}\n}}\n"),
    );
    sandbox.use_engine(engines::TERRAFORM);
    sandbox.run("upgrade --fix --with-state --yes").exits(0);
    sandbox
        .run("bump --provider hashicorp/aws --to 6.x --fix --unsafe-fixes --verify")
        .exits(0)
        .says("Verified 1 root.");

    assert!(sandbox.locked(".").contains(&"hashicorp/aws 6.46.0".to_owned()));
    assert!(!sandbox.read("network/main.tf").contains("template_file"));
    sandbox.shell("terraform init -lockfile=readonly; terraform plan -detailed-exitcode").exits(0).says("No changes.");
}
