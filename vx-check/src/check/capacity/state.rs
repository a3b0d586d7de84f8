//! What each variable holds at one point of a function.

use std::ops::{Add, Sub};

use super::footprint::{Footprint, Load, Sizes};
use super::holding::Holding;
use super::pages::Pages;
use crate::check::flow::{Graph, NodeId, VarId};
use vx_program::machine::Placement;
use vx_program::program::Ty;

/// Ordered by depth first, so that the end of a scope takes the last ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub depth: usize,
    pub kind: OwnerKind,
}

/// Besides variables there are the tensors that no value owns, each under the node that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OwnerKind {
    Var(VarId),
    /// What a parameter borrows.
    Borrowed(NodeId),
    Room(NodeId),
    Hops(NodeId),
    Staged(NodeId),
    Forgotten(NodeId),
}

/// Cheap to clone, and to merge with a state that has the same ancestor.
#[derive(Clone, Default)]
pub struct State {
    held: Pages,
    own: Footprint,
    callers: Footprint,
}

impl State {
    /// What the function has made and still holds.
    pub fn own(&self, placement: Placement) -> Load {
        self.own.get(placement)
    }

    /// What its parameters hold or borrow.
    pub fn callers(&self, placement: Placement) -> Load {
        self.callers.get(placement)
    }

    /// Each memory that it has had a tensor in.
    pub fn placements(&self) -> impl Iterator<Item = Placement> {
        let loads = self.own.iter().chain(self.callers.iter());
        loads.map(|(placement, _)| placement)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Owner, Holding)> {
        self.held.iter()
    }

    pub fn get(&self, owner: Owner) -> Holding {
        self.held.get(owner).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, owner: Owner, new: Holding) {
        let old = self.get(owner);
        self.count(&old, Sub::sub);
        self.count(&new, Add::add);
        match (old, new) {
            (Holding::Nothing, Holding::Nothing) => {}
            (_, Holding::Nothing) => self.held.remove(owner),
            (_, new) => self.held.insert(owner, new),
        }
    }

    fn count(&mut self, held: &Holding, combine: fn(Load, Load) -> Load) {
        held.for_each_whole(&mut |whole| match whole.is_callers {
            true => self.callers.combine(&whole.footprint, combine),
            false => self.own.combine(&whole.footprint, combine),
        });
    }

    /// Ends all that is declared this deep or deeper.
    pub fn leave(&mut self, depth: usize) {
        while let Some(owner) = self.held.last()
            && owner.depth >= depth
        {
            self.set(owner, Holding::Nothing);
        }
    }

    /// Takes in the state of another path to the same point. Returns whether that added anything.
    pub fn merge(&mut self, other: &Self, graph: &Graph, sizes: &mut Sizes) -> bool {
        let mut has_grown = false;
        for (owner, new) in other.held.changes_from(&self.held) {
            let merged = match self.held.get(*owner) {
                None => new.clone(),
                Some(old) => match sizes.either(old, new, graph.type_of_owner(*owner)) {
                    merged if merged == *old => continue,
                    merged => merged,
                },
            };
            self.set(*owner, merged);
            has_grown = true;
        }
        has_grown
    }
}

impl<'p> Graph<'p> {
    pub(super) fn owner(&self, var: VarId) -> Owner {
        Owner {
            depth: self.var(var).depth,
            kind: OwnerKind::Var(var),
        }
    }

    fn type_of_owner(&self, owner: Owner) -> &'p Ty {
        match owner.kind {
            OwnerKind::Var(var) => self.var(var).ty,
            _ => &Ty::Unknown,
        }
    }
}
