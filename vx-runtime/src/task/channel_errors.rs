//! Why a channel took or gave no value.

use std::error::Error;
use std::fmt;

#[cfg(doc)]
use super::channel::{Receiver, Sender};

/// A value that [`Sender::send`] could not send.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SendError<T> {
    /// The value.
    pub value: T,
    /// Whether the task was cancelled. If not, the receiver is gone.
    pub cancelled: bool,
}

/// A value that [`Sender::send_for`] could not send. If neither flag is set, the receiver is gone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SendTimeoutError<T> {
    /// The value.
    pub value: T,
    /// Whether the task was cancelled.
    pub cancelled: bool,
    /// Whether the time was up.
    pub timed_out: bool,
}

/// Leaves out the value, so that `unwrap` works whatever its type.
impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SendError({self})")
    }
}

/// Leaves out the value, so that `unwrap` works whatever its type.
impl<T> fmt::Debug for SendTimeoutError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SendTimeoutError({self})")
    }
}

/// Why [`Receiver::recv`] gave no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecvError {
    /// Every sender is gone, and no value is left.
    Closed,
    /// Another task of the block failed, or the block was left early.
    Cancelled,
}

/// Why [`Receiver::recv_for`] gave no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecvTimeoutError {
    /// Every sender is gone, and no value is left.
    Closed,
    /// Another task of the block failed, or the block was left early.
    Cancelled,
    /// The time was up.
    TimedOut,
}

/// Why a wait ended with nothing sent or received.
pub(super) type Stop = RecvTimeoutError;

impl Stop {
    fn of(cancelled: bool, timed_out: bool) -> Self {
        match (cancelled, timed_out) {
            (true, _) => Self::Cancelled,
            (false, true) => Self::TimedOut,
            (false, false) => Self::Closed,
        }
    }
}

/// Why [`Receiver::try_recv`] gave no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TryRecvError {
    /// No value is there yet.
    Empty,
    /// Every sender is gone, and no value is left.
    Closed,
}

impl fmt::Display for RecvTimeoutError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Closed => "the other end of the channel is gone",
            Self::Cancelled => "the task was cancelled",
            Self::TimedOut => "the time limit passed",
        })
    }
}

impl fmt::Display for RecvError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Stop::of(*self == Self::Cancelled, false).fmt(f)
    }
}

impl fmt::Display for TryRecvError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("the channel is empty"),
            Self::Closed => Stop::Closed.fmt(f),
        }
    }
}

impl<T> fmt::Display for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Stop::of(self.cancelled, false).fmt(f)
    }
}

impl<T> fmt::Display for SendTimeoutError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Stop::of(self.cancelled, self.timed_out).fmt(f)
    }
}

impl Error for RecvError {}
impl Error for RecvTimeoutError {}
impl Error for TryRecvError {}
impl<T> Error for SendError<T> {}
impl<T> Error for SendTimeoutError<T> {}
