//! Bounded channels whose waits end when their `tasks` block is cancelled.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{self as crossbeam, Select, TrySendError};

use super::channel_errors::{
    RecvError, RecvTimeoutError, SendError, SendTimeoutError, Stop, TryRecvError,
};
use super::deadlock;
use super::member::{Context, Members};
use crate::Integer;

/// A channel that holds up to `room` values.
///
/// # Panics
/// If `room` is less than 1.
#[track_caller]
pub fn channel<T: Send>(room: impl Integer) -> (Sender<T>, Receiver<T>) {
    let Some(slots @ 1..) = room.__to_usize() else {
        panic!("a channel needs a room of at least 1, but {room} was given");
    };
    let (sender, receiver) = crossbeam::bounded(slots);
    let [senders, receivers] = [(); 2].map(|()| Arc::<Members>::default());
    (
        Sender(End::new(&senders, &receivers), sender),
        Receiver(End::new(&receivers, &senders), receiver),
    )
}

/// Notes who drops an end. It comes before the channel, so that the note is there when that closes.
#[derive(Clone)]
struct End {
    closers: Arc<Members>,
    other_closers: Arc<Members>,
    not_sync: PhantomData<Cell<()>>,
}

impl End {
    fn new(closers: &Arc<Members>, other_closers: &Arc<Members>) -> Self {
        Self {
            closers: Arc::clone(closers),
            other_closers: Arc::clone(other_closers),
            not_sync: PhantomData,
        }
    }

    fn find_closed(&self) {
        Context::current().sees_closed(&self.other_closers);
    }
}

impl Drop for End {
    fn drop(&mut self) {
        Context::current().closes(&self.closers);
    }
}

/// The sending end of a channel. Each task that sends needs a clone of its own.
pub struct Sender<T>(End, crossbeam::Sender<T>);

/// The only receiving end of a channel.
pub struct Receiver<T>(End, crossbeam::Receiver<T>);

impl<T> Sender<T> {
    /// Sends a value, and waits while the channel is full.
    ///
    /// # Errors
    /// Gives the value back if the receiver is gone or the task is cancelled.
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        self.send_until(value, None).map_err(|(value, stop)| {
            let cancelled = stop == Stop::Cancelled;
            SendError { value, cancelled }
        })
    }

    /// [`send`](Self::send), but it waits for at most `seconds`.
    ///
    /// # Errors
    /// Also gives the value back when the time is up.
    pub fn send_for(&self, value: T, seconds: impl Into<f64>) -> Result<(), SendTimeoutError<T>> {
        let sent = self.send_until(value, deadline(seconds.into()));
        sent.map_err(|(value, stop)| SendTimeoutError {
            value,
            cancelled: stop == Stop::Cancelled,
            timed_out: stop == Stop::TimedOut,
        })
    }

    fn send_until(&self, mut value: T, deadline: Option<Instant>) -> Result<(), (T, Stop)> {
        loop {
            if Context::current().sees_cancellation() {
                return Err((value, Stop::Cancelled));
            }
            value = match self.1.try_send(value) {
                Ok(()) => return Ok(()),
                Err(TrySendError::Disconnected(value)) => {
                    self.0.find_closed();
                    return Err((value, Stop::Closed));
                }
                Err(TrySendError::Full(value)) => value,
            };
            let mut select = Select::new();
            select.send(&self.1);
            if !wait(select, deadline) {
                return Err((value, Stop::TimedOut));
            }
        }
    }
}

impl<T> Receiver<T> {
    /// Takes the oldest value, and waits while the channel is empty.
    ///
    /// # Errors
    /// When every sender is gone and no value is left, or the task is cancelled.
    pub fn recv(&self) -> Result<T, RecvError> {
        self.recv_until(None).map_err(|stop| match stop {
            Stop::Cancelled => RecvError::Cancelled,
            _ => RecvError::Closed,
        })
    }

    /// [`recv`](Self::recv), but it waits for at most `seconds`.
    ///
    /// # Errors
    /// Also when the time is up.
    pub fn recv_for(&self, seconds: impl Into<f64>) -> Result<T, RecvTimeoutError> {
        self.recv_until(deadline(seconds.into()))
    }

    /// Takes the oldest value if there is one. It never waits, so cancellation does not affect it.
    ///
    /// # Errors
    /// If there is none.
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        self.1.try_recv().map_err(|error| match error {
            crossbeam::TryRecvError::Empty => TryRecvError::Empty,
            crossbeam::TryRecvError::Disconnected => {
                self.0.find_closed();
                TryRecvError::Closed
            }
        })
    }

    fn recv_until(&self, deadline: Option<Instant>) -> Result<T, Stop> {
        loop {
            if Context::current().sees_cancellation() {
                return Err(Stop::Cancelled);
            }
            match self.try_recv() {
                Ok(value) => return Ok(value),
                Err(TryRecvError::Closed) => return Err(Stop::Closed),
                Err(TryRecvError::Empty) => {}
            }
            let mut select = Select::new();
            select.recv(&self.1);
            if !wait(select, deadline) {
                return Err(Stop::TimedOut);
            }
        }
    }
}

/// Waits until the operation in `select` is worth another try, or a cancellation. False if the
/// deadline comes first.
fn wait(select: Select<'_>, deadline: Option<Instant>) -> bool {
    let context = Context::current();
    let mut select: Select<'_> = select;
    for signal in context.signals() {
        select.recv(&signal.closed);
    }
    match deadline {
        Some(deadline) => select.ready_deadline(deadline).is_ok(),
        None => {
            deadlock::wait(|limit| select.ready_timeout(limit).is_ok());
            true
        }
    }
}

/// A negative limit or a NaN is already up, and one too far off for a clock never is.
fn deadline(seconds: f64) -> Option<Instant> {
    let limit = Duration::try_from_secs_f64(seconds.max(0.0)).ok()?;
    Instant::now().checked_add(limit)
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }
}

impl<T> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.1.fmt(f)
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.1.fmt(f)
    }
}
