//! What a value was worked out from.

use std::ops::BitOr;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Marks(u8);

impl Marks {
    pub const NONE: Self = Self(0);
    pub const SENSITIVE: Self = Self(1);
    /// A variable file, the environment or another file that is not code. Such a value is never printed.
    pub const PRIVATE: Self = Self(2);
    /// A resource or data source, so that it may be unknown until apply.
    pub const RESOURCE: Self = Self(4);
    /// A variable for which any input was assumed.
    pub const ANY_INPUT: Self = Self(8);
    /// An attribute that its provider, or a module that is not read, may mark as sensitive.
    pub const MAYBE_SENSITIVE: Self = Self(16);
    /// A value that is followed, to see what it reaches.
    pub const TRACED: Self = Self(32);

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Marks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
