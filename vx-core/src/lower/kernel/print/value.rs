//! Values as Rust expressions that cannot panic, and that give the same bits in every profile.

use std::iter::once_with;

use proc_macro2::{Delimiter, Literal, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};

use super::Printer;
use crate::kernel::ir::{Op, TableId, Value, ValueKind};
use crate::scalar::{BinOp, Const, Method, Scalar, UnOp};

pub fn scalar(ty: Scalar) -> TokenStream {
    format_ident!("{}", ty.name()).into_token_stream()
}

/// An expression for a place that needs no parentheses, such as an argument.
///
/// Even where its lint is allowed, rustc copies the file up to each needless pair.
pub fn bare(expression: &TokenStream) -> TokenStream {
    let mut trees = expression.clone().into_iter();
    match (trees.next(), trees.next()) {
        (Some(TokenTree::Group(all)), None) if all.delimiter() == Delimiter::Parenthesis => {
            all.stream()
        }
        _ => expression.clone(),
    }
}

/// The `u64` that carries a scalar to a kernel, or home from a fault.
pub fn to_word(value: TokenStream, ty: Scalar) -> TokenStream {
    match ty {
        _ if ty.is_half() => to_word(quote!(Cast::<f32>::cast(#value)), Scalar::F32),
        _ if ty.is_float() => quote!((Float::to_bits(#value) as u64)),
        _ => quote!((#value as u64)),
    }
}

pub fn from_word(word: TokenStream, ty: Scalar) -> TokenStream {
    let name = scalar(ty);
    match ty {
        Scalar::Bool => quote!((#word != 0)),
        Scalar::F64 => quote!(f64::from_bits(#word)),
        Scalar::F32 => quote!(f32::from_bits(#word as u32)),
        _ if ty.is_half() => quote!(Cast::<#name>::cast(f32::from_bits(#word as u32))),
        _ => quote!((#word as #name)),
    }
}

impl Printer<'_> {
    /// The items that its lookups name.
    pub fn tables(&self) -> TokenStream {
        let tables = self.symbols.tables.iter().enumerate().map(|(id, table)| {
            let (name, element, len) = (
                format_ident!("TABLE_{id}"),
                scalar(table.element),
                table.values.len(),
            );
            let values = table.values.iter().map(|value| self.value(value));
            quote!(const #name: &[#element; #len] = &[#(#values),*];)
        });
        tables.collect()
    }

    /// An expression that is safe as an operand.
    pub fn value(&self, value: &Value) -> TokenStream {
        match value.as_apply() {
            Some((Op::Binary(BinOp::Div | BinOp::Rem) | Op::Method(Method::DivCeil), _))
                if value.ty().is_int() && self.dialect.names_quotients() =>
            {
                self.quotients.named(value, &|| self.expression(value))
            }
            _ => self.expression(value),
        }
    }

    /// An expression that stands alone, and so is [`bare`].
    pub fn argument(&self, value: &Value) -> TokenStream {
        bare(&self.value(value))
    }

    fn expression(&self, value: &Value) -> TokenStream {
        let (op, args) = match value.kind() {
            ValueKind::Const(known) => return constant(*known, value.ty()),
            ValueKind::Var(var) => return self.var(*var).into_token_stream(),
            ValueKind::Coordinate(_) => unreachable!("only a view has coordinates"),
            ValueKind::Apply(op, args) => (*op, args),
        };
        let (from, ty) = (args[0].ty(), scalar(value.ty()));
        let operand = |(position, arg)| match op {
            // A division stays in the arm that needs it.
            Op::Select if position > 0 => {
                (self.quotients).scope(&mut once_with(|| self.argument(arg)))
            }
            _ => self.value(arg),
        };
        let operands: Vec<TokenStream> = args.iter().enumerate().map(operand).collect();
        let (first, rest) = (&operands[0], &operands[1..]);
        let arguments = operands.iter().map(bare);
        let may_be_zero = args
            .get(1)
            .is_some_and(|divisor| divisor.as_int().is_none_or(|divisor| divisor == 0));
        match op {
            Op::Unary(UnOp::Neg) if from.is_int() => quote!(#first.wrapping_neg()),
            Op::Unary(UnOp::Neg) => quote!((-#first)),
            Op::Unary(UnOp::Not) => quote!((!#first)),
            Op::Binary(BinOp::Rem) if from.is_float() => quote!(Float::rem(#(#arguments),*)),
            Op::Binary(op @ (BinOp::Div | BinOp::Rem))
                if from.is_int() && !from.is_signed() && !may_be_zero =>
            {
                binary(op, false, first, &rest[0])
            }
            Op::Binary(BinOp::Div) if from.is_int() => {
                division("wrapping_div", &operands, may_be_zero)
            }
            Op::Binary(BinOp::Rem) => division("wrapping_rem", &operands, may_be_zero),
            Op::Binary(op) => {
                let could_panic = from.is_int() && !self.dialect.operators_wrap();
                binary(op, could_panic, first, &rest[0])
            }
            Op::Cast
                if from.is_half()
                    || value.ty().is_half()
                    || from.is_float() && value.ty().is_int() =>
            {
                quote!(Cast::<#ty>::cast(#(#arguments)*))
            }
            Op::Cast => quote!((#first as #ty)),
            Op::FromBits => quote!(#ty::from_bits(#(#arguments)*)),
            Op::Method(method) if from.is_float() => {
                let name = format_ident!("{}", method.name());
                quote!(Float::#name(#(#arguments),*))
            }
            Op::Method(method) => integer_method(method, &operands, may_be_zero),
            Op::Moderate(method) => {
                let name = format_ident!("moderate_{}", method.name());
                quote!(Float::#name(#(#arguments)*))
            }
            Op::Lookup(TableId(id)) => {
                let (name, last) = (
                    format_ident!("TABLE_{id}"),
                    self.symbols.tables[id].values.len() - 1,
                );
                quote!(#name[Ord::min(#first, #last)])
            }
            Op::MulHigh => quote!((((#first as u128 #(* #rest as u128)*) >> 64) as u64)),
            Op::Select => {
                let (condition, then, otherwise) = (bare(first), &rest[0], &rest[1]);
                quote!((if #condition { #then } else { #otherwise }))
            }
        }
    }
}

fn constant(value: Const, ty: Scalar) -> TokenStream {
    let name = scalar(ty);
    match value {
        Const::Bool(value) => quote!(#value),
        Const::Int(value) => {
            let magnitude = syn::LitInt::new(
                &format!("{}_{ty}", value.unsigned_abs()),
                proc_macro2::Span::call_site(),
            );
            if value < 0 {
                quote!((-#magnitude))
            } else {
                quote!(#magnitude)
            }
        }
        Const::Float(_) if ty.is_half() => {
            let wide = constant(value, Scalar::F64);
            quote!(Cast::<#name>::cast(#wide))
        }
        Const::Float(value) => {
            let magnitude = match value.abs() {
                f64::INFINITY => quote!(#name::INFINITY),
                magnitude if magnitude.is_nan() => quote!(#name::NAN),
                magnitude if ty == Scalar::F32 => {
                    Literal::f32_suffixed(magnitude as f32).into_token_stream()
                }
                magnitude => Literal::f64_suffixed(magnitude).into_token_stream(),
            };
            if value.is_sign_negative() {
                quote!((-#magnitude))
            } else {
                magnitude
            }
        }
    }
}

fn binary(op: BinOp, could_panic: bool, left: &TokenStream, right: &TokenStream) -> TokenStream {
    match op {
        BinOp::Add if could_panic => quote!(#left.wrapping_add(#right)),
        BinOp::Sub if could_panic => quote!(#left.wrapping_sub(#right)),
        BinOp::Mul if could_panic => quote!(#left.wrapping_mul(#right)),
        BinOp::Shl if could_panic => quote!(#left.wrapping_shl(#right as u32)),
        BinOp::Shr if could_panic => quote!(#left.wrapping_shr(#right as u32)),
        _ => {
            let symbol: TokenStream = op.symbol().parse().unwrap_or_default();
            quote!((#left #symbol #right))
        }
    }
}

/// A value may be computed before the check that guards it, so a division by zero gives zero.
///
/// Only the `checked_` division and remainder have no panic inside. LLVM does not always remove that of
/// the others, even behind a test of the divisor.
fn division(method: &str, operands: &[TokenStream], may_be_zero: bool) -> TokenStream {
    let (dividend, divisor) = (&operands[0], bare(&operands[1]));
    if !may_be_zero {
        let method = format_ident!("{method}");
        return quote!(#dividend.#method(#divisor));
    }
    let quotient = quote!(dividend.checked_div(divisor).unwrap_or(dividend));
    let remainder = quote!(dividend.checked_rem(divisor).unwrap_or(0));
    let result = match method {
        "wrapping_div" => quotient,
        "wrapping_rem" => remainder,
        "div_ceil" => quote!(#quotient.wrapping_add(if #remainder > 0 { 1 } else { 0 })),
        "wrapping_div_euclid" => quote!(match #quotient {
            quotient if #remainder >= 0 => quotient,
            quotient if divisor > 0 => quotient.wrapping_sub(1),
            quotient => quotient.wrapping_add(1),
        }),
        "wrapping_rem_euclid" => quote!(match #remainder {
            remainder if remainder >= 0 => remainder,
            remainder if divisor > 0 => remainder.wrapping_add(divisor),
            remainder => remainder.wrapping_sub(divisor),
        }),
        _ => unreachable!("`{method}` is no division"),
    };
    quote!((match (#dividend, #divisor) { (_, 0) => 0, (dividend, divisor) => #result }))
}

fn integer_method(method: Method, operands: &[TokenStream], may_be_zero: bool) -> TokenStream {
    let (first, rest) = (&operands[0], &operands[1..]);
    // vx-device's own, where rust-cuda miscompiles `core`'s.
    let of_trait = |owner| {
        let name = format_ident!("{}", method.name());
        quote!(#owner::#name(#(#operands),*))
    };
    let name = match method {
        Method::DivCeil => return division("div_ceil", operands, may_be_zero),
        Method::DivEuclid => return division("wrapping_div_euclid", operands, may_be_zero),
        Method::RemEuclid => return division("wrapping_rem_euclid", operands, may_be_zero),
        Method::CountOnes
        | Method::CountZeros
        | Method::LeadingZeros
        | Method::TrailingZeros
        | Method::RotateLeft
        | Method::RotateRight
        | Method::SaturatingAdd
        | Method::SaturatingSub => return of_trait(quote!(Int)),
        Method::IsPowerOfTwo | Method::NextPowerOfTwo => return of_trait(quote!(Unsigned)),
        Method::IsMultipleOf => {
            return quote!((match (#(#operands),*) { (value, divisor) => value.checked_rem(divisor).unwrap_or(value) == 0 }));
        }
        Method::Abs => "wrapping_abs",
        Method::Pow => "wrapping_pow",
        _ => method.name(),
    };
    let (name, rest) = (format_ident!("{name}"), rest.iter().map(bare));
    quote!(#first.#name(#(#rest),*))
}
