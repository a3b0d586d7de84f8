//! The IR's text: `%variable`, `@buffer`, `'label`, and `#0` for a view's first coordinate.

use std::collections::HashMap;
use std::fmt::{self, Write};

use super::{
    Access, Across, BufferId, Combiner, DivMod, Instruction, Layout, Name, Op, Param, Phase, Range,
    SiteKind, Stmt, SumOrder, Symbols, TileKind, TileOp, Unit, Value, ValueKind, Var, View,
};
use vx_program::scalar::{Const, UnOp};

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Text::new(&self.symbols);
        for param in &self.params {
            let line = match param {
                Param::Scalar(var) => text.typed(*var),
                Param::Tensor { buffer, .. } | Param::Cell(buffer) => text.buffer(*buffer),
            };
            writeln!(
                f,
                "param {}{line}",
                if param.is_written() { "mut " } else { "" }
            )?;
        }
        text.stmts(&self.prelude, 0, f)?;
        let axes = text.list(&self.axes, |text, axis| {
            let most = axis
                .most
                .as_ref()
                .map(|most| format!(" at most {}", text.value(most)));
            text.range(&axis.range) + &most.unwrap_or_default()
        });
        let ragged = self
            .ragged_axis
            .as_ref()
            .map(|lanes| format!(", and {} to a row", text.value(lanes)));
        let axes = axes + &ragged.unwrap_or_default();
        let unit = if self.unit == Unit::Block {
            "blocks"
        } else {
            "lanes"
        };
        writeln!(
            f,
            "grid of {unit} ({axes}), {} lanes a block {{",
            self.lanes
        )?;
        text.stmts(&self.body, 1, f)?;
        writeln!(f, "}}")
    }
}

impl Phase {
    /// The statement without its bodies.
    pub fn headline(&self, stmt: &Stmt) -> String {
        Text::new(&self.symbols).headline(stmt)
    }
}

/// Names are numbered as they first appear, so the text does not change with what a pass threw away.
struct Text<'s> {
    symbols: &'s Symbols,
    names: HashMap<Name, String>,
    taken: HashMap<String, usize>,
}

fn lowercase(word: impl fmt::Debug) -> String {
    format!("{word:?}").to_lowercase()
}

impl<'s> Text<'s> {
    fn new(symbols: &'s Symbols) -> Self {
        Self {
            symbols,
            names: HashMap::new(),
            taken: HashMap::new(),
        }
    }

    fn name(&mut self, name: Name) -> String {
        let text = self.names.entry(name).or_insert_with(|| {
            let text = match name {
                Name::Var(var) => format!("%{}", self.symbols.name(var)),
                Name::Buffer(buffer) => format!("@{}", self.symbols[buffer].name),
                Name::Label(_) => "'exit".to_owned(),
            };
            let uses = self.taken.entry(text.clone()).or_default();
            *uses += 1;
            if *uses == 1 {
                text
            } else {
                format!("{text}.{uses}")
            }
        });
        text.clone()
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut show: impl FnMut(&mut Self, T) -> String,
    ) -> String {
        let items: Vec<String> = items.into_iter().map(|item| show(self, item)).collect();
        items.join(", ")
    }

    fn values(&mut self, values: &[Value]) -> String {
        self.list(values, Self::value)
    }

    fn value(&mut self, value: &Value) -> String {
        match value.kind() {
            ValueKind::Const(Const::Bool(value)) => value.to_string(),
            ValueKind::Const(Const::Int(value)) => value.to_string(),
            ValueKind::Const(Const::Float(value)) => format!("{value:?}"),
            ValueKind::Var(var) => self.name(Name::Var(*var)),
            ValueKind::Coordinate(axis) => format!("#{axis}"),
            ValueKind::Apply(op, args) => match op {
                Op::Unary(op) => format!(
                    "{}{}",
                    if *op == UnOp::Neg { '-' } else { '!' },
                    self.operand(&args[0])
                ),
                Op::Binary(op) => format!(
                    "{} {} {}",
                    self.operand(&args[0]),
                    op.symbol(),
                    self.operand(&args[1])
                ),
                Op::Cast => format!("{}({})", value.ty(), self.values(args)),
                Op::FromBits => format!("from_bits({})", self.values(args)),
                Op::Method(method) => format!("{}({})", method.name(), self.values(args)),
                Op::Moderate(method) => {
                    format!("moderate_{}({})", method.name(), self.values(args))
                }
                Op::Lookup(table) => format!("table_{}({})", table.0, self.values(args)),
                Op::MulHigh => format!("mul_high({})", self.values(args)),
                Op::Select => format!("select({})", self.values(args)),
            },
        }
    }

