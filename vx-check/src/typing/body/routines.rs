//! The `lanes::` routines. Their shapes, and where they may stand, are the kernel stage's to judge.

use super::call::Call;
use super::coerce::Role;
use super::expr::{first_token, unparenthesised};
use super::{ANY, Body};
use vx_program::diagnostic::{Code, Diagnostic, Missing};
use vx_program::program::{Contents, Expr, ExprKind, Extent, Intrinsic, Reduction, TensorTy, Ty};
use vx_program::scalar::Scalar;
use vx_program::suggest::one_of;

struct Routine {
    name: &'static str,
    intrinsic: Intrinsic,
    /// As a message shows them.
    params: &'static str,
}

macro_rules! routines {
    ($($name:ident $params:literal => $intrinsic:expr,)+) => {{
        use Intrinsic::*;
        &[$(Routine { name: stringify!($name), intrinsic: $intrinsic, params: $params }),+]
    }};
}

const ROUTINES: &[Routine] = routines! {
    sum "&tile, count" => Reduce(Reduction::Sum),
    min "&tile, count" => Reduce(Reduction::Min),
    max "&tile, count" => Reduce(Reduction::Max),
    argmax "&values, &ids, count" => Reduce(Reduction::Argmax),
    any "start..end, |i| condition" => ReduceRange { reduction: Reduction::Any, inclusive: false, is_unordered: false },
    all "start..end, |i| condition" => ReduceRange { reduction: Reduction::All, inclusive: false, is_unordered: false },
    ballot "start..end, |i| condition" => ReduceRange { reduction: Reduction::Ballot, inclusive: false, is_unordered: false },
    reduce "start..end, identity, |i| value, |a, b| combined" => ReduceWith { inclusive: false },
    scan "&mut tile, count" => Scan,
    sort "&mut tile, count" => Sort { descending: false },
    sort_descending "&mut tile, count" => Sort { descending: true },
    fill "&mut tile, value" => Fill,
    scale_rows "&mut tile, &factors" => ScaleRows,
    copy "&mut target, &source, [origin, ..]" => Copy { in_background: false },
    copy_async "&mut tile, &source, [origin, ..]" => Copy { in_background: true },
    copy_rows_async "&mut tile, &source, &rows, [first, column]" => CopyRows,
    matmul "&mut sums, &a, &b" => Matmul,
};

/// The name of a reduction of numbers may end in this.
const UNORDERED: &str = "_unordered";

impl Routine {
    fn named(name: &str) -> Option<&'static Self> {
        ROUTINES.iter().find(|it| match it.intrinsic {
            Intrinsic::Reduce(_) => it.name == name.strip_suffix(UNORDERED).unwrap_or(name),
            _ => it.name == name,
        })
    }
}

/// An argument that was refused.
pub(super) struct Refused;

/// A borrowed tensor.
struct Tile {
    expr: Expr,
    ty: TensorTy,
}

impl Tile {
    fn holds(&self, test: fn(Scalar) -> bool) -> bool {
        self.ty.element.scalar().is_some_and(test)
    }

    fn holds_numbers(&self) -> bool {
        self.holds(|it| it != Scalar::Bool)
    }
}

pub(super) type Typed = Result<(Intrinsic, Vec<Expr>, Ty), Refused>;

