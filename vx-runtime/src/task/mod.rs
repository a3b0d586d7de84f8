//! `tasks`, `spawn` and `join`: threads that borrow from their caller, and end with their block.
//!
//! A block is a guard and not a closure, so that `return`, `break` and `?` can leave it.

mod cancel;
mod channel;
mod channel_errors;
pub(crate) mod deadlock;
mod failures;
mod lowered;
mod member;
pub mod room;
mod unjoined;

use std::cell::RefCell;
use std::convert::Infallible;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use crate::error::{Cause, or_panic};
use crate::{OnCard, lock};
use cancel::{RaiseOnDrop, Signal};
use failures::{Failures, Payload};
use member::{Context, Member};

pub use channel::{Receiver, Sender, channel};
pub use channel_errors::{RecvError, RecvTimeoutError, SendError, SendTimeoutError, TryRecvError};
pub use lowered::{Moved, OnlyJoinedOutsideMacros, Outcome, TasksExit};
pub use unjoined::Unjoined;

/// That of a main thread on Linux, so that code runs in a task as it does outside one.
const TASK_STACK: usize = 8 << 20;

/// An open `tasks` block, whose tasks may borrow what outlives `'env`, and fail with an `E`.
/// Dropping it without [`end`](Self::end) cancels them, then waits.
pub struct Tasks<'env, E = Infallible> {
    block: Arc<Block<E>>,
    running: RefCell<Vec<Arc<dyn Thread + 'env>>>,
    invariant: PhantomData<fn(&'env ()) -> &'env ()>,
}

/// What a block shares with its tasks.
struct Block<E> {
    outside: Context,
    /// The block's own code.
    owner: Arc<Member>,
    failures: Failures<E>,
}

impl<E> Block<E> {
    /// Runs a task's body. Its launches are its own to wait for, so their faults are its panics.
    fn run<T>(&self, member: &Arc<Member>, body: impl FnOnce() -> T) -> Option<T> {
        self.outside.with(member).enter();
        let value = self.catch(member, body)?;
        // A fault never follows from a cancellation, so it is not put down to this member.
        let finish = || or_panic(crate::backend::finish_own_work());
        self.catch(&Member::new(&member.cancel), finish)?;
        Some(value)
    }

    fn catch<T>(&self, member: &Arc<Member>, code: impl FnOnce() -> T) -> Option<T> {
        let record = |payload| self.failures.record(member, Some(Payload::Panic(payload)));
        let outcome = panic::catch_unwind(AssertUnwindSafe(code));
        outcome.map_err(record).ok()
    }

    /// To be called once a task has failed. If the first failure is a panic, it resumes that.
    fn first_error(&self) -> E {
        self.failures.settle(&self.owner);
        self.failures.take_first().expect("the joined task failed")
    }
}

impl<'env, E: Send> Tasks<'env, E> {
    /// Opens a block on this thread.
    ///
    /// # Safety
    /// It must not be leaked, since only its end keeps tasks from outliving what they borrow. So it
    /// must not be held across an `.await` either.
    pub unsafe fn begin() -> Self {
        let (outside, owner) = (Context::current(), Member::new(&Arc::new(Signal::new())));
        outside.with(&owner).enter();
        Self {
            block: Arc::new(Block {
                outside,
                owner,
                failures: Failures::new(),
            }),
            running: RefCell::default(),
            invariant: PhantomData,
        }
    }

    /// Starts a task whose borrows last until the block ends.
    #[track_caller]
    pub fn spawn<T: Send + 'env>(
        &self,
        body: impl FnOnce() -> T + Send + 'env,
    ) -> Task<'env, T, E> {
        // SAFETY: the block waits for all that are in `running` before `'env` ends.
        let task = unsafe { self.start(body) };
        let mut running = self.running.borrow_mut();
        running.retain(|thread| Arc::strong_count(thread) > 1 || !thread.try_wait());
        running.push(task.thread.clone());
        task
    }

    /// Starts a task whose borrows last until it is joined.
    ///
    /// # Safety
    /// The handle must not be leaked, nor outlive the block.
    #[track_caller]
    pub unsafe fn spawn_joined<'a, T: Send + 'a>(
        &self,
        body: impl FnOnce() -> T + Send + 'a,
    ) -> JoinedTask<'a, T, E> {
        // SAFETY: the handle waits when it is joined or dropped, and the caller does not leak it.
        JoinedTask(Some(unsafe { self.start(body) }))
    }

    /// # Safety
    /// The thread must be waited for before `'a` or the block ends.
    #[track_caller]
    unsafe fn start<'a, T: Send + 'a>(
        &self,
        body: impl FnOnce() -> T + Send + 'a,
    ) -> Task<'a, T, E> {
        let block = Arc::clone(&self.block);
        let member = Member::new(&block.owner.cancel);
        let ended = Arc::clone(&member.ended);
        let ending = RaiseOnDrop(Arc::clone(&ended));
        let body = OnCard::inherit(body);
        let run = move || {
            let _ending = ending;
            block.run(&member, body)
        };
        let builder = thread::Builder::new()
            .name("vx-task".to_owned())
            .stack_size(TASK_STACK);
        // SAFETY: the caller's promise.
        let spawned = unsafe { builder.spawn_unchecked(run) };
        let handle = or_panic(spawned.map_err(|error| Cause::NoThreads(error.to_string()).into()));
        Task {
            thread: Arc::new(Mutex::new(Progress {
                handle: Some(handle),
                ended,
                value: None,
            })),
            block: Arc::clone(&self.block),
            borrows: PhantomData,
        }
    }

    /// Wraps the body of a task that gives a `Result`. Its `Err` goes to the block, and cancels it.
    pub fn fallible<T, F>(&self, body: F) -> impl FnOnce() -> Option<T> + use<T, E, F>
    where
        F: FnOnce() -> Result<T, E>,
    {
        let block = Arc::clone(&self.block);
        move || {
            let context = Context::current();
            let task = context.innermost().expect("only a task runs this");
            let record = |error| block.failures.record(task, Some(Payload::Error(error)));
            body().map_err(record).ok()
        }
    }

    /// Notes that the block's own code is failing. If that follows from a task's failure, it gives
    /// the first error instead, or resumes the first panic.
    pub fn give_up(&self) -> Option<E> {
        let Block {
            owner, failures, ..
        } = &*self.block;
        failures.record(owner, None);
        failures.settle(owner);
        failures
            .is_secondary(owner)
            .then(|| failures.take_first())?
    }

    /// Waits for every task, and passes on the first panic among them.
    pub fn end(self) {
        self.wait_for_all();
    }
}

