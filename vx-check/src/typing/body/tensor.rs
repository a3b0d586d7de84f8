//! What makes a tensor: its constructors, and transfers.

use super::call::Call;
use super::coerce::Role;
use super::expr::unparenthesised;
use super::macros::source_text;
use super::operator::is_scalar;
use super::{ANY, Body, USIZE};
use crate::typing::infer::Kind;
use crate::typing::placement::Usage;
use crate::typing::{Constructor, Edit, Extents, NewTensor, NodeId};
use vx_program::diagnostic::Code;
use vx_program::machine::{MemoryId, Placement};
use vx_program::program::{
    Claim, Contents, Expr, ExprKind, Extent, Pattern, PatternKind, Stmt, TensorTy, Ty, Variant,
};
use vx_program::scalar::{BinOp, Scalar};
use vx_program::syntax::{ComputedExtent, Place};

impl Body<'_, '_> {
    /// `Tensor::name(..)`, with the type in full if it is `written`.
    pub(super) fn tensor_function(
        &mut self,
        written: Option<&TensorTy>,
        name: &str,
        call: &Call,
    ) -> Option<Expr> {
        let constructor = match (name, &call.args[..]) {
            ("new", _) => Constructor::New,
            ("fill", _) => Constructor::Fill,
            ("uninit", _) => Constructor::Uninit,
            ("load", _) if self.is_device() => return Some(self.load(written, call)),
            _ if self.is_device() => return None,
            ("check", [tensor]) => return Some(self.checked(written?.claim?, tensor, true, call)),
            ("default", []) => Constructor::New,
            ("zeros", [extents, target]) => {
                return Some(self.zeros(written, extents, target, call));
            }
            ("try_zeros", [extents, target]) => {
                let expected = call.expected.parts().next().unwrap_or(ANY);
                let call = &Call {
                    expected,
                    generics: Vec::new(),
                    args: Vec::new(),
                    ..*call
                };
                let tensor = self.zeros(written, extents, target, call);
                let ty = Ty::Result(Box::new(tensor.ty.clone()), Box::new(Ty::Unknown));
                return Some(self.make(
                    ExprKind::Variant(Variant::Ok, Some(Box::new(tensor))),
                    ty,
                    call.span,
                ));
            }
            ("from", [_]) | ("from_vec", [_, _]) => return Some(self.of_elements(written, call)),
            _ => return None,
        };
        Some(match self.constructed(written, call) {
            Some(tensor) => self.new_tensor(tensor, constructor, call),
            None => self.untold_tensor(call),
        })
    }

    pub(super) fn constructed(
        &mut self,
        written: Option<&TensorTy>,
        call: &Call,
    ) -> Option<TensorTy> {
        (written.cloned()).or_else(|| self.tensor_by_use(call.expected, call))
    }

    /// A constructor whose type is not known, or not yet.
    pub(super) fn untold_tensor(&mut self, call: &Call) -> Expr {
        if self.errors == 0 && !self.typer.has_refused_declarations {
            let help = "write its type, as in `<Tensor![f32, [4], Memory::NAME]>::new()`";
            let message = "nothing tells which tensor this makes";
            self.device_error(Code::E3029, call.span, message, help);
        }
        let operands = self.exprs(call.args.iter().copied());
        let ty = self.fresh(call.node, Kind::Any);
        self.make(ExprKind::Foreign(operands), ty, call.span)
    }

    /// The type of the tensor that a call gives, from what is expected of it, or from its later uses.
    fn tensor_by_use(&mut self, expected: &Ty, call: &Call) -> Option<TensorTy> {
        let found = if self.infer.is_final() {
            self.fresh(call.node, Kind::Any)
        } else {
            Ty::Unknown
        };
        match (expected, found) {
            (Ty::Tensor(tensor), _) => Some(tensor.clone()),
            (_, Ty::Tensor(tensor)) => Some(tensor.anonymous()),
            _ => None,
        }
    }

