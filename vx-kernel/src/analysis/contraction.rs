//! Recognises a contraction: parallel loops around one sum of products, whatever their names.

use std::collections::BTreeSet;

use crate::ir::{
    Access, BufferId, Effect, Name, Op, Range, Stmt, Symbols, Value, Var, contains, declared,
    touched, walk,
};
use vx_program::scalar::{BinOp, Method, Scalar};

/// At each point of its axes: `before`, then `sum += left * right` for each point of `depth`, then `after`.
pub struct Contraction {
    /// The axes on which both factors depend, or neither.
    pub batch: Vec<Range>,
    /// Those of the left factor alone. A vector has none.
    pub rows: Vec<Range>,
    /// Those of the right factor alone. They hold the later axis, along which results most likely lie.
    pub columns: Vec<Range>,
    /// The loops of the sum, outermost first.
    pub depth: Vec<Range>,
    pub left: Factor,
    pub right: Factor,
    /// A variable that `before` declares, or an element in memory.
    pub sum: Access,
    pub before: Vec<Stmt>,
    /// What of `before` must run again for `after`. It gives the same again, and declares the sum.
    pub recalled: Vec<Stmt>,
    pub after: Vec<Stmt>,
}

/// It can be computed anywhere after `before`, any number of times.
#[derive(Clone)]
pub struct Factor {
    pub stmts: Vec<Stmt>,
    pub value: Value,
}

/// The loops of a sum, and what one iteration of the innermost does.
struct Sum<'b> {
    depth: Vec<Range>,
    /// All that leads up to the store, from each level.
    leading: Vec<Stmt>,
    element: &'b Access,
    factors: [Value; 2],
}

impl Contraction {
    /// One of floats. The iterations of `axes` must be free of races.
    pub fn of(axes: &[Range], body: &[Stmt], symbols: &Symbols) -> Option<Self> {
        Self::of_types(&[Scalar::F32, Scalar::F64], axes, body, symbols)
    }

    /// The first whose sum has one of these types.
    pub fn of_types(
        types: &[Scalar],
        axes: &[Range],
        body: &[Stmt],
        symbols: &Symbols,
    ) -> Option<Self> {
        let is_special = |stmt: &Stmt| {
            stmt.is_collective() || matches!(stmt, Stmt::Atomic(_) | Stmt::Instruction(_))
        };
        if contains(body, &is_special) || body.iter().any(Stmt::jumps_out) {
            return None;
        }
        (0..body.len())
            .filter_map(|position| Self::around(axes, body, position, symbols))
            .find(|it| types.contains(&symbols[it.sum.buffer].element))
    }

    fn around(axes: &[Range], body: &[Stmt], position: usize, symbols: &Symbols) -> Option<Self> {
        let (before, after) = (&body[..position], &body[position + 1..]);
        let Sum {
            depth,
            leading,
            element: sum,
            factors,
        } = Sum::of(&body[position])?;
        let mut varying = defined(body);
        varying.extend(axes.iter().map(|axis| axis.counter));
        let in_sum = defined(&body[position..=position]);
        let varies = |bound: &Value| bound.any_var(&|var| varying.contains(&var));
        let is_cell = sum.indices.is_empty() && before.iter().any(|stmt| stmt.declares(sum.buffer));
        if depth
            .iter()
            .any(|range| varies(&range.start) || varies(&range.end))
            || sum
                .indices
                .iter()
                .any(|index| index.any_var(&|var| in_sum.contains(&var)))
            || !(is_cell || symbols[sum.buffer].space.is_memory())
        {
            return None;
        }

        let mut changing = in_memory(touched(body, Effect::writes), symbols);
        changing.insert(sum.buffer);
        let factor = |value: &Value| {
            let stmts = slice(&[before, &leading].concat(), names(value), symbols);
            is_repeatable(&stmts, &changing).then(|| Factor {
                stmts,
                value: value.clone(),
            })
        };
        let (mut left, mut right) = (factor(&factors[0])?, factor(&factors[1])?);
        let users = |axis: &Range| [&left, &right].map(|factor| factor.depends_on(axis.counter));
        if axes
            .iter()
            .map(users)
            .rfind(|[left, right]| left != right)?
            == [true, false]
        {
            std::mem::swap(&mut left, &mut right);
        }
        let used_by = |test: fn(bool, bool) -> bool| {
            let is_used = |axis: &&Range| {
                test(
                    left.depends_on(axis.counter),
                    right.depends_on(axis.counter),
                )
            };
            axes.iter().filter(is_used).cloned().collect()
        };

        let mut needed: BTreeSet<Name> = after.iter().flat_map(Stmt::names).collect();
        needed.extend(sum.indices.iter().flat_map(names));
        needed.remove(&Name::Buffer(sum.buffer));
        let mut recalled = slice(before, needed, symbols);
        if is_cell && !recalled.iter().any(|stmt| stmt.declares(sum.buffer)) {
            recalled.push(Stmt::Declare(sum.buffer));
        }
        is_repeatable(
            &recalled,
            &in_memory(touched(before, Effect::writes), symbols),
        )
        .then(|| Self {
            batch: used_by(|left, right| left == right),
            rows: used_by(|left, right| left && !right),
            columns: used_by(|left, right| right && !left),
            depth,
            sum: sum.clone(),
            before: before.to_vec(),
            recalled,
            after: after.to_vec(),
            left: left.clone(),
            right: right.clone(),
        })
    }
}

