//! `provup catalogue verify`.

use super::{
    conclude::Conclusion,
    error::{Error, Result},
    fetch,
    settings::Settings,
    ui::Ui,
};
use crate::{
    model::{engine::Engine, host::Host, lookup::Answers},
    plan::sources::catalogue_audit,
    registry::{Registry, read_cli_config},
    syntax::cli_config::CliConfig,
};

pub struct Audited {
    pub host: Host,
    pub rows: usize,
}

pub fn verify(settings: &Settings, ui: &dyn Ui) -> Result<(Audited, Conclusion)> {
    if settings.offline {
        return Err(Error::CatalogueOffline);
    }
    let engine = settings.engine.unwrap_or(Engine::Terraform);
    // It is the origin that is to be verified, whatever the engine installs from.
    let config = CliConfig { installation: None, ..read_cli_config(engine)? };
    let registry = Registry::new(engine, config, settings.cache_dir.clone(), false);
    let answers = Answers::default();
    let (rows, findings) = loop {
        let audit = catalogue_audit::audit(engine, &answers);
        if !fetch::look_up(&registry, answers.take_wanted(), &answers, ui) {
            break audit;
        }
    };
    if let Some((address, failure)) = answers.failures().next() {
        let lookups = answers.failures().count();
        return Err(Error::CatalogueUnanswered { host: address.host, failure: failure.clone(), lookups });
    }
    Ok((Audited { host: engine.host(), rows }, Conclusion::of(findings)))
}
