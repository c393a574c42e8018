//! Where a call names its release: the `version`, or the `ref` in its `source`.

use std::sync::Arc;

use crate::{
    model::{
        edit::{FileId, Span},
        module_release::argument_span,
    },
    plan::edit::restriction::Restriction,
    tree::{Module, ReleaseText, SourceFile},
};

pub const NO_VERSION: &str = "it has no `version`, so `init -upgrade` takes the newest release";

/// The text that names a release, in a file that may be written.
#[derive(Clone)]
pub struct Pin {
    pub file: FileId,
    pub text: Arc<[u8]>,
    pub span: Span,
}

/// That of a unit's `source`. `Err` says why it cannot be changed.
pub fn of_unit(module: &Module) -> Result<Pin, String> {
    match module.unit.as_ref().and_then(|unit| unit.remote.as_ref()?.release.as_ref()) {
        Some(ReleaseText::Own(place)) => {
            Ok(Pin { file: FileId::new(place.path()), text: place.file.text().into(), span: place.span })
        }
        Some(ReleaseText::Elsewhere(at)) => {
            Err(format!("its release is named at {at}, which is excluded or outside PATH"))
        }
        Some(ReleaseText::Computed(at)) => Err(format!("its release is computed, from {at}")),
        None => Err(NO_VERSION.to_owned()),
    }
}

/// `value` is a `source` with a `ref`, or else a `version`.
pub fn in_value(module: &Module, file: &SourceFile, value: Span, is_git: bool) -> Result<Pin, String> {
    let computed = || format!("its release is computed, at {}", file.location(value));
    let written = str::from_utf8(&file.text.as_slice()[value]).map_err(|_| computed())?;
    let inside = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).ok_or_else(computed)?;
    let within = if is_git { argument_span(inside, "ref").ok_or_else(computed)? } else { Span::new(0, inside.len()) };
    if inside[within.start..within.end].contains(['$', '{', '}', '"']) {
        return Err(computed());
    }
    let span = Span::new(value.start + 1 + within.start, value.start + 1 + within.end);
    match Restriction::of_value(module, file, span) {
        None | Some(Restriction::PartialUnit) => {}
        Some(Restriction::Computed(at)) => return Err(format!("its release is computed, from {at}")),
        Some(restriction) => return Err(restriction.to_string()),
    }
    Ok(match file.generation().and_then(|generation| generation.spot(span).ok()) {
        Some(spot) => Pin { file: spot.host.id.clone(), text: spot.host.file.text().into(), span: spot.span },
        None => Pin { file: file.id.clone(), text: file.text.as_slice().into(), span },
    })
}
