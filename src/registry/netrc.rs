//! Logins for downloads, from `~/.netrc` or the file that `NETRC` names.

use url::{Position, Url};
use uv_netrc::Netrc;

use super::http::Login;
use crate::{os::places, syntax::cli_config::Token};

/// A file that cannot be read gives no login. Its parser's message would quote it.
pub fn login(url: &Url) -> Option<Login> {
    find(&String::from_utf8_lossy(&std::fs::read(places::netrc()?).ok()?), url)
}

/// The name that the engines look for. A port is part of it.
pub fn machine(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

fn find(text: &str, url: &Url) -> Option<Login> {
    if !url.username().is_empty() {
        return None;
    }
    // To the engines a backslash is an ordinary character, as in `DOMAIN\user`.
    let hosts = text.replace('\\', r"\\").parse::<Netrc>().ok()?.hosts;
    let named = hosts.iter().find(|(name, _)| name.eq_ignore_ascii_case(machine(url)));
    let entry = named.map(|(_, entry)| entry).or_else(|| hosts.get("default"))?;
    Some(Login::Basic { user: entry.login.clone(), password: Token::new(&entry.password) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_machine_is_a_host_with_its_port() {
        let text = "# mine\nmachine a.test login corp\\me password 1\nmachine a.test:8443 login b password 2\n";
        let user = |text: &str, url: &str| match find(text, &url.parse().unwrap()) {
            Some(Login::Basic { user, .. }) => user,
            _ => "-".to_owned(),
        };
        assert_eq!(user(text, "https://a.test/x"), "corp\\me");
        assert_eq!(user(text, "https://a.test:8443/x"), "b");
        assert_eq!(user(text, "https://a.test:9/x"), "-");
        assert_eq!(user(text, "https://own:login@a.test/x"), "-");
        assert_eq!(user(&format!("{text}default login c password 3"), "https://b.test/x"), "c");
    }
}