    fn new_tensor(&mut self, ty: TensorTy, constructor: Constructor, call: &Call) -> Expr {
        if constructor == Constructor::Uninit && !self.is_unsafe {
            let help = "write `unsafe { .. }` around it, or use `new()`, whose zeros cost nothing where they are never read";
            self.error(
                Code::E5001,
                call.span,
                "`uninit` makes a tensor that is not safe to read",
                help,
            );
        }
        let own_args = usize::from(constructor == Constructor::Fill);
        let is_array = |arg: &&syn::Expr| matches!(unparenthesised(arg), syn::Expr::Array(_));
        let at =
            (call.args.len() > own_args).then(|| call.args.iter().position(is_array).unwrap_or(0));
        let (mut contents, mut extents) = (
            if constructor == Constructor::Uninit {
                Contents::Uninit
            } else {
                Contents::Zeros
            },
            Vec::new(),
        );
        for (position, arg) in call.args.iter().enumerate() {
            match at == Some(position) {
                true => extents = self.extents(arg),
                false => {
                    contents =
                        Contents::Fill(Box::new(self.check(arg, &ty.element.ty(), Role::Argument)))
                }
            }
        }
        let open = ty.shape.iter().filter_map(|extent| match extent {
            Extent::RunTime { name, .. } => Some(*name),
            Extent::Fixed(_) => None,
        });
        let source = at
            .map(Extents::Argument)
            .or_else(|| open.collect::<Option<_>>().map(Extents::Named));
        if let Some(Extents::Named(names)) = &source {
            extents = names
                .iter()
                .map(|name| self.local(*name, NodeId::of(call.node), call.span))
                .collect();
        }
        let name = if own_args == 1 {
            "fill"
        } else {
            "this constructor"
        };
        match source {
            // A size that rustc alone knows looks like `?` here.
            _ if self.env.arguments.any_opaque() && at.is_none() => {}
            Some(extents) if self.takes(own_args + usize::from(at.is_some()), name, call) => {
                self.edit(
                    call.node,
                    Edit::NewTensor(NewTensor {
                        ty: ty.clone(),
                        constructor,
                        extents,
                    }),
                );
            }
            Some(_) => {}
            None => {
                let message = format!(
                    "`{}` leaves an extent open, and nothing gives it",
                    self.describe(&Ty::Tensor(ty.clone()))
                );
                self.error(
                    Code::E3010,
                    call.span,
                    message,
                    "pass an array with a value for each `?`, as in `new([n])`",
                );
            }
        }
        self.make(
            ExprKind::NewTensor { contents, extents },
            Ty::Tensor(ty),
            call.span,
        )
    }

    /// What a device function checks as it starts. Host lowering checks those of any other.
    pub(super) fn extent_checks(
        &mut self,
        computed: &[ComputedExtent],
        params: &[Pattern],
    ) -> Vec<Stmt> {
        let mut checks = Vec::new();
        for &ComputedExtent {
            param,
            axis,
            ref size,
        } in computed
        {
            let Pattern { kind, ty, span } = &params[param];
            let (&PatternKind::Binding(local), Some(_), true) =
                (kind, ty.tensor(), self.is_device())
            else {
                continue;
            };
            let tensor = Box::new(self.make(ExprKind::Local(local), ty.clone(), *span));
            let found = self.make(ExprKind::Extent { tensor, axis }, USIZE, *span);
            let wanted = ExprKind::Cast(Box::new(self.integer(size)));
            let wanted = self.make(wanted, USIZE, *span);
            let check = ExprKind::Assert {
                condition: Box::new(self.operate(BinOp::Eq, found, wanted, *span)),
                message: format!(
                    "axis {axis} of `{}` must have the extent `{}`",
                    self.scope[local].name,
                    source_text(size)
                ),
                values: Vec::new(),
            };
            checks.push(Stmt::Expr(self.make(check, Ty::UNIT, *span)));
        }
        checks
    }

    /// An array of integers, taken apart if it is written out.
    fn extents(&mut self, array: &syn::Expr) -> Vec<Expr> {
        match unparenthesised(array) {
            syn::Expr::Array(array) => array
                .elems
                .iter()
                .map(|extent| self.integer(extent))
                .collect(),
            _ => self.exprs([array]),
        }
    }

    fn zeros(
        &mut self,
        written: Option<&TensorTy>,
        extents: &syn::Expr,
        target: &syn::Expr,
        call: &Call,
    ) -> Expr {
        let extents = self.check(extents, &Ty::sequence(USIZE), Role::Argument);
        let placement = self.target_of(target);
        let by_use = self.constructed(written, call);
        let ty = match (&extents.ty, placement) {
            _ if by_use.is_none() && !self.infer.is_final() => self.fresh(call.node, Kind::Any),
            (
                &Ty::Array {
                    len: Some(rank), ..
                },
                Some(placement),
            ) => Ty::Tensor(TensorTy {
                element: by_use.map_or(Scalar::F32.into(), |tensor| tensor.element),
                shape: vec![Extent::UNKNOWN; rank as usize],
                placement: Some(placement),
                claim: None,
            }),
            _ => by_use.map_or(Ty::Unknown, Ty::Tensor),
        };
        self.make(
            ExprKind::NewTensor {
                contents: Contents::Zeros,
                extents: vec![extents],
            },
            ty,
            call.span,
        )
    }