impl Body<'_, '_> {
    pub(super) fn routine(&mut self, name: &str, call: &Call) -> Expr {
        let errors_before = self.errors;
        let routine = Routine::named(name);
        let typed = match routine.map(|it| &it.intrinsic) {
            _ if !self.is_device() => {
                let message =
                    format!("the lanes of a block run `lanes::{name}`, and this is host code");
                self.error(
                    Code::E6032,
                    call.span,
                    message,
                    "call it inside an `across blocks` loop",
                );
                Err(Refused)
            }
            Some(Intrinsic::Reduce(reduction)) => {
                self.reduce(*reduction, name.ends_with(UNORDERED), call)
            }
            Some(Intrinsic::ReduceRange { reduction, .. }) => {
                self.reduce_range(*reduction, false, call)
            }
            Some(Intrinsic::ReduceWith { .. }) => self.reduce_with(call),
            Some(intrinsic) => self.tile_routine(intrinsic, call),
            None => Err(Refused),
        };
        match typed {
            Ok((intrinsic, operands, ty)) => {
                self.make(ExprKind::Intrinsic(intrinsic, operands), ty, call.span)
            }
            Err(Refused) => {
                if self.errors == errors_before {
                    self.refuse_routine(name, routine, call);
                }
                self.foreign(Vec::new(), Ty::Unknown, call.span)
            }
        }
    }

    fn refuse_routine(&mut self, name: &str, routine: Option<&Routine>, call: &Call) {
        match routine {
            Some(Routine {
                intrinsic, params, ..
            }) => {
                let over_a_range = matches!(intrinsic, Intrinsic::Reduce(_))
                    .then(|| format!(", or `lanes::{name}(start..end, |i| value)`"));
                let help = format!(
                    "write `lanes::{name}({params})`{}",
                    over_a_range.unwrap_or_default()
                );
                self.error(
                    Code::E3003,
                    call.span,
                    format!("these are not the arguments of `lanes::{name}`"),
                    help,
                );
            }
            None if name == "matmul_scaled" => self.unsupported(
                call.span,
                "multiply 4-bit tiles",
                "use `lanes::matmul` with `f16` or `bf16`",
            ),
            None => {
                let names: Vec<&str> = ROUTINES.iter().map(|it| it.name).collect();
                let message = format!("there is no routine `lanes::{name}`");
                let error = Diagnostic::new(Code::E6032, call.span, message);
                self.report(error.help(one_of(name, &names)).missing(Missing::Name));
            }
        }
    }

    fn reduce(&mut self, reduction: Reduction, is_unordered: bool, call: &Call) -> Typed {
        let args: Vec<&syn::Expr> = call.args.iter().map(|arg| unparenthesised(arg)).collect();
        let (operands, ty) = match (reduction, &args[..]) {
            (_, [syn::Expr::Range(_), _]) => {
                return self.reduce_range(reduction, is_unordered, call);
            }
            (Reduction::Argmax, [values, ids, count]) => {
                let (values, ids) = (
                    self.tile(values, false, Some(1))?,
                    self.tile(ids, false, Some(1))?,
                );
                self.require_element(&values, values.holds(|_| true), "numbers")?;
                self.require_element(&ids, ids.holds(Scalar::is_signed), "signed integers")?;
                (
                    vec![values.expr, ids.expr, self.integer(count)],
                    ids.ty.element,
                )
            }
            (Reduction::Sum | Reduction::Min | Reduction::Max, [values, count]) => {
                let values = self.tile(values, false, Some(1))?;
                self.require_element(&values, values.holds_numbers(), "numbers")?;
                (vec![values.expr, self.integer(count)], values.ty.element)
            }
            _ => return Err(Refused),
        };
        Ok((Intrinsic::Reduce(reduction), operands, ty.ty()))
    }

