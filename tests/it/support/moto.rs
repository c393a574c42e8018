//! moto, which stands in for AWS. It has a bucket called `states`.

use std::{
    net::{TcpListener, TcpStream},
    process::{Child, Stdio},
    sync::Mutex,
    thread,
    time::Duration,
};

use super::{Sandbox, engines};

/// Held from the choice of a port until moto has it.
static STARTING: Mutex<()> = Mutex::new(());

pub struct Moto {
    process: Child,
}

impl Moto {
    /// Also points the `http://moto` in `main.tf` at it.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        let _starting = STARTING.lock().unwrap();
        // Below the range that the system hands out, so that no other test takes it meanwhile.
        let port = (30_000..32_000_u16).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap();
        let mut command = sandbox.command(engines::installed("moto", "moto_server"));
        command.args(["-H", "127.0.0.1", "-p", &port.to_string()]).stdout(Stdio::null()).stderr(Stdio::null());
        let mut moto = Self { process: command.spawn().unwrap() };
        let url = format!("http://127.0.0.1:{port}");
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(moto.process.try_wait().unwrap().is_none(), "moto did not start");
            thread::sleep(Duration::from_millis(100));
        }
        let create = "import sys, urllib.request as r; r.urlopen(r.Request(sys.argv[1] + '/states', method='PUT'))";
        sandbox.run_program(engines::installed("moto", "python"), &["-c", create, &url]).exits(0);
        sandbox.write("main.tf", sandbox.read("main.tf").replace("http://moto", &url));
        for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
            sandbox.set(name, "test");
        }
        sandbox.set("AWS_EC2_METADATA_DISABLED", "true");
        moto
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
