//! The tables of `registry-cache/`, compiled in: what a bare name stands for, and what has moved.
//! A row is parsed only when it is asked for.

use std::{
    collections::HashMap,
    sync::{LazyLock, OnceLock},
};

use crate::model::{
    address::{Address, Name, Source},
    engine::{Engine, PerEngine},
    version::Version,
};

pub const PROVIDERS_FILE: &str = "registry-cache/providers.tsv";
pub const MOVES_FILE: &str = "registry-cache/moves.tsv";
const PROVIDERS: &str = include_str!("../../registry-cache/providers.tsv");
const MOVES: &str = include_str!("../../registry-cache/moves.tsv");
const RELEASES: &str = include_str!("../../registry-cache/releases.tsv");

/// The newest release of each major version that is known here, oldest first. Only providers with recipes have any.
pub fn newest_releases(address: &Address) -> Vec<Version> {
    let source = format!("{}/{}\t", address.namespace, address.kind.as_str().trim_end_matches("-beta"));
    let cell = RELEASES.lines().find_map(|line| line.strip_prefix(&source)?.split('\t').next());
    cell.into_iter().flat_map(|cell| cell.split(',')).filter_map(|version| version.parse().ok()).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// 0.12 installed it by its bare name.
    Legacy,
    /// One publisher clearly dominates.
    Community,
    Candidate,
}

#[derive(Clone, Debug)]
pub struct Provider {
    pub address: Address,
    pub standing: Standing,
    pub note: &'static str,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveKind {
    /// The same provider at a new address.
    Moved,
    Forked,
    Superseded,
    Archived,
}

#[derive(Clone, Debug)]
pub struct Move {
    pub old: Address,
    pub new: Option<Address>,
    pub kind: MoveKind,
    /// What to use instead of an archived provider, if the row says.
    pub advice: Option<&'static str>,
    /// An estimate of the lowest release at the new address.
    pub first_version: Option<Version>,
    pub line: u32,
}

