//! The settings in effect after includes. `remote_state` and `generate` may each be a block or an argument.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    file_cache::Known,
    session::{FrameId, Session},
};
use crate::syntax::eval::{Blame, Block, Expression, Fault, Place, Value};

/// A value that is not null, and the expression that gave it.
pub struct Placed {
    pub value: Value,
    pub place: Place,
}

impl Placed {
    pub fn to<T>(&self, convert: impl FnOnce(&Value) -> Result<T, Fault>) -> Known<T> {
        convert(&self.value).map_err(|fault| fault.at(&self.place))
    }
}

pub enum Section<'a> {
    Block(FrameId, &'a Block),
    Object(Placed),
}

impl Section<'_> {
    pub fn place(&self) -> &Place {
        match self {
            Self::Block(_, block) => &block.place,
            Self::Object(object) => &object.place,
        }
    }
}

#[derive(Default)]
pub struct Generates<'a> {
    pub by_name: BTreeMap<String, Section<'a>>,
    /// Why there may be others.
    pub hidden: Vec<Arc<Blame>>,
}

impl<'a> Session<'a> {
    fn placed(&self, id: FrameId, expression: &Expression) -> Option<Placed> {
        let value = self.evaluate(id, expression);
        (!value.is_null()).then(|| Placed { value, place: expression.place() })
    }

    pub fn field(&self, section: &Section, name: &str) -> Option<Placed> {
        let Placed { value, place } = match section {
            Section::Block(id, block) => self.placed(*id, block.get(name)?)?,
            Section::Object(object) => {
                let value = object.to(|object| Ok(object.get(name)?.cloned())).transpose()?;
                Placed { value: value.unwrap_or_else(Value::from), place: object.place.clone() }
            }
        };
        // Many sections may share one large value, and each takes a copy.
        let paid = self.budget.spend(value.size()).map_err(|fault| Value::from(fault.at(&place)));
        (!value.is_null()).then(|| Placed { value: paid.err().unwrap_or(value), place })
    }

    /// A field that Terragrunt cannot do without.
    pub fn required(&self, section: &Section, name: &str) -> Placed {
        self.field(section, name).unwrap_or_else(|| {
            let place = section.place().clone();
            Placed { value: Value::from(Fault::invalid(format!("it has no `{name}`")).at(&place)), place }
        })
    }

    /// An argument at the top of the file, such as `terraform_binary`.
    pub fn setting(&self, id: FrameId, name: &str) -> Option<Known<Placed>> {
        self.first(id, |id| {
            let placed = self.placed(id, self.frame(id).argument(name)?)?;
            (!placed.value.string().is_ok_and(|text| text.is_empty())).then_some(placed)
        })
    }

    pub fn source_setting(&self, id: FrameId) -> Option<Known<Placed>> {
        self.terraform_setting(id, "source")
    }

    /// An argument of the `terraform` block.
    pub fn terraform_setting(&self, id: FrameId, name: &str) -> Option<Known<Placed>> {
        self.first(id, |id| self.placed(id, self.frame(id).blocks("terraform").next()?.get(name)?))
    }

    /// Whatever the merge strategy, one file's `remote_state` replaces another's whole.
    pub fn remote_state_section(&self, id: FrameId) -> Option<Known<Section<'a>>> {
        self.first(id, |id| {
            let frame = self.frame(id);
            let object = || self.placed(id, frame.argument("remote_state")?).map(Section::Object);
            object().or_else(|| Some(Section::Block(id, frame.blocks("remote_state").next()?)))
        })
    }

    /// Of two with one name, that of the including file counts, whole.
    pub fn generate_sections(&self, id: FrameId) -> Generates<'a> {
        let mut generates = Generates::default();
        for layer in self.layers(id) {
            if let Err(blame) = layer.and_then(|layer| self.add_generates(layer.id, &mut generates.by_name)) {
                generates.hidden.push(blame);
            }
        }
        generates
    }

    fn add_generates(&self, id: FrameId, by_name: &mut BTreeMap<String, Section<'a>>) -> Known<()> {
        let frame = self.frame(id);
        for block in frame.blocks("generate") {
            self.budget.spend_steps(8).map_err(|fault| fault.at(&block.place))?;
            by_name.entry(block.label.clone()).or_insert(Section::Block(id, block));
        }
        let Some(all) = frame.argument("generate").and_then(|all| self.placed(id, all)) else { return Ok(()) };
        if let Some(object) = all.value.as_object() {
            all.to(|all| self.budget.spend(all.size()))?;
            for (name, value) in &object.entries {
                let placed = Placed { value: value.clone(), place: all.place.clone() };
                by_name.entry(name.clone()).or_insert(Section::Object(placed));
            }
        }
        all.to(|all| all.entries().map(drop))
    }
}