    fn operand(&mut self, value: &Value) -> String {
        let text = self.value(value);
        if value.as_binary().is_some() {
            format!("({text})")
        } else {
            text
        }
    }

    fn typed(&mut self, var: Var) -> String {
        format!("{}: {}", self.name(Name::Var(var)), var.ty)
    }

    fn buffer(&mut self, id: BufferId) -> String {
        let buffer = &self.symbols[id];
        let layout = match &buffer.layout {
            Layout::RowMajor { padding: 0 } => String::new(),
            Layout::RowMajor { padding } => format!(" padded by {padding}"),
            Layout::Scrambled(it) => format!(
                " scrambled by b / {} % {} * {}",
                it.stride, it.period, it.unit
            ),
            Layout::Swizzled { panel } => format!(" swizzled by {panel}"),
            Layout::Part(it) => format!(" of {} by {} subgroups", it.down, it.across),
            Layout::PerLane => " per lane".to_owned(),
            Layout::Fragments(mma) => format!(" in fragments of {} by {}", mma.m, mma.n),
            Layout::Distributed(axes) => {
                let axes = self.list(axes, |text, axis| {
                    let parts = text.list(&axis.parts, |_, (index, part)| match part {
                        DivMod::Whole => format!("#{index} = l"),
                        DivMod::Quotient(by) => format!("#{index} = l / {by}"),
                        DivMod::Remainder(by) => format!("#{index} = l % {by}"),
                    });
                    format!("{} ({parts})", axis.width)
                });
                format!(" across {axes}")
            }
        };
        let place = buffer
            .offset
            .map(|offset| format!(" at {offset}"))
            .unwrap_or_default();
        let name = self.name(Name::Buffer(id));
        format!(
            "{name}: {} {}[{}]{layout}{place}",
            lowercase(buffer.space),
            buffer.element,
            self.values(&buffer.shape)
        )
    }

    fn buffers(&mut self, buffers: &[BufferId]) -> String {
        self.list(buffers.iter().copied().map(Name::Buffer), Self::name)
    }

    fn combiner(&mut self, combiner: &Combiner) -> String {
        let parameters = self.list(
            combiner.parameters.iter().copied().map(Name::Var),
            Self::name,
        );
        format!(
            " from ({}) with |{parameters}|",
            self.values(&combiner.identity)
        )
    }

    fn access(&mut self, access: &Access) -> String {
        format!(
            "{}[{}]",
            self.name(Name::Buffer(access.buffer)),
            self.values(&access.indices)
        )
    }

    fn view(&mut self, view: &View) -> String {
        match view.mask.as_bool() {
            _ if self.symbols.is_whole(view) => self.name(Name::Buffer(view.buffer())),
            Some(true) => format!(
                "{} of [{}]",
                self.access(&view.element),
                self.values(&view.extents)
            ),
            _ => format!(
                "{} of [{}] if {}",
                self.access(&view.element),
                self.values(&view.extents),
                self.value(&view.mask)
            ),
        }
    }

    fn range(&mut self, range: &Range) -> String {
        format!(
            "{} in {}..{}",
            self.name(Name::Var(range.counter)),
            self.operand(&range.start),
            self.operand(&range.end)
        )
    }

