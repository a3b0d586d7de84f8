//! The kinds of statement that passes ask about, above all who runs one.

use super::{Group, Instruction, ShuffleSource, Stmt, TileKind};
use vx_program::program::Level;

impl Stmt {
    pub fn is_check(&self) -> bool {
        matches!(self, Stmt::Check(_))
    }

    pub fn is_print(&self) -> bool {
        matches!(self, Stmt::Instruction(Instruction::Print { .. }))
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Stmt::For(_) | Stmt::Repeat(_))
    }

    pub fn is_across(&self) -> bool {
        matches!(self, Stmt::For(each) if each.across.is_some())
    }

    pub fn is_lane_loop(&self) -> bool {
        matches!(self, Stmt::For(each) if each.level() == Some(Level::Lanes))
    }

    pub fn is_subgroup_loop(&self) -> bool {
        matches!(self, Stmt::For(each) if each.level() == Some(Level::Subgroups))
    }

    /// Whether it is a `matmul` of a whole block's.
    pub fn is_block_product(&self) -> bool {
        matches!(self, Stmt::Tile(op) if op.group == Some(Group::Block) && matches!(op.kind, TileKind::Matmul { .. }))
    }

    /// Whether it gives all the lanes of a subgroup the first one's value.
    pub fn is_broadcast(&self) -> bool {
        matches!(
            self,
            Stmt::Instruction(Instruction::Shuffle {
                source: ShuffleSource::First,
                ..
            })
        )
    }

    /// Whether the lanes of a group share its work out.
    pub fn is_parallel(&self) -> bool {
        match self {
            Stmt::Tile(op) => op.group.is_some(),
            _ => self.is_across() || matches!(self, Stmt::Reduce(_)),
        }
    }

    /// Whether the lanes of a group run it together.
    pub fn is_collective(&self) -> bool {
        use Instruction::{CommitCopies, WaitCopies};
        let is_copy = matches!(
            self,
            Stmt::Instruction(CommitCopies { .. } | WaitCopies { .. })
        );
        is_copy
            || self.is_broadcast()
            || self.is_parallel()
            || matches!(self, Stmt::Combine(_) | Stmt::Vote(..))
    }

    /// Whether a whole group must reach it together: it holds something collective, or may jump past it.
    pub fn is_convergent(&self) -> bool {
        self.contains(&Stmt::is_collective) || self.jumps_out()
    }

    /// Whether it is a branch, a loop or a jump that a whole group takes together.
    pub fn is_group_control(&self) -> bool {
        self.is_convergent() && !self.is_collective()
    }

    /// Whether the statements in its bodies are block or subgroup code, each in its own right.
    pub fn holds_group_code(&self) -> bool {
        self.is_convergent()
            && !self.is_lane_loop()
            && !matches!(self, Stmt::Reduce(_) | Stmt::Combine(_))
    }
}