    fn tile_routine(&mut self, routine: &Intrinsic, call: &Call) -> Typed {
        let operands = match (routine, &call.args[..]) {
            (Intrinsic::Scan | Intrinsic::Sort { .. }, [tile, count]) => {
                let tile = self.tile(tile, true, Some(1))?;
                self.require_element(&tile, tile.holds_numbers(), "numbers")?;
                vec![tile.expr, self.integer(count)]
            }
            (Intrinsic::Fill, [tile, value]) => {
                let tile = self.tile(tile, true, None)?;
                let value = self.check(value, &tile.ty.element.ty(), Role::Argument);
                vec![tile.expr, value]
            }
            (Intrinsic::ScaleRows, [tile, factors]) => {
                let tile = self.tile(tile, true, Some(2))?;
                let factors = self.tile(factors, false, Some(1))?;
                self.require_element(&tile, tile.holds_numbers(), "numbers")?;
                self.require_same_element(&factors, &tile.ty)?;
                vec![tile.expr, factors.expr]
            }
            (Intrinsic::Copy { in_background }, [target, source, origin]) => {
                let target = self.tile(target, true, None)?;
                self.require_element(&target, !in_background || target.holds(|_| true), "numbers")?;
                let window = self.source_and_origin(&target.ty, source, origin, !in_background)?;
                [vec![target.expr], window].concat()
            }
            (Intrinsic::CopyRows, [tile, source, rows, origin]) => {
                let tile = self.tile(tile, true, Some(2))?;
                let source = self.tile(source, false, Some(2))?;
                let rows = self.tile(rows, false, Some(1))?;
                self.require_same_element(&source, &tile.ty)?;
                self.require_element(&tile, tile.holds(|_| true), "numbers")?;
                self.require_element(&rows, rows.holds(Scalar::is_int), "integers")?;
                let origin = self.origin(origin, 2)?;
                [vec![tile.expr, source.expr, rows.expr], origin].concat()
            }
            (Intrinsic::Matmul, [sums, a, b]) => self.matmul(sums, a, b)?,
            _ => return Err(Refused),
        };
        let ty = match routine {
            Intrinsic::Copy {
                in_background: true,
            }
            | Intrinsic::CopyRows => Ty::Token(Box::new(Ty::UNIT)),
            _ => Ty::UNIT,
        };
        Ok((routine.clone(), operands, ty))
    }

    /// `Tensor::load(&source, origin)`: a new tile, and a copy into it.
    pub(super) fn load(&mut self, written: Option<&TensorTy>, call: &Call) -> Expr {
        let Some(ty) = self.constructed(written, call) else {
            return self.untold_tensor(call);
        };
        let errors_before = self.errors;
        let window = match call.args[..] {
            _ if ty.shape.iter().any(|it| !matches!(it, Extent::Fixed(_))) => {
                let what = "`load` a tile whose shape has a `?`";
                self.unsupported(
                    call.span,
                    what,
                    "make it with `new([n])`, and `lanes::copy` into it",
                );
                Err(Refused)
            }
            [source, origin] => self.source_and_origin(&ty, source, origin, true),
            _ => Err(Refused),
        };
        let kind = match window {
            Ok(operands) => ExprKind::NewTensor {
                contents: Contents::Loaded(operands),
                extents: Vec::new(),
            },
            Err(Refused) => {
                if self.errors == errors_before {
                    let message = "these are not the arguments of `load`";
                    self.error(
                        Code::E3003,
                        call.span,
                        message,
                        "write `load(&source, [origin, ..])`",
                    );
                }
                ExprKind::Foreign(Vec::new())
            }
        };
        self.make(kind, Ty::Tensor(ty), call.span)
    }

    /// The operands of a copy that follow its target.
    fn source_and_origin(
        &mut self,
        target: &TensorTy,
        source: &syn::Expr,
        origin: &syn::Expr,
        may_convert: bool,
    ) -> Result<Vec<Expr>, Refused> {
        let source = self.tile(source, false, Some(target.shape.len()))?;
        let is_float = |it: &TensorTy| it.element.scalar().is_some_and(Scalar::is_float);
        if !(may_convert && is_float(&source.ty) && is_float(target)) {
            self.require_same_element(&source, target)?;
        }
        Ok([vec![source.expr], self.origin(origin, target.shape.len())?].concat())
    }

