//! Tensors that device code makes, and indexing.

use proc_macro2::Span;

use super::Builder;
use super::operand::{Operand, Origin};
use crate::ir::{Buffer, Group, Role, Space, Stmt, TileKind, TileOp, Value, View};
use vx_program::diagnostic::{Code, Diagnostic};
use vx_program::machine::Scope;
use vx_program::program::{Contents, Expr, Extent, Level, TensorTy};

impl Builder<'_> {
    pub(super) fn index(&mut self, base: &Expr, index: &Expr) -> Operand {
        let (items, position) = (self.place(base), self.scalar(index));
        self.item(&items, position, index.span, base.span)
    }

    /// The item at a position, which is checked.
    pub(super) fn item(
        &mut self,
        base: &Operand,
        position: Value,
        index_span: Span,
        span: Span,
    ) -> Operand {
        let Some((view, extent)) = base
            .view()
            .and_then(|view| Some((view, view.extents.first()?)))
        else {
            return Operand::Nothing;
        };
        base.at(
            &self.checked_index(view, position, extent, 0, index_span),
            span,
        )
    }

    pub(super) fn new_tensor(
        &mut self,
        contents: &Contents,
        extents: &[Expr],
        tensor: &Expr,
    ) -> Operand {
        let values: Vec<Operand> = match contents {
            Contents::Fill(value) => vec![self.operand(value)],
            Contents::Elements(values) | Contents::Loaded(values) => {
                values.iter().map(|it| self.operand(it)).collect()
            }
            Contents::Zeros | Contents::Uninit => Vec::new(),
        };
        let extents: Vec<Operand> = extents.iter().map(|it| self.operand(it)).collect();
        let extents = self.flattened(&Operand::Parts(extents));
        let origin = Origin {
            name: "tensor",
            ..Origin::temporary(tensor.span)
        };
        let made = match tensor.ty.tensor() {
            Some(ty) => self.allocate_within_bounds(ty, extents, origin),
            None => Operand::Nothing,
        };
        let (Some(view), Some(TensorTy { shape, .. })) = (made.view(), tensor.ty.tensor()) else {
            return made;
        };
        match contents {
            Contents::Uninit => {}
            Contents::Zeros => self.clear(&made),
            Contents::Fill(_) => self.fill(&made, shape.len(), &values[0]),
            Contents::Loaded(_) => self.load_tile(&made, &values, tensor.span),
            Contents::Elements(_) => {
                for (number, value) in (0..).zip(values) {
                    let indices = Value::usize(number).delinearise(&view.extents[..shape.len()]);
                    self.write(
                        &made.map_views(&mut |it| Operand::View(it.at(&indices))),
                        &value,
                    );
                }
            }
        }
        made
    }

    pub(super) fn allocate_tensor(&mut self, tensor: &TensorTy, origin: Origin) -> Operand {
        let fixed = tensor.shape.iter().map(|extent| match extent {
            Extent::Fixed(extent) => Some(Value::usize(*extent)),
            Extent::RunTime { .. } => None,
        });
        let Some(shape) = fixed.collect::<Option<Vec<_>>>() else {
            let help =
                "make it with `new([n])` and a bound, as in `[? <= 1024]`, or make it on the host";
            return self.unsupported(
                origin.span,
                "make a tensor whose shape is known only at run time",
                help,
            );
        };
        let (space, role) = match (self.level(), self.space(tensor, origin)) {
            (Some(Level::Blocks), Space::Registers) => (Space::Shared, Role::Registers),
            (_, space) => (space, Role::Plain),
        };
        // Each field has a buffer of its own, so a tile has no padding, and its lanes' accesses are dense.
        let storage = self.allocate_many(&tensor.element.ty(), &shape, origin);
        for buffer in storage.buffers() {
            (self.symbols[buffer].space, self.symbols[buffer].role) = (space, role);
            self.compounds
                .extend(tensor.element.scalar().is_none().then_some(buffer));
        }
        storage
    }

    fn space(&mut self, tensor: &TensorTy, origin: Origin) -> Space {
        let space = match tensor
            .placement
            .and_then(|placement| self.program.machine[placement.memory].scope)
        {
            Some(Scope::Sm | Scope::Cta) => Space::Shared,
            Some(Scope::Thread) => Space::Registers,
            Some(Scope::Device) | None => Space::Private,
        };
        let (message, help) = match (self.level(), space) {
            (Some(Level::Lanes), Space::Shared) => return Space::Private,
            (None | Some(Level::Lanes), _)
            | (Some(Level::Blocks), Space::Shared | Space::Registers) => return space,
            (Some(Level::Blocks), _) => (
                "a tensor made in block code is shared by the block, so it needs a memory of scope `sm` or `cta`",
                "place it in such a memory, or make it inside a lane loop",
            ),
            (Some(Level::Subgroups), _) => (
                "subgroup code cannot make a tensor",
                "make one tile in block code, with a row for each subgroup",
            ),
        };
        self.refuse(Diagnostic::new(Code::E6032, origin.span, message).help(help));
        space
    }

    pub(super) fn declare(&mut self, buffer: Buffer) -> View {
        let (span, extents) = (buffer.span, buffer.shape.clone());
        let buffer = self.symbols.buffer(buffer);
        self.emit(Stmt::Declare(buffer));
        View::whole(buffer, extents, span)
    }

    /// Lanes share the work on memory that they share.
    pub(super) fn elementwise(&mut self, kind: TileKind) {
        let mut op = TileOp {
            kind,
            group: None,
            span: Span::call_site(),
        };
        op.span = op.target().element.span;
        op.group = self
            .group()
            .filter(|_| self.symbols[op.target().buffer()].space.is_memory());
        self.emit(Stmt::Tile(Box::new(op)));
    }

    /// The lanes that run this point together.
    pub(super) fn group(&self) -> Option<Group> {
        match self.level()? {
            Level::Blocks => Some(Group::Block),
            Level::Subgroups => Some(Group::Subgroup),
            Level::Lanes => None,
        }
    }
}
