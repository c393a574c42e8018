//! A colleague writes a state at every step of `state apply` and `state restore` in turn, and never loses that write.
//!
//! The steps are the question, each run of the engine for a local state, and each request for a remote one.
//! The colleague keeps to the locks. `PROVUP_SEED` chooses what they change and when `--force` is given, and
//! `PROVUP_BINARY` tries another build.

use std::{
    fs,
    fs::File,
    io::{Read, Seek, Write},
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use rand::{Rng, SeedableRng, rngs::StdRng};
use rustix::fs::{FlockOperation, fcntl_lock};

use crate::support::{
    Run, Sandbox,
    backend::{Backend, Kind, Objects},
    legacy,
    legacy::{APPLY, Edit, RESTORE, THEIRS},
};

const NAME: &str = "main";
const FILE: &str = "terraform.tfstate";

struct World {
    sandbox: Sandbox,
    backend: Option<Backend>,
    seed: u64,
    random: StdRng,
    /// What `rewind` goes back to, with `../saved`.
    saved: Objects,
}

fn binary() -> String {
    std::env::var("PROVUP_BINARY").unwrap_or(env!("CARGO_BIN_EXE_provup").to_owned())
}

/// Writes a local state as an engine does: in place, under the lock, through a file that it opened earlier.
fn write_locally(mut file: File, edit: Edit) {
    fcntl_lock(&file, FlockOperation::LockExclusive).unwrap();
    let mut state = Vec::new();
    file.read_to_end(&mut state).unwrap();
    file.set_len(0).and_then(|()| file.rewind()).and_then(|()| file.write_all(&legacy::applied(&state, edit))).unwrap();
}

fn write_remotely(kind: Kind, objects: &mut Objects, edit: Edit) {
    let state = legacy::applied(&objects.0[&kind.state(NAME)], edit);
    kind.write(objects, NAME, state);
}

impl World {
    fn new(kind: Option<Kind>) -> Self {
        let backend = kind.map(Backend::start);
        let block = backend.as_ref().map(|backend| backend.block(&backend.settings(NAME)));
        let sandbox = legacy::root(&block.unwrap_or_default());
        match &backend {
            Some(backend) => backend.put(NAME, &legacy::sample()),
            None => sandbox.write(FILE, legacy::sample()),
        }
        // It stops before and after each state command, until the test has had its turn.
        let engine = "#!/bin/sh\npause() { : >$HOME/paused; while [ -e $HOME/paused ]; do sleep 0.01; done; }\n\
                      [ \"$1\" = state ] || exec terraform \"$@\"\npause\nterraform \"$@\" || exit\npause\n";
        sandbox.write_program("../engine", engine);
        let seed = std::env::var("PROVUP_SEED").map_or(1, |seed| seed.parse().unwrap());
        Self { sandbox, backend, seed, random: StdRng::seed_from_u64(seed), saved: Objects::default() }
    }

    fn state(&self) -> String {
        self.backend.as_ref().map_or_else(|| self.sandbox.read(FILE), |backend| backend.get(NAME))
    }

    fn open(&self) -> File {
        File::options().read(true).write(true).open(self.sandbox.path(FILE)).unwrap()
    }

    fn save(&mut self) {
        self.sandbox.shell("rm -rf ../saved; cp -a . ../saved").exits(0);
        self.saved = self.backend.as_ref().map(|backend| backend.objects().clone()).unwrap_or_default();
    }

    fn rewind(&self) {
        self.sandbox.shell("find . -mindepth 1 -delete; cp -a ../saved/. .").exits(0);
        self.backend.iter().for_each(|backend| *backend.objects() = self.saved.clone());
    }

    fn edit(&mut self) -> Edit {
        [Edit::Attribute, Edit::Resource, Edit::Output][self.random.gen_range(0..3)]
    }

    fn run(&self, args: &str) -> Run {
        Run::of(self.sandbox.command(binary()).args(args.split_whitespace()).arg("--yes")).never_says("hunter2")
    }

    /// The colleague writes while the question waits.
    fn run_with_write_at_question(&self, args: &str, edit: Edit) {
        let mut command = self.sandbox.command("script");
        command
            .args(["-qec", &format!("{} {args}", binary()), "/dev/null"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut screen, mut byte) = (child.stdout.take().unwrap(), [0]);
        while byte != *b"?" {
            screen.read_exact(&mut byte).expect("a question");
        }
        match &self.backend {
            Some(backend) => write_remotely(backend.kind, &mut backend.objects(), edit),
            None => write_locally(self.open(), edit),
        }
        child.stdin.as_mut().unwrap().write_all(b"y\n").unwrap();
        screen.read_to_end(&mut Vec::new()).unwrap();
        child.wait().unwrap();
        assert!(!self.backend.as_ref().is_some_and(|backend| backend.is_locked(NAME)), "`{args}` left a lock");
    }

    /// Returns whether the run had that many steps.
    fn run_with_write_at(&self, args: &str, step: usize, edit: Edit) -> bool {
        let mut steps = 0;
        let Some(backend) = &self.backend else {
            let mut command = self.sandbox.command(binary());
            command.args(args.split_whitespace()).args(["--yes", "--engine-path", "../engine"]).stdout(Stdio::null());
            let mut child = command.spawn().unwrap();
            let paused = self.sandbox.path("../home/paused");
            while child.try_wait().unwrap().is_none() {
                if paused.exists() {
                    steps += 1;
                    if steps == step {
                        write_locally(self.open(), edit);
                    }
                    fs::remove_file(&paused).unwrap();
                }
                thread::sleep(Duration::from_millis(5));
            }
            return steps >= step;
        };
        let (kind, has_written) = (backend.kind, Arc::new(AtomicBool::new(false)));
        let flag = has_written.clone();
        backend.before_each(move |request, objects| {
            // A write before a request that only lists, or asks for a size or a digest, is one before the next.
            let is_step = match request.headers.get("x-amz-target") {
                Some(target) => target.ends_with("PutItem"),
                None => request.method != "HEAD" && request.path.contains(NAME),
            };
            if is_step && !objects.0.contains_key(&kind.lock(NAME)) {
                steps += 1;
                if steps == step {
                    write_remotely(kind, objects, edit);
                    flag.store(true, Ordering::SeqCst);
                }
            }
            None
        });
        let run = self.run(args);
        backend.before_each(|_, _| None);
        assert!(
            !backend.is_locked(NAME),
            "seed {}: step {step} of `{args}` left a lock:\n{}{}",
            self.seed,
            run.out,
            run.err
        );
        has_written.load(Ordering::SeqCst)
    }

    /// `then` are plain commands that follow the raced one. Ends after a run that the colleague left alone.
    fn race(&mut self, args: &str, then: &[&str]) {
        self.save();
        for step in 0.. {
            self.rewind();
            let edit = self.edit();
            let is_forced = args.starts_with(RESTORE) && self.random.gen_bool(0.3);
            let args = format!("{args}{}", if is_forced { " --force" } else { "" });
            if step == 0 {
                self.run_with_write_at_question(&args, edit);
            } else if !self.run_with_write_at(&args, step, edit) {
                return;
            }
            let what = format!("seed {}: {edit:?} at step {step} of `{args}`", self.seed);
            // `--force` may overwrite what it saw before the question, and must keep it.
            if is_forced && step > 0 && !self.state().contains(THEIRS) {
                let copies = self.sandbox.snapshot_of(".provup");
                assert!(
                    copies.values().any(|copy| String::from_utf8_lossy(copy).contains(THEIRS)),
                    "{what} is not kept"
                );
                continue;
            }
            assert!(self.state().contains(THEIRS), "{what} is lost");
            for next in then {
                self.run(next);
                assert!(self.state().contains(THEIRS), "{what} is lost after `{next}`");
            }
        }
    }

    fn race_apply(&mut self, options: &str) {
        let apply = format!("{APPLY} {options}");
        self.race(&apply, &[RESTORE]);
        self.rewind();
        self.race(&apply, &[&apply, RESTORE]);
        assert!(legacy::is_migrated(&self.state()));
    }

    fn race_restore(&mut self) {
        self.race(RESTORE, &[RESTORE]);
        assert!(legacy::is_legacy(&self.state()));
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn no_write_to_a_local_state_is_lost() {
    let mut world = World::new(None);
    world.race_apply("");
    world.race_restore();

    // A local restore runs no engine, so here the colleague comes at a random moment of it.
    world.rewind();
    let start = Instant::now();
    world.run(RESTORE).exits(0);
    let duration = start.elapsed();
    for _ in 0..40 {
        world.rewind();
        let (file, edit, delay) = (world.open(), world.edit(), duration.mul_f64(world.random.gen_range(0.0..1.5)));
        let colleague = thread::spawn(move || {
            thread::sleep(delay);
            write_locally(file, edit);
        });
        world.run(RESTORE);
        colleague.join().unwrap();
        assert!(world.state().contains(THEIRS), "seed {}: {edit:?} after {delay:?} is lost", world.seed);
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn no_write_to_an_http_state_is_lost() {
    let mut world = World::new(Some(Kind::Http));
    world.race_apply(&legacy::old_engine());
    world.race_restore();
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn no_write_to_an_s3_state_is_lost() {
    let mut world = World::new(Some(Kind::S3WithTable));
    world.race_apply(&legacy::old_engine());
    world.race_restore();
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn no_write_is_lost_when_the_engine_pushes_the_backup() {
    for kind in [Kind::Http, Kind::S3WithLockFile] {
        let mut world = World::new(Some(kind));
        world.run(APPLY).exits(0);
        world.race_restore();
    }
}

#[test]
#[ignore = "needs scripts/install-engines"]
fn no_write_is_lost_to_a_direct_upload_without_a_lock() {
    let mut world = World::new(Some(Kind::S3Unlocked));
    world.run(&format!("{APPLY} {}", legacy::old_engine())).exits(0);
    world.race_restore();
}
