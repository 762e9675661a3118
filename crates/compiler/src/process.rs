//! LLVM ends its process on code that it cannot compile, so each job has a process of its own.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::process::{ExitCode, Stdio};
use std::thread;

use anyhow::{Context, Result, anyhow, bail};
use offload_rt_image::Image;

use crate::disassemble;
use crate::job::{Event, Job, Kernel, Listing, Output, Problem, Problems, Request};
use crate::pipeline::{self, STACK_BYTES};
use crate::toolchain::Llvm;

/// The argument that asks a program to call [`serve`].
pub const SERVE: &str = "--offload-compiler";

/// Runs jobs.
pub struct Compiler<'a> {
    /// The one that made the bitcode.
    pub llvm: &'a Llvm,
    /// A program that calls [`serve`] when it is given [`SERVE`].
    pub program: &'a Path,
    /// Is told of each architecture whose image has to be made anew.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

/// How a process ended without an answer.
struct Death {
    kernels: Vec<Kernel>,
    last_words: String,
}

impl Compiler<'_> {
    /// # Errors
    ///
    /// With [`Problems`] if a kernel is at fault.
    pub fn compile(&self, job: &Job) -> Result<Output> {
        match self.attempt(Request::Compile(job.clone()), self.progress)? {
            Ok(Event::Done(output)) => Ok(output),
            Ok(_) => bail!("LLVM's process has answered another question"),
            Err(death) => Err(Problems(vec![self.blame(job, death)?]).into()),
        }
    }

    /// The text of an AMD code object, without the functions that are `skipped`.
    ///
    /// # Errors
    ///
    /// If it is damaged, or is for a processor that this LLVM does not know.
    pub fn disassemble(&self, image: &Image<'_>, skipped: Vec<String>) -> Result<String> {
        let (code_object, processor) = (
            image.bytes().into(),
            image.architecture().processor().into(),
        );
        match self.attempt(
            Request::Disassemble(Listing {
                code_object,
                processor,
                skipped,
            }),
            self.progress,
        )? {
            Ok(Event::Disassembled(text)) => Ok(text),
            Ok(_) => bail!("LLVM's process has answered another question"),
            Err(death) => bail!("LLVM ended with:\n{}", death.last_words),
        }
    }

    fn attempt(&self, request: Request, progress: &dyn Fn(&str)) -> Result<Result<Event, Death>> {
        let [mut input, mut errors] = [tempfile::tempfile()?, tempfile::tempfile()?];
        serde_json::to_writer(io::BufWriter::new(&input), &(self.llvm, request))?;
        input.rewind()?;
        let mut command = self.llvm.command(self.program)?;
        command
            .arg(SERVE)
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(errors.try_clone()?);
        let mut child = command.spawn().context("cannot start LLVM's process")?;
        let (mut kernels, mut answer) = (Vec::new(), None);
        for line in BufReader::new(child.stdout.take().expect("it is piped")).lines() {
            match serde_json::from_str(&line?)? {
                Event::Found(found) => kernels = found,
                Event::Compiling(architecture) => progress(&architecture),
                done @ (Event::Done(_) | Event::Disassembled(_)) => answer = Some(Ok(done)),
                Event::Refused(problems) => answer = Some(Err(Problems(problems).into())),
                Event::Failed(message) => answer = Some(Err(anyhow!(message))),
            }
        }
        let status = child.wait()?;
        if let Some(answer) = answer {
            return answer.map(Ok);
        }
        let mut printed = Vec::new();
        errors
            .rewind()
            .and_then(|()| errors.read_to_end(&mut printed))?;
        let printed = String::from_utf8_lossy(&printed);
        let last_words = printed
            .lines()
            .take(8)
            .chain([&*status.to_string()])
            .collect::<Vec<_>>()
            .join("\n");
        Ok(Err(Death {
            kernels,
            last_words,
        }))
    }

    /// Halves the kernels until one is left that LLVM dies on.
    fn blame(&self, job: &Job, death: Death) -> Result<Problem> {
        let Death {
            kernels,
            mut last_words,
        } = death;
        let (mut suspects, scratch) = (0..kernels.len(), tempfile::tempdir()?);
        while suspects.len() > 1 {
            let middle = suspects.start.midpoint(suspects.end);
            let trial = Job {
                only: Some(suspects.start..middle),
                folder: scratch.path().into(),
                ..job.clone()
            };
            match self.attempt(Request::Compile(trial), &|_| ()) {
                Ok(Err(death)) => (suspects.end, last_words) = (middle, death.last_words),
                _ => suspects.start = middle,
            }
        }
        let culprit = kernels.get(suspects.start);
        let what = culprit.map_or("this crate's kernels".into(), |kernel| {
            format!("the kernel `{}`", kernel.path)
        });
        Ok(Problem {
            message: format!("LLVM cannot compile {what} for {}", job.architectures.join(" or ")),
            place: culprit.and_then(|kernel| kernel.place.clone()),
            note: format!("LLVM ended with:\n{last_words}"),
            help: "leave out parts of the kernel to find the operation, and write that in another way; please also report it to offload-rt".into(),
        })
    }
}

/// Does the job that a [`Compiler`] has started this process for.
pub fn serve() -> ExitCode {
    let work = || {
        let (llvm, request): (Llvm, Request) = serde_json::from_reader(io::stdin().lock())?;
        match request {
            Request::Compile(job) => pipeline::run(&llvm, &job).map(Event::Done),
            Request::Disassemble(listing) => {
                disassemble::run(&llvm, &listing).map(Event::Disassembled)
            }
        }
    };
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
    let Ok(Ok(outcome)) = worker.map(thread::JoinHandle::join) else {
        return ExitCode::FAILURE;
    };
    match outcome.map_err(anyhow::Error::downcast) {
        Ok(done) => done,
        Err(Ok(Problems(problems))) => Event::Refused(problems),
        Err(Err(error)) => Event::Failed(format!("{error:#}")),
    }
    .send();
    ExitCode::SUCCESS
}
