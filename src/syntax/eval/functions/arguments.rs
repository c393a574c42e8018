//! The arguments of a call. Asking for one that is unknown, or of another type, ends the call with that fault.

use crate::syntax::eval::{blame::Fault, budget::Budget, text::Text, value::Value};

pub type Outcome = Result<Value, Fault>;

pub struct Arguments<'a> {
    values: &'a [Value],
    /// One walk over the arguments is paid for. A function pays for whatever more it does.
    pub budget: &'a Budget,
}

impl<'a> Arguments<'a> {
    pub fn new(values: &'a [Value], budget: &'a Budget) -> Self {
        Self { values, budget }
    }

    pub fn wrong_count() -> Fault {
        Fault::invalid("the number of arguments is wrong")
    }

    pub fn all(&self) -> &'a [Value] {
        self.values
    }

    pub fn get(&self, index: usize) -> Result<&'a Value, Fault> {
        self.values.get(index).ok_or_else(Self::wrong_count)
    }

    pub fn not_null(&self, index: usize) -> Result<&'a Value, Fault> {
        let value = self.get(index)?;
        if value.is_null() { Err(value.is_not("a value")) } else { Ok(value) }
    }

    pub fn string(&self, index: usize) -> Result<String, Fault> {
        self.get(index)?.string()
    }

    pub fn text(&self, index: usize) -> Result<Text, Fault> {
        self.get(index)?.text()
    }

    pub fn integer(&self, index: usize) -> Result<i64, Fault> {
        self.get(index)?.integer()
    }

    pub fn items(&self, index: usize) -> Result<&'a [Value], Fault> {
        self.get(index)?.items()
    }

    /// A whole number that is not negative.
    pub fn count(&self, index: usize) -> Result<usize, Fault> {
        usize::try_from(self.integer(index)?).map_err(|_| Fault::invalid("a number is negative"))
    }
}
