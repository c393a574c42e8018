//! Attributes, indexes and splats.

use hcl::edit::{
    Decorated,
    expr::{Expression as Node, Traversal, TraversalOperator},
};

use super::{
    blame::Fault,
    evaluator::{Context, Evaluator},
    scope::{Scope, Term, force},
    value::Value,
};

type Steps<'a> = &'a [Decorated<TraversalOperator>];

impl<S: Scope> Evaluator<'_, S> {
    pub fn traversal(&mut self, context: Context, traversal: &Traversal, whole: &Node) -> Result<Term<S::Lazy>, Fault> {
        let start = match &traversal.expr {
            // The whole reference takes the blame, not only its first name.
            Node::Variable(name) => self.variable(name)?,
            other => self.node_term(context, other),
        };
        self.follow(context, start, &traversal.operators, whole)
    }

    fn follow(
        &mut self,
        context: Context,
        mut term: Term<S::Lazy>,
        mut steps: Steps,
        whole: &Node,
    ) -> Result<Term<S::Lazy>, Fault> {
        while let Some(step) = steps.split_off_first() {
            self.scope.budget().spend_steps(1)?;
            term = match step.value() {
                TraversalOperator::GetAttr(name) => {
                    let missing = || Fault::invalid(format!("there is no `{}` here", name.as_str()));
                    self.attribute(&term, name)?.ok_or_else(missing)?
                }
                TraversalOperator::LegacyIndex(index) => self.index(&term, &Value::Number(*index.value() as f64))?,
                TraversalOperator::Index(index) => {
                    let index = self.node_value(context, index);
                    self.index(&term, &index)?
                }
                splat @ (TraversalOperator::FullSplat(_) | TraversalOperator::AttrSplat(_)) => {
                    // `[*]` takes all the steps after it, and `.*` those that are written with a dot.
                    let is_taken = |step: &&Decorated<TraversalOperator>| {
                        matches!(splat, TraversalOperator::FullSplat(_))
                            || matches!(step.value(), TraversalOperator::GetAttr(_) | TraversalOperator::LegacyIndex(_))
                    };
                    let (each, rest) = steps.split_at(steps.iter().take_while(is_taken).count());
                    steps = rest;
                    let value = force(self.scope, term, &context.place(whole));
                    self.scope.budget().step(|| self.splat(context, value, each, whole))?.into()
                }
            };
        }
        Ok(term)
    }

    fn splat(&mut self, context: Context, value: Value, each: Steps, whole: &Node) -> Result<Value, Fault> {
        let items = match &value {
            Value::Unknown(blame) => return Err(blame.into()),
            Value::Null => &[],
            Value::List(list) => &list.items[..],
            single => std::slice::from_ref(single),
        };
        self.scope.budget().spend_steps(items.len())?;
        let place = context.place(whole);
        let mut results = Vec::new();
        for item in items {
            results.push(match self.follow(context, item.clone().into(), each, whole) {
                Ok(term) => force(self.scope, term, &place),
                Err(Fault::Earlier(blame)) => Value::Unknown(self.trouble.doubt.insert(blame).clone()),
                Err(fault) => return Err(fault),
            });
        }
        Value::from_list(results)
    }

    pub fn attribute(&self, term: &Term<S::Lazy>, name: &str) -> Result<Option<Term<S::Lazy>>, Fault> {
        self.scope.budget().spend(name.len())?;
        match term {
            Term::Lazy(object) => self.scope.attribute(object, name),
            Term::Value(value) => Ok(value.get(name)?.cloned().map(Term::Value)),
        }
    }

    fn index(&self, term: &Term<S::Lazy>, index: &Value) -> Result<Term<S::Lazy>, Fault> {
        self.scope.budget().spend(index.size())?;
        let found = match term {
            Term::Value(Value::List(list)) if list.is_set => return Err(Fault::invalid("a set has no index")),
            Term::Value(Value::List(list)) => {
                usize::try_from(index.integer()?).ok().and_then(|index| list.items.get(index)).cloned().map(Term::Value)
            }
            Term::Value(Value::Unknown(blame)) => return Err(blame.into()),
            object => self.attribute(object, &index.string()?)?,
        };
        found.ok_or_else(|| Fault::invalid("the collection has no such element"))
    }
}
