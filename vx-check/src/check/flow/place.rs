//! Places: a variable, or a part of one.

use super::Graph;
use vx_program::program::{Ty, Variant};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VarId(pub(in crate::check) usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub var: VarId,
    pub path: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Field(usize),
    /// Of an array or a tensor. Without an index it stands for any item.
    Item(Option<i128>),
    /// What an `Option` or a `Result` holds, if it is this variant.
    Payload(Variant),
    /// Through a reference or a view.
    Deref,
}

impl Step {
    fn may_be(self, other: Step) -> bool {
        match (self, other) {
            (Step::Item(None), Step::Item(_)) | (Step::Item(_), Step::Item(None)) => true,
            _ => self == other,
        }
    }
}

impl From<VarId> for Place {
    fn from(var: VarId) -> Self {
        Self {
            var,
            path: Vec::new(),
        }
    }
}

impl Place {
    pub fn then(&self, steps: &[Step]) -> Self {
        Self {
            var: self.var,
            path: [&self.path, steps].concat(),
        }
    }

    pub fn ok(&self) -> Self {
        self.then(&[Step::Payload(Variant::Ok)])
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.var == other.var && self.path.iter().zip(&other.path).all(|(a, b)| a.may_be(*b))
    }

    /// The steps from here to `inner`, if that may lie within this place.
    pub fn steps_to<'a>(&self, inner: &'a Self) -> Option<&'a [Step]> {
        let steps = inner.path.get(self.path.len()..);
        steps.filter(|_| self.overlaps(inner))
    }

    /// Whether `inner` lies behind a reference that this place holds, so that it is not its own.
    pub fn only_refers_to(&self, inner: &Self) -> bool {
        self.steps_to(inner)
            .is_some_and(|steps| steps.contains(&Step::Deref))
    }

    pub fn is_behind_a_reference(&self) -> bool {
        self.path.contains(&Step::Deref)
    }
}

impl<'p> Graph<'p> {
    fn type_of_part(&self, whole: &'p Ty, step: Step) -> &'p Ty {
        let part = match (whole, step) {
            (Ty::Tuple(parts), Step::Field(position)) => parts.get(position),
            (Ty::Struct(_), Step::Field(position)) => {
                self.site.program.members(whole).nth(position)
            }
            (Ty::Array { item: part, .. }, Step::Item(_))
            | (Ty::Unsent(part), Step::Field(0))
            | (Ty::Ref { to: part, .. }, Step::Deref)
            | (Ty::Option(part), Step::Payload(Variant::Some) | Step::Field(1))
            | (Ty::Result(part, _), Step::Payload(Variant::Ok) | Step::Field(1))
            | (Ty::Result(_, part), Step::Payload(Variant::Err) | Step::Field(2)) => Some(&**part),
            _ => None,
        };
        part.unwrap_or(&Ty::Unknown)
    }

    /// Unknown for a part of a tensor.
    pub fn type_of(&self, place: &Place) -> &'p Ty {
        let steps = place.path.iter();
        steps.fold(self.var(place.var).ty, |whole, &step| {
            self.type_of_part(whole, step)
        })
    }

    /// `stage.next`, up to the first index. A temporary has no name.
    pub fn name(&self, place: &Place) -> Option<String> {
        let var = self.var(place.var);
        let mut name = self.site.function[var.local?].name.clone();
        let mut ty = var.ty;
        for &step in &place.path {
            match step {
                Step::Field(_) if self.site.program.has_variants(ty) => break,
                Step::Field(position) => {
                    name = format!("{name}.{}", self.site.field_name(ty, position))
                }
                Step::Deref => {}
                Step::Item(_) | Step::Payload(_) => break,
            }
            ty = self.type_of_part(ty, step);
        }
        Some(name)
    }

    /// The name in backquotes, or "this value".
    pub fn quoted(&self, place: &Place) -> String {
        self.name(place)
            .map_or("this value".into(), |name| format!("`{name}`"))
    }
}
