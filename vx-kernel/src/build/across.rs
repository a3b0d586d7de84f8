//! How `across` loops may nest, and how many lanes they make a block (E6032).

use std::collections::BTreeSet;

use proc_macro2::Span;

use super::Builder;
use crate::ir::{Across, Range, Space, Stmt, walk};
use vx_program::diagnostic::{Code, Diagnostic};
use vx_program::machine::Levels;
use vx_program::program::{
    self, Block, ExprKind, Function, LabelId, Level, PatternKind, RangeLoop,
};

const MOST_AXES: usize = 3;

/// An `across` loop around the code being built.
pub struct Enclosing {
    pub level: Level,
    /// How many lanes it and the loops around it need.
    lanes: u64,
    /// The loop that is its whole body.
    only_loop: Option<LabelId>,
}

impl Enclosing {
    /// Of code that each lane runs on its own, although no loop in the source says so.
    pub fn lanes() -> Self {
        Self {
            level: Level::Lanes,
            lanes: 1,
            only_loop: None,
        }
    }
}

pub fn level_name(level: Level) -> &'static str {
    match level {
        Level::Blocks => "blocks",
        Level::Subgroups => "subgroups",
        Level::Lanes => "lanes",
    }
}

fn misuse(span: Span, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Code::E6032, span, message).help(help)
}

