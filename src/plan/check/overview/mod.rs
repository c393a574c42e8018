//! The estate as a whole, for someone who plans an upgrade: where each root stands, and what is in its way.

mod caps;
mod reach;
mod standing;
mod unread;

pub use caps::{Cap, caps};
pub use reach::Reach;
pub use standing::{Distance, Standing, of_check, of_impact};
pub use unread::{Gap, gaps};