impl Factor {
    fn depends_on(&self, counter: Var) -> bool {
        self.value.mentions(counter)
            || contains(&self.stmts, &|stmt| {
                stmt.uses().contains(&Name::Var(counter))
            })
    }

    /// The element of memory that it is, if it is nothing more.
    pub fn element(&self, symbols: &Symbols) -> Option<&Access> {
        match &self.stmts[..] {
            [Stmt::Load(var, element)] if self.value.as_var() == Some(*var) => {
                symbols[element.buffer].space.is_memory().then_some(element)
            }
            _ => None,
        }
    }

    /// All the elements that it reads.
    pub fn loads(&self) -> Vec<&Access> {
        let mut loads = Vec::new();
        walk(&self.stmts, &mut |stmt| loads.extend(stmt.element()));
        loads
    }
}

impl<'b> Sum<'b> {
    fn of(mut stmt: &'b Stmt) -> Option<Self> {
        let (mut depth, mut leading) = (Vec::new(), Vec::new());
        let mut step: &[Stmt] = &[];
        while let Stmt::For(each) = stmt {
            // A variable of an outer level could carry a value from one step to the next.
            if !step
                .iter()
                .all(|stmt| matches!(stmt, Stmt::Let(..) | Stmt::Load(..)))
            {
                return None;
            }
            depth.push(each.range.clone());
            (stmt, step) = each.body.split_last()?;
            leading.extend_from_slice(step);
        }
        let Stmt::Store(element, value) = stmt else {
            return None;
        };
        let named = step.iter().find_map(|stmt| match stmt {
            Stmt::Let(var, named) if value.as_var() == Some(*var) => Some(named),
            _ => None,
        });
        let (factors, old) = as_product_plus(named.unwrap_or(value))?;
        let loads_old = |stmt: &Stmt| {
            matches!(stmt, Stmt::Load(var, from)
                if old.as_var() == Some(*var) && (from.buffer, &from.indices) == (element.buffer, &element.indices))
        };
        let is_alone = touched(step, Effect::writes).is_subset(&declared(step));
        (step.iter().any(loads_old) && is_alone && !contains(step, &Stmt::is_check)).then_some(
            Self {
                depth,
                leading,
                element,
                factors,
            },
        )
    }
}

/// The factors and the addend of a fused product, or of the same in integers.
fn as_product_plus(value: &Value) -> Option<([Value; 2], &Value)> {
    match value.as_apply()? {
        (Op::Method(Method::MulAdd), [left, right, old]) => {
            Some(([left.clone(), right.clone()], old))
        }
        (Op::Binary(BinOp::Add), [a, b]) if value.ty().is_int() => [(a, b), (b, a)]
            .into_iter()
            .find_map(|(product, old)| Some((integer_factors(product)?, old))),
        _ => None,
    }
}

fn integer_factors(product: &Value) -> Option<[Value; 2]> {
    match product.as_apply()? {
        (Op::Binary(BinOp::Mul), [left, right]) => Some([left.clone(), right.clone()]),
        // A product of two bytes cannot wrap in an `i16`.
        (Op::Cast, [narrow]) if narrow.ty() == Scalar::I16 => {
            let [left, right] = integer_factors(narrow)?.map(|factor| match factor.as_apply()? {
                (Op::Cast, [byte]) if byte.ty() == Scalar::I8 => Some(byte.cast(product.ty())),
                _ => None,
            });
            Some([left?, right?])
        }
        _ => None,
    }
}

pub fn defined(stmts: &[Stmt]) -> BTreeSet<Var> {
    let mut defined = BTreeSet::new();
    walk(stmts, &mut |stmt| {
        defined.extend(stmt.results().iter().chain(stmt.parameters()))
    });
    defined
}

fn names(value: &Value) -> BTreeSet<Name> {
    let mut names = BTreeSet::new();
    value.walk(&mut |part| names.extend(part.as_var().map(Name::Var)));
    names
}

fn in_memory(mut buffers: BTreeSet<BufferId>, symbols: &Symbols) -> BTreeSet<BufferId> {
    buffers.retain(|buffer| symbols[*buffer].space.is_memory());
    buffers
}

/// The statements from which these variables and local buffers get their values.
fn slice(stmts: &[Stmt], mut needed: BTreeSet<Name>, symbols: &Symbols) -> Vec<Stmt> {
    let mut kept = Vec::new();
    for stmt in stmts.iter().rev() {
        let locals = stmt
            .written()
            .into_iter()
            .filter(|buffer| !symbols[*buffer].space.is_memory());
        if locals
            .map(Name::Buffer)
            .chain(stmt.defines())
            .any(|name| needed.contains(&name))
        {
            needed.extend(stmt.names());
            kept.push(stmt.clone());
        }
    }
    kept.reverse();
    kept
}

/// Whether they are cheap to run again, and give the same although these buffers change.
fn is_repeatable(stmts: &[Stmt], changing: &BTreeSet<BufferId>) -> bool {
    !contains(stmts, &Stmt::is_loop) && touched(stmts, |_| true).is_disjoint(changing)
}
