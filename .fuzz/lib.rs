#[path = "../src/model/mod.rs"]
pub mod model;
#[path = "../src/syntax/mod.rs"]
pub mod syntax;
#[path = "../src/os"]
pub mod os {
    pub mod file_system;
    pub mod paths;
}