    fn matmul(
        &mut self,
        sums: &syn::Expr,
        a: &syn::Expr,
        b: &syn::Expr,
    ) -> Result<Vec<Expr>, Refused> {
        let tiles = [
            self.tile(sums, true, Some(2))?,
            self.tile(a, false, Some(2))?,
            self.tile(b, false, Some(2))?,
        ];
        let is_whole = tiles[0].ty.element == Scalar::I32;
        for (position, Tile { expr, ty }) in tiles.iter().enumerate() {
            let fits = match (position, ty.element.scalar()) {
                (_, None) => false,
                (0, Some(sums)) => is_whole || sums == Scalar::F32,
                (_, Some(factor)) if is_whole => factor == Scalar::I8,
                (_, Some(factor)) => factor == Scalar::F32 || factor.is_half(),
            };
            if !fits {
                let help = "it sums factors of `f32`, `f16` or `bf16` in `f32`, and factors of `i8` in `i32`";
                self.error(
                    Code::E7002,
                    expr.span,
                    format!("a tile product cannot take `{}` here", ty.element),
                    help,
                );
            }
        }
        Ok(tiles.map(|tile| tile.expr).into())
    }

    /// A reference goes as it stands, and so does a row.
    fn tile(
        &mut self,
        node: &syn::Expr,
        mutable: bool,
        rank: Option<usize>,
    ) -> Result<Tile, Refused> {
        let expr = self.expr(node, ANY);
        let ty = expr.ty.tensor().cloned().ok_or(Refused)?;
        if let Some(rank) = rank.filter(|rank| *rank != ty.shape.len()) {
            let message = format!(
                "this has {} axes, and the routine needs {rank} here",
                ty.shape.len()
            );
            self.error(
                Code::E3003,
                expr.span,
                message,
                "pass a row, as in `&t[i]`, or a `reshape` of it",
            );
            return Err(Refused);
        }
        let is_borrowed_so = matches!(expr.kind, ExprKind::Ref { mutable: found, ref place } if found == mutable && place.ty.ref_depth() == 0);
        let expr = if is_borrowed_so {
            expr
        } else {
            self.borrow_receiver(without_outer_borrow(expr), mutable)
        };
        Ok(Tile { expr, ty })
    }

    fn require_same_element(&mut self, tile: &Tile, other: &TensorTy) -> Result<(), Refused> {
        let wanted = &other.element;
        self.require_element(tile, tile.ty.element == *wanted, &wanted.to_string())
    }

    fn require_element(
        &mut self,
        tile: &Tile,
        is_right: bool,
        wanted: &str,
    ) -> Result<(), Refused> {
        if !is_right {
            let message = format!(
                "this holds `{}`, and the routine needs {wanted}",
                tile.ty.element
            );
            self.error(
                Code::E3003,
                tile.expr.span,
                message,
                "convert the elements in a lane loop",
            );
        }
        is_right.then_some(()).ok_or(Refused)
    }

    fn origin(&mut self, node: &syn::Expr, axes: usize) -> Result<Vec<Expr>, Refused> {
        let errors_before = self.errors;
        match unparenthesised(node) {
            syn::Expr::Array(array) if array.elems.len() == axes => {
                return Ok(array.elems.iter().map(|it| self.integer(it)).collect());
            }
            syn::Expr::Path(_) => {
                let array = self.expr(node, ANY);
                if let Ty::Array { item, len } = &array.ty
                    && *len == Some(axes as u64)
                    && (matches!(**item, Ty::Scalar(it) if it.is_int()) || !self.is_final())
                {
                    return Ok(self.items_in(&array, axes as u64));
                }
            }
            _ => {}
        }
        if self.errors == errors_before {
            let message = "a copy's origin has one index for each axis";
            let help =
                format!("write out an array of {axes} integers, or name a variable that holds one");
            self.error(Code::E3003, first_token(node), message, help);
        }
        Err(Refused)
    }
}

/// `&x` and `&mut x` mean `x` where that is a reference already.
fn without_outer_borrow(expr: Expr) -> Expr {
    match expr.kind {
        ExprKind::Ref { place, .. } if place.ty.ref_depth() > 0 => *place,
        _ => expr,
    }
}
