//! Makes float `%` exact on GPUs.
//!
//! For NVIDIA, LLVM computes `x - trunc(x / y) * y`, so that `1e10 % 3.0` is 256. A macro cannot see types, so every
//! `%` becomes a choice that the compiler makes once it knows them. A `%` in a macro's arguments is out of reach.

use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, BinOp, Expr, ExprBinary, ExprLit, Lit, parse_quote_spanned};

pub struct ExactRemainders;

impl VisitMut for ExactRemainders {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        visit_mut::visit_expr_mut(self, expression);
        if let Expr::Binary(binary) = expression
            && let Some(exact) = rewrite(binary)
        {
            *expression = exact;
        }
    }

    fn visit_attribute_mut(&mut self, _: &mut Attribute) {}
}

fn is_integer(operand: &Expr) -> bool {
    matches!(operand, Expr::Lit(ExprLit { lit: Lit::Int(literal), .. }) if !literal.suffix().starts_with('f'))
}

/// A kernel is visited twice, with its module and on its own.
fn is_rewritten(operand: &Expr) -> bool {
    matches!(operand, Expr::Path(path) if path.path.is_ident("__divisor"))
}

fn rewrite(binary: &ExprBinary) -> Option<Expr> {
    let ExprBinary {
        left,
        op,
        right,
        attrs,
    } = binary;
    if is_integer(left) || is_integer(right) || is_rewritten(right) {
        return None;
    }
    // With this span, a division by zero is reported where the user wrote it.
    let span = binary.span();
    match op {
        BinOp::Rem(_) => Some(parse_quote_spanned! {span=>
            #(#attrs)* (match (#left, #right) {
                (__dividend, __divisor) => {
                    if !::offload_rt::__private::remainder::are_floats(&__dividend, &__divisor) {
                        __dividend #op __divisor
                    } else {
                        ::offload_rt::__private::remainder::exact(__dividend, __divisor)
                    }
                }
            })
        }),
        BinOp::RemAssign(_) => Some(parse_quote_spanned! {span=>
            #(#attrs)* (match (#right, &mut #left) {
                (__divisor, __dividend) => {
                    if !::offload_rt::__private::remainder::are_floats(&*__dividend, &__divisor) {
                        *__dividend #op __divisor
                    } else {
                        ::offload_rt::__private::remainder::assign_exact(__dividend, __divisor)
                    }
                }
            })
        }),
        _ => None,
    }
}