    /// `from(elements)` and `from_vec(extents, elements)`, which give a host tensor.
    fn of_elements(&mut self, written: Option<&TensorTy>, call: &Call) -> Expr {
        let known = written.or(call.expected.tensor());
        let elements = known.map_or(Ty::Unknown, |tensor| Ty::sequence(tensor.element.ty()));
        let types = [Ty::sequence(USIZE), elements];
        let args = call.args.iter().zip(&types[2 - call.args.len()..]);
        let args: Vec<Expr> = args.map(|(arg, ty)| self.expr(arg, ty)).collect();
        let mut tensor = args
            .last()
            .and_then(|elements| self.array_as_tensor(&elements.ty));
        if let [extents, _] = &args[..] {
            tensor = match extents.ty {
                Ty::Array {
                    len: Some(rank), ..
                } => tensor.map(|flat| TensorTy {
                    shape: vec![Extent::UNKNOWN; rank as usize],
                    ..flat
                }),
                _ => None,
            };
        }
        self.foreign(
            args,
            written.cloned().or(tensor).map_or(Ty::Unknown, Ty::Tensor),
            call.span,
        )
    }

    /// `Distinct::check(t)`, which may fail, or `Distinct(t)`. Either is the same tensor under a claim.
    pub(super) fn checked(
        &mut self,
        claim: Claim,
        tensor: &syn::Expr,
        may_fail: bool,
        call: &Call,
    ) -> Expr {
        let tensor = self.expr(tensor, ANY);
        let ty = tensor.ty.tensor().map_or(Ty::Unknown, |ty| {
            Ty::Tensor(TensorTy {
                claim: Some(claim),
                ..ty.clone()
            })
        });
        let checked = self.make(
            ExprKind::Variant(Variant::Some, Some(Box::new(tensor))),
            Ty::Option(Box::new(ty.clone())),
            call.span,
        );
        if may_fail {
            checked
        } else {
            self.make(ExprKind::Unwrap(Box::new(checked)), ty, call.span)
        }
    }

    fn target_of(&mut self, target: &syn::Expr) -> Option<Placement> {
        let is_parameter = |it: &Place| it.is_bare() && self.env.arguments.get(&it.name).is_some();
        let place =
            Place::from_expr(target).or_else(|| Place::of_alias(target).filter(is_parameter));
        let Some(place) = place else {
            self.expr(target, ANY);
            return None;
        };
        self.typer.placement(&place, Usage::Target, &self.env)
    }

    pub(super) fn transfer(
        &mut self,
        name: &str,
        written: &syn::Expr,
        target: &syn::Expr,
        call: &Call,
    ) -> Expr {
        if self.is_device() {
            self.unsupported(
                call.span,
                "start a transfer",
                "transfer the tensor before the region, or copy its elements in a loop",
            );
            return self.foreign(Vec::new(), Ty::Unknown, call.span);
        }
        let mut source = self.expr(written, ANY);
        if let Some(tensor) = self.array_as_tensor(&source.ty) {
            source = self.convert(written, source, &Ty::Tensor(tensor), Role::Value);
        }
        self.take_for_tensor(written, &source);
        let target = self.target_of(target);
        // In Vx a region's value is pinned to its device, and here it has come home already.
        if name == "transfer" && is_scalar(&source.ty) && self.is_vx_source() {
            self.edit(call.node, Edit::FirstArgument);
            return source;
        }
        let claim = source.ty.tensor().and_then(|tensor| tensor.claim);
        self.edit(call.node, Edit::Transfer { target, claim });
        let wrap = |tensor| match name {
            "transfer_async" => Ty::Token(Box::new(tensor)),
            "try_transfer" => Ty::Result(Box::new(tensor), Box::new(Ty::Unknown)),
            _ => tensor,
        };
        let made = match (source.ty.peeled(), target) {
            (Ty::Tensor(tensor) | Ty::View(tensor), Some(_)) => Ty::Tensor(TensorTy {
                placement: target,
                ..tensor.clone()
            }),
            (_, _) if !self.infer.is_final() => self.fresh(call.node, Kind::Any),
            (_, _) => self.unseen_transfer(target, call),
        };
        let source = self.borrow_receiver(source, false);
        self.make(ExprKind::Transfer(Box::new(source)), wrap(made), call.span)
    }

    /// The copy of a tensor whose type is not seen has the type that its uses give it, if any do.
    fn unseen_transfer(&mut self, target: Option<Placement>, call: &Call) -> Ty {
        if let Some(tensor) = self.tensor_by_use(ANY, call) {
            return Ty::Tensor(TensorTy {
                placement: target.or(tensor.placement),
                ..tensor
            });
        }
        let machine = &self.typer.program.machine;
        let is_counted = |memory: MemoryId| machine[memory].capacity.is_some();
        let may_be_counted = target.map_or(machine.memories().any(is_counted), |target| {
            is_counted(target.memory)
        });
        if may_be_counted
            && self.errors == 0
            && !self.typer.has_refused_declarations
            && !self.env.arguments.any_opaque()
        {
            let message =
                "vx cannot see what this transfer makes, so only the ledger counts it, at run time";
            self.error(
                Code::W1102,
                call.span,
                message,
                "give the result a type, as in `let copy: Tensor![..] = ..`",
            );
        }
        Ty::Unknown
    }
}
