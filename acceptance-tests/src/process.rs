//! A child process that a test can watch and interrupt, and that never outlives the test.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use tempfile::NamedTempFile;

use crate::{Output, wait_for, wait_for_some};

/// A command that is under way. Dropping it kills the command.
pub struct Running {
    description: String,
    child: Child,
    leads_group: bool,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// Runs any command to its end, whether or not it succeeds.
#[track_caller]
pub fn run(command: &mut Command) -> Output {
    Running::attached(command).wait()
}

impl Running {
    /// Starts `command` in a process group of its own, as a shell does, so that it can be
    /// [interrupted](Self::interrupt).
    pub fn start(command: &mut Command) -> Self {
        Self::spawn(command.process_group(0), true)
    }

    /// Starts `command` in our group, so that Ctrl-C on the test run ends it too.
    pub fn attached(command: &mut Command) -> Self {
        Self::spawn(command, false)
    }

    fn spawn(command: &mut Command, leads_group: bool) -> Self {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let description = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().expect("create a log file"));
        let child = command
            .stdin(Stdio::null())
            .stdout(stdout.reopen().expect("open a log file"))
            .stderr(stderr.reopen().expect("open a log file"))
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start `{description}`: {error}"));
        Self { description, child, leads_group, stdout, stderr }
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    /// Whether it has ended.
    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().expect("poll a child process").is_some()
    }

    /// Polls until `condition` holds. Fails, with the command's output, if the command ends first.
    #[track_caller]
    pub fn wait_for(&mut self, what: &str, mut condition: impl FnMut() -> bool) {
        let mut holds = false;
        wait_for(what, || {
            let ended = self.has_ended();
            holds = condition();
            holds || ended
        });
        assert!(holds, "the command ended while waiting for {what}\n{}", self.output());
    }

    /// Waits until its standard output contains `text`.
    #[track_caller]
    pub fn wait_for_output(&mut self, text: &str) {
        let path = self.stdout.path().to_owned();
        self.wait_for(&format!("the output {text:?}"), || {
            fs::read_to_string(&path).is_ok_and(|printed| printed.contains(text))
        });
    }

    /// Presses Ctrl-C, which reaches the providers as well as the CLI, and waits for the end.
    #[track_caller]
    pub fn interrupt(self) -> Output {
        self.signal("INT")
    }

    /// Sends a signal, such as `TERM`, to its whole group, and waits for the end.
    #[track_caller]
    pub fn signal(mut self, signal: &str) -> Output {
        if !self.has_ended() {
            self.signal_group(signal);
        }
        self.wait()
    }

    /// Kills the command, and none of the processes that it started.
    pub fn kill_alone(&mut self) {
        self.child.kill().expect("kill a child process");
    }

    /// Waits for the end, whether or not the command succeeds.
    #[track_caller]
    pub fn wait(mut self) -> Output {
        let what = format!("`{}`", self.description);
        wait_for_some(&what, || self.has_ended().then(|| self.output()))
    }

    /// Waits for the end of something as slow as a release build, and notices it at once.
    pub fn wait_without_deadline(mut self) -> Output {
        self.child.wait().expect("wait for a child process");
        self.output()
    }

    fn output(&mut self) -> Output {
        let code = self.child.try_wait().ok().flatten().and_then(|status| status.code());
        Output::new(self.description.clone(), code, read(&self.stdout), read(&self.stderr))
    }

    fn signal_group(&self, signal: &str) {
        // The standard library can only kill one process. This fails if the group has just ended.
        let script = format!("kill -s {signal} -- -{}", self.id());
        Command::new("sh").args(["-c", &script]).output().expect("run sh");
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.has_ended() {
            return;
        }
        if std::thread::panicking() {
            eprintln!("still running when the test failed: {}", self.output());
        }
        if self.leads_group {
            self.signal_group("KILL");
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).expect("read a log file")).into_owned()
}
