//! The estate as a whole, for someone who plans an upgrade: how far behind each root is, and what holds it back.

mod caps;
mod roots_by_path;
mod status;
mod unread;

pub use caps::{Cap, caps};
pub use roots_by_path::RootsByPath;
pub use status::{Distance, ProviderStatus, of_check, of_impact};
pub use unread::{Gap, gaps};