impl<E> Tasks<'_, E> {
    fn wait_for_all(&self) {
        // Values are dropped only when no task is left, since a destructor may panic.
        let running = self.running.take();
        running.iter().for_each(|thread| thread.wait());
    }
}

impl<E> Drop for Tasks<'_, E> {
    fn drop(&mut self) {
        self.block.owner.cancel.raise();
        self.block.outside.clone().enter();
        self.wait_for_all();
        if !thread::panicking() {
            self.block.failures.resume_panic();
        }
    }
}

/// A task's thread, and then its value: `None` if it panicked.
struct Progress<T> {
    handle: Option<JoinHandle<Option<T>>>,
    /// Raised when the task's body is over. Unlike the handle, it can be waited for with a limit.
    ended: Arc<Signal>,
    value: Option<T>,
}

/// A task's thread, whatever the type of its value.
trait Thread {
    fn wait(&self);

    /// Waits only if that takes no time, and says whether it did.
    fn try_wait(&self) -> bool;
}

impl<T> Thread for Mutex<Progress<T>> {
    fn wait(&self) {
        let mut progress = lock(self);
        if let Some(handle) = progress.handle.take() {
            deadlock::wait(|limit| progress.ended.is_raised_within(limit));
            progress.value = handle.join().ok().flatten();
        }
    }

    fn try_wait(&self) -> bool {
        let handle_is_finished =
            |progress: &Progress<T>| progress.handle.as_ref().is_none_or(JoinHandle::is_finished);
        let is_finished = handle_is_finished(&lock(self));
        if is_finished {
            self.wait();
        }
        is_finished
    }
}

/// The handle of a task. Dropping it leaves the task running until its block ends.
pub struct Task<'a, T, E = Infallible> {
    thread: Arc<Mutex<Progress<T>>>,
    block: Arc<Block<E>>,
    /// The handle stays on the block's thread.
    borrows: PhantomData<(&'a (), *const ())>,
}

impl<T, E> Task<'_, T, E> {
    fn value(&self) -> Option<T> {
        self.thread.wait();
        lock(&self.thread).value.take()
    }

    /// Waits for the task, cancelled or not, and gives its value. If it panicked, this resumes the
    /// block's first panic.
    pub fn join(self) -> T {
        self.value().unwrap_or_else(|| {
            self.block.failures.settle(&self.block.owner);
            self.block.failures.resume_panic();
            panic!("the joined task panicked");
        })
    }

    /// As [`join`](Self::join), where the block can end with an error.
    ///
    /// # Errors
    /// If the task panicked after another had failed with an error: the block's first.
    pub fn try_join(self) -> Result<T, E> {
        self.value().ok_or_else(|| self.block.first_error())
    }
}

impl<T, E> Task<'_, Option<T>, E> {
    /// As [`try_join`](Self::try_join), for a task that is [`fallible`](Tasks::fallible).
    ///
    /// # Errors
    /// If the task failed: the block's first error.
    pub fn join_fallible(self) -> Result<T, E> {
        let value = self.value().flatten();
        value.ok_or_else(|| self.block.first_error())
    }
}

/// The handle of a task that must be joined. Dropping it cancels the block, then waits.
pub struct JoinedTask<'a, T, E = Infallible>(Option<Task<'a, T, E>>);

impl<'a, T, E> JoinedTask<'a, T, E> {
    /// Waits for the task, whose handle may then be leaked like any other.
    pub fn wait(mut self) -> Task<'a, T, E> {
        let task = self.0.take().expect("only a wait takes the task");
        task.thread.wait();
        task
    }
}

impl<T, E> Drop for JoinedTask<'_, T, E> {
    fn drop(&mut self) {
        if let Some(task) = &self.0 {
            task.block.owner.cancel.raise();
            task.thread.wait();
        }
    }
}
