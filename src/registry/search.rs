//! The public registry's search. It is not part of the protocol, so a failure just finds nothing.

use serde::Deserialize;

use super::{client::Registry, http, protocol};
use crate::model::{
    address::{Address, Name},
    engine::Engine,
    lookup::Candidate,
};

const MAX_HITS: usize = 5;

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    data: Vec<Row>,
    #[serde(default)]
    providers: Vec<Hit>,
}

#[derive(Deserialize)]
struct Row {
    attributes: Hit,
}

#[derive(Deserialize)]
struct Hit {
    namespace: Option<String>,
    name: Option<String>,
    tier: Option<String>,
    downloads: Option<u64>,
}

impl Registry {
    /// Providers of exactly this type, the most downloaded first.
    pub fn search(&self, kind: &Name, engine: Engine) -> Vec<Candidate> {
        if !self.may_ask_registry(&Address::legacy(kind, engine)) {
            return Vec::new();
        }
        let page = self
            .search_page(engine, &format!("/v2/providers?filter%5Bname%5D={kind}&page%5Bsize%5D=100"))
            .or_else(|| self.search_page(engine, &format!("/v1/providers?provider={kind}&limit=100")));
        let Some(page) = page else { return Vec::new() };
        let mut hits: Vec<Hit> = page.data.into_iter().map(|row| row.attributes).chain(page.providers).collect();
        hits.sort_by_key(|hit| std::cmp::Reverse(hit.downloads));
        let candidate = |hit: Hit| {
            let kind = Name::folded(&hit.name?).ok().filter(|name| name == kind)?;
            let facts = [hit.tier, hit.downloads.map(|downloads| format!("{downloads} downloads"))];
            Some(Candidate {
                address: Address { host: engine.host(), namespace: Name::folded(&hit.namespace?).ok()?, kind },
                note: facts.into_iter().flatten().collect::<Vec<_>>().join(", "),
            })
        };
        hits.into_iter().filter_map(candidate).take(MAX_HITS).collect()
    }

    fn search_page(&self, engine: Engine, query: &str) -> Option<Page> {
        let http = self.http.as_ref()?;
        let discovery = self.discover(http, &engine.host()).ok()?;
        let Ok(Some(base)) = discovery.providers() else { return None };
        let url = http::resolve(&base, query).ok()?;
        let Ok(Some(reply)) = http.fetch(&url, None) else { return None };
        protocol::decode(&reply.body).ok()
    }
}
