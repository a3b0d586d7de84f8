//! What a refusal says. It speaks of a race only where it has two iterations that meet.

use super::Obstacle;
use crate::analysis::prove::{Conflict, Pair, Witness};
use crate::ir::{Symbols, Var};

/// The second reference stands in the range of an inner axis of lanes.
pub fn changed_range(pair: &Pair, symbols: &Symbols) -> Obstacle {
    let [write, other] = pair.references.map(|it| &it.access);
    let what = format!(
        "every lane computes the range of `{}`, and uses an element of `{}` there that line {} may write",
        symbols.name(pair.iterations.variable.0),
        symbols[write.buffer].name,
        write.span.start().line
    );
    let help = "compute the range's ends into a tile, in a lane loop before this nest";
    Obstacle::new(other.span, what, help)
}

/// `is_read` tells whether the loop also reads the tensor.
pub fn obstacle(pair: &Pair, conflict: Conflict, is_read: bool, symbols: &Symbols) -> Obstacle {
    let [write, other] = pair.references;
    let variable = symbols.name(pair.iterations.variable.0);
    let tensor = &symbols[write.access.buffer].name;
    let line = other.access.span.start().line;
    let verb = match other.effect.writes() {
        true => "writes",
        false => "reads",
    };
    let is_certain = matches!(conflict, Conflict::Race(_));
    let what = match (is_certain, std::ptr::eq(write, other)) {
        (true, true) => {
            format!("two iterations over `{variable}` may write the same element of `{tensor}`")
        }
        (true, false) => format!(
            "one iteration over `{variable}` may write an element of `{tensor}` that another {verb} on line {line}"
        ),
        (false, true) => format!(
            "vx could not prove that the iterations over `{variable}` write different elements of `{tensor}`"
        ),
        (false, false) => format!(
            "vx could not prove that no iteration over `{variable}` writes an element of `{tensor}` that another {verb} on line {line}"
        ),
    };

    let may_scatter = !is_read && write.stores.is_some() && other.stores.is_some();
    let note = match &conflict {
        Conflict::Race(witness) => example(witness, [variable, tensor, verb], symbols),
        Conflict::Loaded => "an index comes from memory".into(),
        Conflict::Unfollowed(buffer) => format!(
            "an index depends on what `{}` holds, which vx does not follow there",
            symbols[*buffer].name
        ),
        Conflict::Unproved => "it found no two iterations that meet, either".into(),
    };
    let help = match (conflict, may_scatter) {
        (Conflict::Race(_), true) => {
            "give each iteration elements of its own; or, if any of the values may stay, mark the loop `#[unordered]`"
        }
        (Conflict::Race(_), false) => {
            "give each iteration elements of its own, or write the results to another tensor"
        }
        (Conflict::Loaded, true) => {
            "pass the indices as a `Distinct` tensor; or, if any of the values may stay, mark the loop `#[unordered]`; stores of one value that the loop does not change need neither"
        }
        (Conflict::Loaded, false) => {
            "pass the indices as a `Distinct` tensor, or use an atomic; `#[unordered]` and stores of one value let iterations meet only in a tensor that the loop does not read"
        }
        (Conflict::Unfollowed(_), _) => "compute the index from the loops' variables",
        (Conflict::Unproved, true) => {
            "if they never meet, or any of the values may stay, mark the loop `#[unordered]`"
        }
        (Conflict::Unproved, false) => {
            "read from one tensor, and store to another in a loop that is `#[unordered]`"
        }
    };
    Obstacle {
        notes: vec![note],
        ..Obstacle::new(write.access.span, what, help)
    }
}

fn example(witness: &Witness, [variable, tensor, verb]: [&str; 3], symbols: &Symbols) -> String {
    let [first, second] = witness.iterations;
    let indices: String = witness.indices.iter().map(|it| format!("[{it}]")).collect();
    let given = witness.given.iter();
    let given: Vec<String> =
        (given.map(|(var, value)| format!("`{} = {value}`", name(*var, symbols)))).collect();
    let mut note = match &given[..] {
        [] => String::new(),
        [only] => format!("with {only}, "),
        [others @ .., last] => format!("with {} and {last}, ", others.join(", ")),
    };
    note += &format!(
        "`{variable} = {first}` writes `{tensor}{indices}`, and `{variable} = {second}` {verb} it"
    );
    if witness.turns_on_data {
        note += ", if the data takes both there";
    }
    note
}

/// An extent that the source does not name is known by its tensor.
fn name(var: Var, symbols: &Symbols) -> String {
    for (_, tensor) in symbols.buffers().filter(|_| symbols.name(var) == "extent") {
        if let Some(axis) = tensor.shape.iter().position(|it| it.as_var() == Some(var)) {
            return format!("{}.extent({axis})", tensor.name);
        }
    }
    symbols.name(var).to_owned()
}