    fn stmts(&mut self, stmts: &[Stmt], depth: usize, out: &mut dyn Write) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for stmt in stmts {
            write!(out, "{indent}{}", self.headline(stmt))?;
            for (position, body) in stmt.bodies().into_iter().enumerate() {
                let lead = match (stmt, position) {
                    (Stmt::Combine(combine), _) => self.combiner(&combine.combiner),
                    (Stmt::Reduce(reduce), 1) => self.combiner(&reduce.combiner),
                    (_, 0) => String::new(),
                    _ => " else".to_owned(),
                };
                if position == 0 || !body.is_empty() {
                    writeln!(out, "{lead} {{")?;
                    self.stmts(body, depth + 1, out)?;
                    write!(out, "{indent}}}")?;
                }
            }
            writeln!(out)?;
        }
        Ok(())
    }

    fn headline(&mut self, stmt: &Stmt) -> String {
        let results = self.list(stmt.results(), |text, var| text.typed(*var));
        let operation = match stmt {
            Stmt::Let(_, value) => self.value(value),
            Stmt::Step {
                value, low, high, ..
            } => format!(
                "{} within {}..={}",
                self.value(value),
                self.operand(low),
                self.operand(high)
            ),
            Stmt::Declare(buffer) => self.buffer(*buffer),
            Stmt::Load(_, from) => self.access(from),
            Stmt::Store(to, value) => format!("{} = {}", self.access(to), self.value(value)),
            Stmt::Check(check) => format!(
                "check {}{}",
                self.value(&check.holds),
                if check.at_launch { " at launch" } else { "" }
            ),
            Stmt::If(branch) => format!("if {}", self.value(&branch.condition)),
            Stmt::For(each) => {
                let across = match &each.across {
                    None => String::new(),
                    Some(Across::Blocks(most)) => {
                        format!(" across blocks({})", self.list(most, Self::value))
                    }
                    Some(across) => format!(" across {}", lowercase(across)),
                };
                let order = if each.is_unordered { "unordered " } else { "" };
                let stages = match each.stages {
                    1 => String::new(),
                    stages => format!(" in {stages} stages"),
                };
                format!("{order}for {}{across}{stages}", self.range(&each.range))
            }
            Stmt::Repeat(_) => "loop".to_owned(),
            Stmt::Block(label, _) => format!("{}:", self.name(Name::Label(*label))),
            Stmt::Break(label) => format!("break {}", self.name(Name::Label(*label))),
            Stmt::Atomic(atomic) => {
                let operands = [self.access(&atomic.access), self.values(&atomic.operands)];
                format!(
                    "atomic.{}.{} {}",
                    atomic.op.name(),
                    lowercase(atomic.ordering),
                    operands.join(" ")
                )
            }
            Stmt::Tile(op) => self.tile_op(op),
            Stmt::Reduce(reduce) => {
                let accumulators = self.buffers(&reduce.accumulators);
                format!(
                    "{}.reduce {accumulators} over {}",
                    lowercase(reduce.group),
                    self.range(&reduce.range)
                )
            }
            Stmt::Yield(values) => format!("yield {}", self.values(values)),
            Stmt::Combine(combine) => {
                let buffers = self.buffers(&[&combine.partials[..], &combine.scratch].concat());
                format!("{}.combine {buffers}", lowercase(combine.group))
            }
            Stmt::Vote(group, _) => format!("{}.vote", lowercase(group)),
            Stmt::Instruction(instruction) => self.instruction(instruction),
        };
        if results.is_empty() {
            operation
        } else {
            format!("{results} = {operation}")
        }
    }

    fn tile_op(&mut self, op: &TileOp) -> String {
        let (name, value) = match &op.kind {
            TileKind::Fill { value, .. } => ("fill", Some(value)),
            TileKind::Copy {
                is_async: false, ..
            } => ("copy", None),
            TileKind::Copy { is_async: true, .. } => ("copy_async", None),
            TileKind::Gather { .. } => ("gather", None),
            TileKind::ScaleRows { .. } => ("scale_rows", None),
            TileKind::Matmul {
                order: SumOrder::OldValueFirst,
                ..
            } => ("matmul_in_order", None),
            TileKind::Matmul { .. } => ("matmul", None),
            TileKind::Scan { count, .. } => ("scan", Some(count)),
            TileKind::Sort {
                count,
                descending: false,
                ..
            } => ("sort", Some(count)),
            TileKind::Sort {
                count,
                descending: true,
                ..
            } => ("sort_descending", Some(count)),
        };
        let views = self.list(op.views(), |text, (view, _)| text.view(view));
        let value = value
            .map(|value| format!(", {}", self.value(value)))
            .unwrap_or_default();
        format!(
            "{}.{name} {views}{value}",
            op.group.map_or("lane".to_owned(), lowercase)
        )
    }

    fn instruction(&mut self, instruction: &Instruction) -> String {
        use Instruction::*;
        match instruction {
            Fence(ordering, scope) => format!("fence.{}.{}", lowercase(ordering), lowercase(scope)),
            Print { format, words } => format!("print {:?} ({})", format.text, self.values(words)),
            CommitCopies { .. } => "commit_copies".to_owned(),
            WaitCopies { token } => format!("wait_copies {}", self.value(token)),
            Hopper(it) => {
                let mut operands = Vec::from_iter(it.accesses().iter().map(|it| self.access(it.0)));
                operands.extend(it.operands().iter().map(|value| self.value(value)));
                format!("{} {}", it.name(), operands.join(", "))
                    .trim_end()
                    .to_owned()
            }
            WaitAllBut { groups } => format!("wait_copies but {groups}"),
            Pack { halves, .. } => format!("pack {}", self.values(halves)),
            Opaque { value, .. } => format!("opaque {}", self.value(value)),
            LaneIndex { .. } => "lane_index".to_owned(),
            Barrier(group) => format!("{}.barrier", lowercase(group)),
            Any {
                group, condition, ..
            } => format!("{}.any {}", lowercase(group), self.value(condition)),
            Ballot { condition, .. } => format!("ballot {}", self.value(condition)),
            Shuffle { source, value, .. } => {
                use super::ShuffleSource::{After, Before, First, Lane, Xor};
                let value = self.value(value);
                match source {
                    Lane(lane) => format!("shuffle {value} from {}", self.value(lane)),
                    Before { members } => {
                        format!("shuffle.before {value} among {}", self.value(members))
                    }
                    After { members } => {
                        format!("shuffle.after {value} among {}", self.value(members))
                    }
                    Xor(_) | First => format!("shuffle.{} {value}", lowercase(source)),
                }
            }
            Report { site, values } => match &self.symbols[*site].kind {
                SiteKind::Index { tensor, .. } => {
                    format!("report index of {tensor:?} ({})", self.values(values))
                }
                SiteKind::DivisionByZero => format!("report division ({})", self.values(values)),
                SiteKind::Assert { message } => {
                    format!("report {message:?} ({})", self.values(values))
                }
            },
            Launch { phase, known } => format!("launch {phase} ({})", self.values(known)),
            Fetch { from, .. } => format!("fetch {}", self.name(Name::Buffer(*from))),
            PrefetchLine { buffer, offset } => format!(
                "prefetch_line {} at {}",
                self.name(Name::Buffer(*buffer)),
                self.value(offset)
            ),
            Prefetch {
                buffer,
                offset,
                stride,
                rows,
                columns,
            } => format!(
                "prefetch {} at {}, {} rows of {}, {} apart",
                self.name(Name::Buffer(*buffer)),
                self.value(offset),
                self.value(rows),
                self.value(columns),
                self.value(stride)
            ),
            Return => "return".to_owned(),
            NoUnroll => "no_unroll".to_owned(),
            LoadVector { from, .. } => format!("load_vector {}", self.access(from)),
            StoreVector { to, values } => format!(
                "store_vector {}, [{}]",
                self.access(to),
                self.values(values)
            ),
            LoadUnaligned { from, .. } => format!("load_unaligned {}", self.access(from)),
            CopyAsync {
                to,
                from,
                bytes,
                source_bytes,
            } => format!(
                "cp_async.{bytes} {}, {}{}",
                self.access(to),
                self.access(from),
                (source_bytes.as_ref()).map_or(String::new(), |it| format!(", {}", self.value(it)))
            ),
            LoadMatrices {
                row, transposed, ..
            } => format!(
                "ldmatrix{} {}",
                if *transposed { ".trans" } else { "" },
                self.access(row)
            ),
            Mma(mma) => format!(
                "mma.{} [{}], [{}], [{}]",
                mma.element,
                self.values(&mma.a),
                self.values(&mma.b),
                self.values(&mma.sums)
            ),
        }
    }
}
