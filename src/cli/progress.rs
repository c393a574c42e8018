//! Progress bars.

use std::{
    cell::OnceCell,
    sync::{Mutex, PoisonError},
};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::{report::text::printable, workflow::ui::Progress};

/// One bar for the steps, and one below it for each download under way.
pub struct Bars {
    all: MultiProgress,
    steps: ProgressBar,
    under_way: Mutex<Vec<String>>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ")
}

impl Bars {
    pub fn new(label: &str, total: usize, is_shown: bool) -> Self {
        let target = if is_shown { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let all = MultiProgress::with_draw_target(target);
        let steps = ProgressBar::new(total as u64).with_style(style("{prefix} [{bar:24}] {pos}/{len} {wide_msg}"));
        let steps = all.add(steps.with_prefix(label.to_owned()).with_finish(ProgressFinish::AndClear));
        steps.tick();
        Self { all, steps, under_way: Mutex::default() }
    }

    fn change_under_way(&self, change: impl FnOnce(&mut Vec<String>)) {
        let mut names = self.under_way.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut names);
        self.steps.set_message(names.join(", "));
    }
}

impl Progress for Bars {
    fn step(&self) {
        self.steps.inc(1);
    }

    fn begin(&self, name: &str) -> Box<dyn FnOnce() + '_> {
        let name = printable(name).into_owned();
        self.change_under_way(|names| names.push(name.clone()));
        Box::new(move || self.change_under_way(|names| names.retain(|other| *other != name)))
    }

    /// The bar appears with the first bytes, so a package from the cache gets none.
    fn download(&self, name: String) -> Box<dyn Fn(u64, Option<u64>) + '_> {
        let bar = OnceCell::new();
        Box::new(move |received, total| {
            let bar = bar.get_or_init(|| {
                let bar = ProgressBar::no_length().with_style(style("  {wide_msg} {bytes:>10} of {total_bytes:10}"));
                self.all.add(bar.with_message(name.clone()).with_finish(ProgressFinish::AndClear))
            });
            bar.set_length(total.unwrap_or(received));
            bar.set_position(received);
        })
    }
}