impl Builder<'_> {
    pub(super) fn level(&self) -> Option<Level> {
        self.enclosing
            .last()
            .map(|enclosing| enclosing.level)
            .or(self.has_nest.then_some(Level::Blocks))
    }

    /// Judges an `across` loop, and leaves it as the innermost.
    pub(super) fn enter(
        &mut self,
        across: &program::Across,
        each: &RangeLoop,
        range: &Range,
    ) -> Across {
        let inner = only_loop(&each.body, self.frame.function);
        let around = [
            self.level(),
            inner.and_then(|it| Some(it.across.as_ref()?.level)),
        ];
        let is_one_of_several = around.contains(&Some(across.level));
        let entered = self
            .placed(across, each)
            .and_then(|levels| self.sized(across, range, levels, is_one_of_several));
        let (sized, lanes) = entered.unwrap_or_else(|error| {
            self.refuse(error);
            (Across::Blocks(None), 1)
        });
        self.has_nest |= across.level == Level::Blocks;
        self.lanes = self.lanes.max(lanes);
        self.enclosing.push(Enclosing {
            level: across.level,
            lanes: lanes.into(),
            only_loop: inner.map(|it| it.label),
        });
        sized
    }

    fn placed(&self, across: &program::Across, each: &RangeLoop) -> Result<Levels, Diagnostic> {
        let (level, name) = (across.level, level_name(across.level));
        let refuse = |message: String, help: &str| Err(misuse(across.span, message, help));
        let levels = self
            .topology
            .levels
            .filter(|levels| level != Level::Subgroups || levels.subgroup_lanes.is_some());
        let Some(levels) = levels else {
            return refuse(
                format!("`Topology::{}` has no {name}", self.topology.name),
                "use one of its `levels`",
            );
        };
        let order = "nest them as `blocks`, then `subgroups` if you want them, then `lanes`";
        let Some(outer) = self.enclosing.last() else {
            return match (level == Level::Blocks, self.has_nest) {
                (true, false) | (false, true) => Ok(levels),
                (true, true) => refuse(
                    "a region has only one nest of `across blocks` loops".into(),
                    "give this one a region of its own",
                ),
                (false, false) => refuse(
                    format!("`across {name}` needs an `across blocks` loop around it"),
                    order,
                ),
            };
        };
        if outer.level > level {
            return refuse(
                format!(
                    "`across {name}` cannot stand inside `across {}`",
                    level_name(outer.level)
                ),
                order,
            );
        }
        if outer.level < level {
            return Ok(levels);
        }
        let axes = self
            .enclosing
            .iter()
            .filter(|enclosing| enclosing.level == level)
            .count();
        let merge = "merge two of the loops, and take their indices apart with `/` and `%`";
        if self.in_subgroup() {
            refuse(
                format!("{name} have only one axis here, since a subgroup has one"),
                merge,
            )
        } else if axes == MOST_AXES {
            refuse(format!("{name} have at most {MOST_AXES} axes"), merge)
        } else if outer.only_loop != Some(each.label) {
            let message =
                format!("an inner axis of {name} must be the whole body of the axis around it");
            refuse(message, "move the other statements into the innermost loop")
        } else {
            Ok(levels)
        }
    }

    /// An `if` may not itself read a tensor that a lane loop under it writes: that reads as if each lane
    /// tested what the others are changing. The statements from `test` on compute its condition.
    pub(super) fn require_settled_test(&mut self, test: usize, arms: [&[Stmt]; 2], span: Span) {
        if self.group().is_none() {
            return;
        }
        let mut written = BTreeSet::new();
        for arm in arms {
            walk(arm, &mut |stmt| {
                if stmt.is_lane_loop() {
                    written.extend(stmt.written());
                }
            });
        }
        let read = self.stmts[test..].iter().find_map(|stmt| match stmt {
            Stmt::Load(_, access) if written.contains(&access.buffer) => {
                Some(&self.symbols[access.buffer]).filter(|it| it.space == Space::Global)
            }
            _ => None,
        });
        if let Some(tensor) = read {
            let message = format!(
                "this condition reads `{}`, which a lane loop under it writes",
                tensor.name
            );
            let help = "test it first, as in `let go = ..; if go { .. }`, so that all lanes plainly act on the old value";
            self.refuse(misuse(span, message, help));
        }
    }

    fn in_subgroup(&self) -> bool {
        self.enclosing
            .iter()
            .any(|enclosing| enclosing.level == Level::Subgroups)
    }

    /// The loop with its width, and the lanes that a block needs for it.
    fn sized(
        &mut self,
        across: &program::Across,
        range: &Range,
        levels: Levels,
        is_one_of_several: bool,
    ) -> Result<(Across, u32), Diagnostic> {
        let (span, name) = (across.span, level_name(across.level));
        let stated = across.width.as_ref().map(|width| self.scalar(width));
        if let Some(width) = stated
            .as_ref()
            .and_then(|width| width.as_int())
            .filter(|width| *width < 1)
        {
            return Err(misuse(
                span,
                format!("a loop cannot run across {width} {name}"),
                "state at least 1",
            ));
        }
        if across.level == Level::Blocks {
            return Ok((Across::Blocks(stated), 1));
        }
        let Some(width) = stated
            .unwrap_or_else(|| range.trip_count())
            .as_u64()
            .map(|width| width.max(1))
        else {
            let example = match across.level {
                Level::Lanes if self.in_subgroup() => 32,
                Level::Lanes if is_one_of_several => 8,
                Level::Lanes => 256,
                _ => 4,
            };
            let message = format!("the number of {name} must be known when compiling");
            return Err(misuse(
                span,
                message,
                format!(
                    "state a constant, as in `{name}({example})`; they then share the iterations"
                ),
            ));
        };
        let subgroup = u64::from(levels.subgroup_lanes.unwrap_or(1));
        let outer = self.enclosing.last().map_or(1, |outer| outer.lanes);
        let lanes = match across.level {
            Level::Subgroups => width.saturating_mul(subgroup),
            _ if !self.in_subgroup() => width.saturating_mul(outer),
            _ if width == subgroup => outer,
            _ => {
                let message =
                    format!("a subgroup has {subgroup} lanes, and this loop asks for {width}");
                return Err(misuse(
                    span,
                    message,
                    format!("write `lanes({subgroup})`; they then share the iterations"),
                ));
            }
        };
        if lanes > levels.max_lanes.into() {
            let message = format!(
                "this loop needs {lanes} lanes, and a block of `Topology::{}` has at most {}",
                self.topology.name, levels.max_lanes
            );
            return Err(misuse(
                span,
                message,
                format!("state fewer with `{name}(n)`; they then share the iterations"),
            ));
        }
        let sized = if across.level == Level::Lanes {
            Across::Lanes
        } else {
            Across::Subgroups
        };
        Ok((sized(width as u32), lanes as u32))
    }
}

/// The `for` loop that is all of this block, but for the temporaries of its range.
fn only_loop<'p>(block: &'p Block, function: &Function) -> Option<&'p RangeLoop> {
    let is_temporary = |stmt: &&program::Stmt| {
        matches!(stmt, program::Stmt::Let { pattern, .. }
            if matches!(pattern.kind, PatternKind::Binding(local) if function[local].is_temporary))
    };
    let temporaries = block.stmts.iter().take_while(is_temporary).count();
    let only = match (&block.stmts[temporaries..], &block.tail) {
        ([], Some(tail)) => &**tail,
        ([program::Stmt::Expr(only)], None) => only,
        _ => return None,
    };
    match &only.kind {
        ExprKind::For(each) => Some(each),
        ExprKind::Block(inner) => only_loop(inner, function),
        _ => None,
    }
}
