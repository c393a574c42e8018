//! The addresses of resource instances inside a call, and the `moved` and `removed` blocks that are about them.

use std::fmt;

use crate::syntax::{
    eval::Value,
    hcl::{
        blocks::Body,
        expr::{Kind, StepKind},
        json_values,
        parsed::Parsed,
    },
};

/// How many `moved` blocks in a row are followed.
pub const MAX_MOVES: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Single,
    Index(usize),
    Name(String),
    AnyIndex,
    AnyName,
}

impl Key {
    /// Of the instance that `count` or `each` is bound for.
    pub(super) fn of(bindings: &[(String, Value)]) -> Self {
        let Some((name, value)) = bindings.first() else { return Self::Single };
        let part = |name| value.get(name).ok().flatten();
        match name.as_str() {
            "count" => {
                part("index").and_then(|it| it.integer().ok()?.try_into().ok()).map_or(Self::AnyIndex, Self::Index)
            }
            _ => part("key").and_then(|it| it.string().ok()).map_or(Self::AnyName, Self::Name),
        }
    }

    pub fn is_known(&self) -> bool {
        !matches!(self, Self::AnyIndex | Self::AnyName)
    }

    fn may_be(&self, other: &Self, is_resource: bool) -> bool {
        let covers = |wide: &Self, narrow: &Self| match (wide, narrow) {
            (Self::AnyIndex, Self::Index(_)) | (Self::AnyName, Self::Name(_)) => true,
            // The engine makes this move by itself.
            (Self::AnyIndex | Self::Index(0), Self::Single) => is_resource,
            _ => false,
        };
        self == other || covers(self, other) || covers(other, self)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Single => Ok(()),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Name(name) => write!(f, "[{}]", json_values::literal(&name.as_str().into())),
            Self::AnyIndex | Self::AnyName => f.write_str("[*]"),
        }
    }
}

/// `module.NAME`, `TYPE.NAME` or `data.TYPE.NAME`, with its key.
type Step = (String, Key);

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub Vec<Step>);

impl Address {
    pub fn then(&self, name: &str, key: Key) -> Self {
        Self([&self.0[..], &[(name.to_owned(), key)]].concat())
    }

    /// Without keys. This is what findings say, since a key may come from a variable file.
    pub fn block(&self) -> String {
        self.0.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(".")
    }

    /// Such as `aws_vpc` or `data.aws_vpc`.
    pub fn kind(&self) -> &str {
        self.0.last().and_then(|(name, _)| name.rsplit_once('.')).map_or("", |(kind, _)| kind)
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.0.iter().map(|(_, key)| key).filter(|key| **key != Key::Single)
    }

    /// For any instance that has keys of the same sorts.
    pub fn with_any_keys(&self) -> Self {
        let any = |key: &Key| match key {
            Key::Single => Key::Single,
            Key::Index(_) | Key::AnyIndex => Key::AnyIndex,
            Key::Name(_) | Key::AnyName => Key::AnyName,
        };
        Self(self.0.iter().map(|(name, key)| (name.clone(), any(key))).collect())
    }

    pub fn is_managed(&self) -> bool {
        !self.kind().contains('.')
    }

    /// Whether both may be the same instance.
    pub fn may_be(&self, other: &Self) -> bool {
        let mut pairs = self.0.iter().zip(&other.0);
        self.0.len() == other.0.len() && pairs.all(|(a, b)| a.0 == b.0 && a.1.may_be(&b.1, !a.0.starts_with("module.")))
    }

    fn read(file: &Parsed, body: &Body, argument: &str) -> Option<Self> {
        let Kind::Reference(first, steps) = file.addresses(body.get(argument)?.node.value)?.kind else { return None };
        let mut address = vec![(file.code(first).into_owned(), Key::Single)];
        for step in steps {
            let (name, key) = address.last_mut()?;
            let is_whole = name.trim_start_matches("data.").contains('.');
            match step.kind {
                StepKind::Attribute(next) if is_whole => address.push((file.code(next).into_owned(), Key::Single)),
                StepKind::Attribute(next) => *name = format!("{name}.{}", file.code(next)),
                StepKind::Index(index) => {
                    *key =
                        index.string().map(Key::Name).or_else(|| file.code(index.span).parse().ok().map(Key::Index))?
                }
                _ => return None,
            }
        }
        Some(Self(address))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.iter().map(|(name, key)| format!("{name}{key}")).collect::<Vec<_>>().join("."))
    }
}

