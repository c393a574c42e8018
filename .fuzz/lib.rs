#[path = "../src/model/mod.rs"]
pub mod model;
#[path = "../src/syntax/mod.rs"]
pub mod syntax;
