//! Fetches what the remote sources of Terragrunt units and stacks name.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::{
    context::{Context, ModuleDir, Reached},
    packages::{Fetch, Packages},
};
use crate::{
    model::{
        edit::Span,
        engine::Engine,
        module_constraint::ModuleConstraint,
        module_fetch::{Caller, Fetcher, ModuleRequest},
        module_release::argument_span,
        module_source::ModuleSource,
    },
    registry::ConfigError,
    syntax::eval::{Origin, Place, Text},
    tree::{
        call::{CallSource, Unread},
        generated::location,
        remote_source::ReleaseText,
        units::{Address, Environment},
    },
};

const SECRET_WORDS: [&str; 6] = ["TOKEN", "SECRET", "PASS", "KEY", "CREDENTIAL", "AUTH"];

pub struct UnitSources<'a> {
    pub packages: Packages,
    /// What stacks copy is kept apart, since it has more files than a module does.
    of_stacks: Packages,
    fetch: Option<Fetch<'a>>,
}

pub fn request(address: &Address, engine: Engine) -> Result<Arc<ModuleRequest>, Unread> {
    let invalid = |cause: &dyn ToString| Unread::because(cause.to_string(), "correct the `source`");
    let (host, module, version, subdir) = match address {
        Address::Registry { host, module, version, subdir } => (host, module, version, subdir),
        Address::Remote(text) => {
            return match CallSource::parse(text, None, engine) {
                CallSource::Remote(request) => Ok(request),
                CallSource::Invalid(cause) => Err(invalid(&cause)),
                CallSource::Local(_) | CallSource::Computed => Err(Unread::Nowhere),
            };
        }
        Address::Local { .. } => return Err(Unread::Nowhere),
    };
    let host = host.as_deref().map_or(Ok(engine.host()), str::parse);
    let host = host.map_err(|_| invalid(&"the host of its `source` is not valid"))?;
    let path = subdir.as_ref().map_or(module.clone(), |subdir| format!("{module}//{subdir}"));
    let source =
        ModuleSource::registry(host, &path).map_err(|cause| invalid(&format!("its `source` is not valid: {cause}")))?;
    let constraint = version.as_deref().map_or(Ok(ModuleConstraint::default()), str::parse);
    let constraint = constraint.map_err(|_| invalid(&"the `version` in its `source` is not valid"))?;
    Ok(Arc::new(ModuleRequest { source, constraint }))
}

/// Where the `ref` or `version` in `text` is written. `place` is the whole `source`.
pub fn release_text(address: &Address, text: &Text, place: &Place, context: &Context) -> Option<ReleaseText> {
    let name = if matches!(address, Address::Registry { .. }) { "version" } else { "ref" };
    let value = argument_span(text.known_parts(), name)?;
    let part = text.parts().iter().find(|part| part.range.start <= value.start && value.end <= part.range.end);
    let Some((range, Origin::Written { file, literal, offset })) = part.map(|part| (part.range, &part.origin)) else {
        return Some(ReleaseText::Computed(location(place, context.cwd)));
    };
    let in_literal = |at: usize| offset + at - range.start;
    let written = file.place(literal.spelled_at(Span::new(in_literal(value.start), in_literal(value.end))));
    let is_own =
        context.in_scope(file.path()) && context.origin(file.path(), false, Reached::FromOwnCode).is_writable();
    Some(if range.start + name.len() >= value.start {
        ReleaseText::Computed(location(&written, context.cwd))
    } else if is_own {
        ReleaseText::Own(written)
    } else {
        ReleaseText::Elsewhere(location(&written, context.cwd))
    })
}

/// Refuses a source that would show a secret wherever it is printed. A URL's credentials never are.
pub fn refuse_secrets(address: &Address, variables: &[String], environment: &Environment) -> Result<(), Unread> {
    let Ok(request) = request(address, Engine::Terraform) else { return Ok(()) };
    let shown = format!("{} {}", request.source, request.constraint).to_lowercase();
    let is_secret = |name: &&String| SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word));
    let is_shown = |name: &&String| {
        environment.get(*name).is_some_and(|value| value.len() > 7 && shown.contains(&value.to_lowercase()))
    };
    match variables.iter().filter(is_secret).find(is_shown) {
        Some(name) => Err(Unread::because(
            format!("its `source` holds the value of {name} outside the credentials of a URL"),
            "if that is no secret, give the variable a name that does not suggest one",
        )),
        None => Ok(()),
    }
}

impl<'a> UnitSources<'a> {
    pub fn new(fetch: Option<Fetch<'a>>) -> Self {
        Self { packages: Packages::default(), of_stacks: Packages::default(), fetch }
    }

    /// Fetches those that have not been asked for, each for a directory. Returns whether there were any.
    pub fn fetch(&mut self, wanted: Vec<(Engine, &Address, &Path)>, fetcher: Fetcher) -> Result<bool, ConfigError> {
        let packages = if fetcher == Fetcher::Stack { &mut self.of_stacks } else { &mut self.packages };
        let mut new = BTreeMap::new();
        for (engine, address, dir) in wanted {
            if let Ok(request) = request(address, engine)
                && packages.get(engine, &request).is_none()
            {
                new.entry((engine, request)).or_insert_with(|| Caller { fetcher, dir: dir.to_path_buf() });
            }
        }
        if new.is_empty() {
            return Ok(false);
        }
        let requests: Vec<_> = new.into_iter().map(|((engine, request), caller)| (engine, request, caller)).collect();
        packages.fetch(&requests, self.fetch).map(|_| true)
    }

    pub fn get(&self, engine: Engine, address: &Address, fetcher: Fetcher) -> Result<ModuleDir, Unread> {
        let packages = if fetcher == Fetcher::Stack { &self.of_stacks } else { &self.packages };
        match packages.get(engine, &*request(address, engine)?) {
            Some(fetched) => fetched.clone().map(|fetched| fetched.module),
            None => Err(Unread::because("it lies past the limit of 16 levels of stacks", "nest fewer stacks")),
        }
    }
}