/// A line and its number.
type Row = (u32, &'static str);

fn rows(table: &'static str) -> impl Iterator<Item = Row> {
    (1..).zip(table.lines()).skip(1)
}

/// The rows about one type. They are parsed when they are first asked for, once for each engine.
struct Rows<T> {
    lines: Vec<Row>,
    parsed: PerEngine<OnceLock<Vec<T>>>,
}

type Index<T> = HashMap<&'static str, Rows<T>>;

/// Both tables begin with a type or an address that ends in one.
fn by_type<T>(table: &'static str) -> Index<T> {
    let mut index = Index::new();
    for row in rows(table) {
        let key = row.1.split('\t').next().and_then(|first| first.rsplit('/').next());
        let empty = || Rows { lines: Vec::new(), parsed: PerEngine::new(|_| OnceLock::new()) };
        index.entry(key.unwrap_or_default()).or_insert_with(empty).lines.push(row);
    }
    index
}

static PROVIDER_INDEX: LazyLock<Index<Provider>> = LazyLock::new(|| by_type(PROVIDERS));
static MOVE_INDEX: LazyLock<Index<Move>> = LazyLock::new(|| by_type(MOVES));

/// The catalogue as one engine's registry has it.
#[derive(Clone, Copy)]
pub struct Catalogue(pub Engine);

impl Catalogue {
    pub fn all_providers(self) -> impl Iterator<Item = Provider> {
        rows(PROVIDERS).filter_map(move |row| self.parse_provider(row))
    }

    pub fn all_moves(self) -> impl Iterator<Item = Move> {
        rows(MOVES).filter_map(move |row| self.parse_move(row))
    }

    pub fn providers(self, kind: &Name) -> impl Iterator<Item = Provider> + use<> {
        self.parsed(&PROVIDER_INDEX, kind, Self::parse_provider).iter().cloned()
    }

    pub fn standing(self, kind: &Name, standing: Standing) -> Option<Address> {
        self.providers(kind).find(|row| row.standing == standing).map(|row| row.address)
    }

    /// The rows whose old address has this type.
    pub fn moves(self, kind: &Name) -> impl Iterator<Item = Move> + use<> {
        self.parsed(&MOVE_INDEX, kind, Self::parse_move).iter().cloned()
    }

    /// What became of `address`, on either public registry.
    pub fn moves_from(self, address: &Address) -> impl Iterator<Item = Move> + use<> {
        let address = address.rehosted(self.0);
        let rows = self.parsed(&MOVE_INDEX, &address.kind, Self::parse_move);
        let is_about_it = move |row: &&Move| {
            row.old == address || (row.kind != MoveKind::Moved && self.as_listed(row.old.clone()) == address)
        };
        rows.iter().filter(is_about_it).cloned()
    }

    pub fn new_address(self, address: &Address) -> Option<Address> {
        self.moves_from(address).find(|row| row.kind == MoveKind::Moved)?.new
    }

    fn parsed<T>(self, index: &'static Index<T>, kind: &Name, parse: fn(Self, Row) -> Option<T>) -> &'static [T] {
        let Some(rows) = index.get(kind.as_str()) else { return &[] };
        rows.parsed[self.0].get_or_init(|| rows.lines.iter().filter_map(|&row| parse(self, row)).collect())
    }

    /// OpenTofu's registry lists what `terraform-providers` archived under `hashicorp`.
    fn as_listed(self, address: Address) -> Address {
        match self.0 == Engine::Tofu && address.namespace.as_str() == "terraform-providers" {
            true => Address::implied(&address.kind, self.0),
            false => address,
        }
    }

    fn address(self, cell: &str) -> Option<Address> {
        Some(cell.parse::<Source>().ok()?.on(self.0))
    }

    fn parse_provider(self, (line, text): Row) -> Option<Provider> {
        let [_, source, standing, note, _] = text.split('\t').collect::<Vec<_>>()[..] else { return None };
        let standing = match standing {
            "legacy" => Standing::Legacy,
            "community" => Standing::Community,
            "candidate" => Standing::Candidate,
            _ => return None,
        };
        Some(Provider { address: self.as_listed(self.address(source)?), standing, note, line })
    }

    fn parse_move(self, (line, text): Row) -> Option<Move> {
        let [old, new, kind, _, _, first, advice] = text.split('\t').collect::<Vec<_>>()[..] else { return None };
        let kind = match kind {
            "moved" => MoveKind::Moved,
            "fork" => MoveKind::Forked,
            "superseded" => MoveKind::Superseded,
            "archived" => MoveKind::Archived,
            _ => return None,
        };
        Some(Move {
            old: self.address(old)?,
            new: self.address(new),
            kind,
            advice: Some(advice).filter(|advice| !advice.is_empty()),
            first_version: first.parse().ok(),
            line,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CATALOGUE: Catalogue = Catalogue(Engine::Terraform);

    #[test]
    fn every_row_parses() {
        assert_eq!(CATALOGUE.all_providers().count(), rows(PROVIDERS).count());
        assert_eq!(CATALOGUE.all_moves().count(), rows(MOVES).count());
    }

    #[test]
    fn a_type_has_one_trusted_row_or_only_candidates() {
        for row in CATALOGUE.all_providers() {
            let siblings: Vec<_> = CATALOGUE.providers(&row.address.kind).collect();
            assert!(siblings.iter().any(|sibling| sibling.line == row.line), "{row:?} is under another type");
            assert!(row.standing == Standing::Candidate || siblings.len() == 1, "{row:?}");
            assert!(!row.address.kind.is_builtin());
        }
    }

    #[test]
    fn a_move_keeps_the_type_and_ends_at_the_final_home() {
        for row in CATALOGUE.all_moves().filter(|row| row.kind == MoveKind::Moved) {
            let new = row.new.as_ref().unwrap();
            assert_eq!(new.kind, row.old.kind);
            assert_eq!(CATALOGUE.new_address(&row.old).as_ref(), Some(new));
            assert_eq!(CATALOGUE.new_address(new), None, "{row:?}");
        }
    }

    #[test]
    fn archived_providers_have_another_address_on_opentofu() {
        let mysql =
            |engine| Catalogue(engine).standing(&"mysql".parse().unwrap(), Standing::Legacy).unwrap().to_string();
        assert_eq!(mysql(Engine::Terraform), "registry.terraform.io/terraform-providers/mysql");
        assert_eq!(mysql(Engine::Tofu), "registry.opentofu.org/hashicorp/mysql");
    }
}