/// The `moved`, `removed` and `import` blocks of some modules. Each comes with the calls that lead to its module.
#[derive(Default)]
pub struct StateBlocks {
    moved: Vec<(Vec<String>, Address, Address)>,
    /// Each block's address with those calls before it, and whether it is destroyed.
    removed: Vec<(Vec<String>, bool)>,
    imported: Vec<String>,
}

impl StateBlocks {
    pub fn add(&mut self, calls: &[String], file: &Parsed) {
        for (item, body) in file.items.iter().filter_map(|item| Some((item, item.bodies.first()?))) {
            let address = |name| Address::read(file, body, name);
            match item.name.as_str() {
                "moved" => self.moved.extend(address("from").zip(address("to")).map(|it| (calls.to_vec(), it.0, it.1))),
                "import" => self.imported.extend(address("to").map(|to| to.block())),
                "removed" => {
                    let destroy = body.get("lifecycle").and_then(|it| it.bodies.first()?.get("destroy"));
                    let destroys = destroy.is_none_or(|it| file.code(it.node.value) != "false");
                    let names =
                        |from: Address| calls.iter().cloned().chain(from.0.into_iter().map(|it| it.0)).collect();
                    self.removed.extend(address("from").map(|from| (names(from), destroys)));
                }
                _ => {}
            }
        }
    }

    /// Where one `moved` block takes `address`, whose first `skipped` steps lie outside the modules of the blocks.
    pub fn moved(&self, address: &Address, skipped: usize) -> Option<Address> {
        self.moved.iter().find_map(|(calls, Address(from), Address(to))| {
            let (outer, inner) = address.0.split_at_checked(skipped + calls.len())?;
            let (named, rest) = inner.split_at_checked(from.len())?;
            let last = from.len() - 1;
            // With no key on either side, all instances move and keep their keys.
            let keeps_key = from[last].1 == Key::Single && to.last()?.1 == Key::Single;
            let is_named = |(number, (step, own)): (usize, (&Step, &Step))| {
                step.0 == own.0
                    && ((number == last && keeps_key)
                        || step.1 == own.1
                        || !own.1.is_known() && step.1.may_be(&own.1, false))
            };
            if !outer[skipped..].iter().map(|(name, _)| name).eq(calls)
                || !from.iter().zip(named).enumerate().all(is_named)
            {
                return None;
            }
            let mut to = to.clone();
            if keeps_key {
                to.last_mut()?.1 = named[last].1.clone();
            }
            Some(Address([outer, &to, rest].concat()))
        })
    }

    /// Where all the `moved` blocks take `address`.
    pub fn destination(&self, address: &Address) -> Address {
        let next = |address: &Address| self.moved(address, 0).filter(|next| next != address);
        std::iter::successors(Some(address.clone()), next).take(MAX_MOVES).last().unwrap_or_default()
    }

    /// Where the chain of `moved` blocks that ends at `address` begins.
    pub fn origin(&self, address: &Address) -> Address {
        let reversed = self.moved.iter().map(|(calls, from, to)| (calls.clone(), to.clone(), from.clone()));
        Self { moved: reversed.collect(), ..Self::default() }.destination(address)
    }

    /// What the `removed` blocks name, without keys.
    pub fn removed_blocks(&self) -> impl Iterator<Item = String> {
        self.removed.iter().map(|(names, _)| names.join("."))
    }

    /// What the `import` blocks name, without keys.
    pub fn imported_blocks(&self) -> impl Iterator<Item = &str> {
        self.imported.iter().map(String::as_str)
    }

    /// If a `removed` block covers `address`, whether that destroys it.
    pub fn removed(&self, address: &Address, skipped: usize) -> Option<bool> {
        let names = address.0.iter().skip(skipped).map(|(name, _)| name);
        self.removed.iter().find(|(from, _)| names.clone().take(from.len()).eq(from)).map(|(_, destroys)| *destroys)
    }
}
