//! Reads an expression as a function of a few cells, by trying every value of those cells.
//!
//! Two expressions with one table are one operation, however they are phrased.

use std::rc::Rc;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use crate::artifact::layout::NumberLayout;
use crate::compile::lower::{Lowerer, Repr};
use crate::ir::{Graph, NodeId, Op, Type, Value};

/// The most nodes in an expression that is read.
const MAX_NODES: usize = 64;
/// The most values of a scalar.
const MAX_SCALAR: usize = 128;
/// The most rows in one table, and in all the tables of one reader.
const MAX_ROWS: usize = 1 << 14;
const MAX_ROWS_IN_ALL: usize = 1 << 16;

/// One byte of a stored array. It holds one of `1..=values`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cell {
    pub(super) array: NodeId,
    pub(super) lane: usize,
    pub(super) values: usize,
}

/// A number that depends on no cell, and how many values it can have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Scalar {
    pub(super) id: NodeId,
    pub(super) values: usize,
}

/// A function of cells, and perhaps of a scalar.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Function {
    /// In order, with lanes counted from the place where the function is applied.
    pub(super) cells: Vec<Cell>,
    pub(super) scalar: Option<Scalar>,
    /// The first cell changes fastest, and the scalar slowest.
    pub(super) table: Rc<[i64]>,
}

/// One row of a table.
pub(super) struct Row {
    /// The stored byte of each cell.
    pub(super) bytes: Vec<usize>,
    /// How far the scalar lies above its least value.
    pub(super) scalar: usize,
    pub(super) result: i64,
}

impl Function {
    pub(super) fn rows(&self) -> impl Iterator<Item = Row> {
        self.table.iter().enumerate().map(|(mut rest, &result)| {
            let byte = |cell: &Cell| {
                let digit = rest % cell.values;
                rest /= cell.values;
                digit + 1
            };
            let bytes = self.cells.iter().map(byte).collect();
            Row { bytes, scalar: rest, result }
        })
    }

    pub(super) fn scalar_values(&self) -> usize {
        self.scalar.map_or(1, |scalar| scalar.values)
    }

    pub(super) fn mapped(&self, change: impl Fn(i64) -> i64) -> Function {
        Function { table: self.table.iter().map(|it| change(*it)).collect(), ..self.clone() }
    }
}

/// A function, and the lane at which an expression applies it.
pub(super) struct Reading {
    pub(super) function: Function,
    pub(super) lane: usize,
    /// About how many bytes the expression takes, once its cells are on the stack.
    pub(super) cost: usize,
}

/// A node of an expression, with its operands by position.
#[derive(PartialEq, Eq, Hash)]
enum Step {
    /// This cell in the function's order, or after the cells the scalar.
    Input(usize, Type),
    Apply(Op, Vec<usize>),
}

pub(super) struct Reader {
    tables: FxHashMap<Vec<Step>, Option<Rc<[i64]>>>,
    rows_left: usize,
}

fn is_on_numbers(op: &Op) -> bool {
    use Op::*;
    matches!(op, Cond | And | Or | Not | Eq | Lt | Le | Ordinal | Assume(..) | Pin(_))
        || matches!(op, Add | Sub | Mul | Div | Rem | Abs | Min | Max)
}

/// For a field, or a read at a constant index: what it is a part of, and which part.
pub(super) fn outer(graph: &Graph, id: NodeId) -> Option<(NodeId, usize)> {
    match (&graph[id].op, &graph[id].operands[..]) {
        (Op::Field(position), &[record]) => Some((record, *position)),
        (Op::At, &[array, index]) => {
            Some((array, graph[index].ty.range()?.as_point()?.try_into().ok()?))
        }
        _ => None,
    }
}

/// For each node, whether it is a part of an array at a constant index, or computed from one.
pub(in crate::compile::lower) fn on_cells(graph: &Graph) -> Vec<bool> {
    let mut found: Vec<bool> = Vec::with_capacity(graph.len());
    for (id, node) in graph.iter() {
        found.push(match outer(graph, id) {
            Some((whole, _)) => node.op == Op::At || found[whole.index()],
            None => is_on_numbers(&node.op) && node.operands.iter().any(|it| found[it.index()]),
        });
    }
    found
}

/// The greatest byte that a value of `layout` can hold, if each of its scalars is one byte.
pub(super) fn greatest_byte(lowerer: &Lowerer<'_>, layout: &Type) -> Option<usize> {
    match layout {
        Type::Array(element, _) => greatest_byte(lowerer, element),
        Type::Record(shape) => shape
            .fields
            .iter()
            .try_fold(1, |most, field| greatest_byte(lowerer, &field.ty).map(|own| own.max(most))),
        _ => {
            let range = layout.range()?;
            let is_byte = matches!(
                NumberLayout::of(lowerer.lir.target, &range),
                NumberLayout::Biased { width: 1, .. }
            );
            usize::try_from(range.span() + 1).ok().filter(|_| is_byte)
        }
    }
}

/// The cell that `id` reads, with the type that it is stored in.
fn cell(lowerer: &Lowerer<'_>, id: NodeId) -> Option<(Cell, Type)> {
    let (mut array, mut path) = (id, Vec::new());
    while let Some((whole, part)) = outer(lowerer.graph, array) {
        if !lowerer.on_cells[array.index()] {
            break;
        }
        path.push(part);
        array = whole;
    }
    let Repr::Stored { ty: whole @ Type::Array(..), .. } = lowerer.repr(array) else { return None };
    greatest_byte(lowerer, &whole)?;
    let (mut ty, mut lane) = (&whole, 0);
    for part in path.into_iter().rev() {
        let (before, inner) = match ty {
            Type::Array(element, length) if part < *length => {
                (part * element.scalar_count(), &**element)
            }
            Type::Record(shape) => {
                let before = shape.fields[..part].iter().map(|field| field.ty.scalar_count());
                (before.sum(), &shape.fields[part].ty)
            }
            _ => return None,
        };
        (ty, lane) = (inner, lane + before);
    }
    let values = usize::try_from(ty.range()?.span() + 1).ok()?;
    Some((Cell { array, lane, values }, ty.clone()))
}

/// `id`, and in turn each expression that the one before is a function of alone.
fn sources(graph: &Graph, id: NodeId) -> impl Iterator<Item = Scalar> {
    let only_operand = |id: &NodeId| {
        let mut unknown =
            graph[*id].operands.iter().filter(|it| !matches!(graph[**it].op, Op::Const(..)));
        let first = *unknown.next().filter(|_| is_on_numbers(&graph[*id].op))?;
        unknown.all(|other| *other == first).then_some(first)
    };
    std::iter::successors(Some(id), only_operand).take(MAX_NODES).filter_map(|id| {
        let values = usize::try_from(graph[id].ty.range()?.span() + 1).ok()?;
        (values <= MAX_SCALAR).then_some(Scalar { id, values })
    })
}

/// An expression, while it is taken apart.
#[derive(Default)]
struct Parts {
    /// Operands first.
    nodes: Vec<NodeId>,
    cells: Vec<(Cell, Type, NodeId)>,
    scalar: Option<Scalar>,
    /// Until there is a scalar, the operands that depend on no cell.
    others: Vec<NodeId>,
}

impl Parts {
    /// With the scalar of fewest values that all its other operands follow from.
    fn of(lowerer: &Lowerer<'_>, id: NodeId) -> Option<Parts> {
        let mut parts = Parts::default();
        parts.visit(lowerer, id, 0)?;
        let Some(&first) = parts.others.first() else { return Some(parts) };
        let is_shared = |scalar: &Scalar| {
            parts.others.iter().all(|other| sources(lowerer.graph, *other).any(|it| it == *scalar))
        };
        let scalar = sources(lowerer.graph, first).filter(is_shared).min_by_key(|it| it.values)?;
        Parts::with(lowerer, id, scalar)
    }

    fn with(lowerer: &Lowerer<'_>, id: NodeId, scalar: Scalar) -> Option<Parts> {
        let mut parts = Parts { scalar: Some(scalar), ..Parts::default() };
        parts.visit(lowerer, id, 0).filter(|()| parts.others.is_empty())?;
        Some(parts)
    }

    fn visit(&mut self, lowerer: &Lowerer<'_>, id: NodeId, depth: usize) -> Option<()> {
        let node = &lowerer.graph[id];
        node.ty.range().filter(|_| self.nodes.len() + depth < MAX_NODES)?;
        let is_opened = lowerer.on_cells[id.index()] || self.scalar.is_some();
        if self.nodes.contains(&id) {
            return Some(());
        } else if self.scalar.is_some_and(|it| it.id == id) || matches!(node.op, Op::Const(..)) {
        } else if is_opened && is_on_numbers(&node.op) {
            node.operands.iter().try_for_each(|it| self.visit(lowerer, *it, depth + 1))?;
        } else if let Some((cell, ty)) = cell(lowerer, id) {
            self.cells.push((cell, ty, id));
        } else {
            self.others.push(id);
        }
        self.nodes.push(id);
        Some(())
    }

    fn steps(&self, graph: &Graph) -> Option<Vec<Step>> {
        self.nodes.iter().map(|id| self.step(graph, *id)).collect()
    }

    fn step(&self, graph: &Graph, id: NodeId) -> Option<Step> {
        if let Some(at) = self.cells.iter().position(|(.., own)| *own == id) {
            return Some(Step::Input(at, self.cells[at].1.clone()));
        } else if self.scalar.is_some_and(|scalar| scalar.id == id) {
            return Some(Step::Input(self.cells.len(), graph[id].ty.clone()));
        }
        let position = |operand: &NodeId| self.nodes.iter().position(|it| it == operand);
        let operands = graph[id].operands.iter().map(position).collect::<Option<_>>()?;
        Some(Step::Apply(graph[id].op.clone(), operands))
    }
}

impl Reader {
    pub(super) fn new() -> Reader {
        Reader { tables: FxHashMap::default(), rows_left: MAX_ROWS_IN_ALL }
    }

    pub(super) fn read(&mut self, lowerer: &Lowerer<'_>, id: NodeId) -> Option<Reading> {
        let mut parts = lowerer.on_cells[id.index()].then(|| Parts::of(lowerer, id))??;
        parts.cells.sort_by_key(|(cell, ..)| *cell);
        let lane = parts.cells.iter().map(|(cell, ..)| cell.lane).min()?;
        let cells = parts.cells.iter().map(|(cell, ..)| Cell { lane: cell.lane - lane, ..*cell });
        let (cells, scalar) = (Vec::from_iter(cells), parts.scalar);
        let counts = cells.iter().map(|it| it.values).chain(scalar.map(|it| it.values));
        let counts = Vec::from_iter(counts);
        let steps = parts.steps(lowerer.graph)?;
        // An opcode, and about a byte to push or to fetch its other operand.
        let is_own =
            |id: &&NodeId| lowerer.on_cells[id.index()] && is_on_numbers(&lowerer.graph[**id].op);
        let cost = 2 * parts.nodes.iter().filter(is_own).count() + usize::from(scalar.is_some());
        let table = self.tables.entry(steps).or_insert_with_key(|steps| {
            let rows = counts.iter().try_fold(1, |rows: usize, count| rows.checked_mul(*count));
            let rows = rows.filter(|rows| *rows <= MAX_ROWS)?;
            self.rows_left = self.rows_left.checked_sub(rows)?;
            (0..rows).map(|row| result(steps, &counts, row)).collect()
        });
        Some(Reading { function: Function { cells, scalar, table: table.clone()? }, lane, cost })
    }
}

/// The value of `id` for each of the scalar's, if it follows from that alone.
pub(super) fn by_scalar(lowerer: &Lowerer<'_>, id: NodeId, scalar: Scalar) -> Option<Vec<i64>> {
    let parts = Parts::with(lowerer, id, scalar).filter(|parts| parts.cells.is_empty())?;
    let steps = parts.steps(lowerer.graph)?;
    (0..scalar.values).map(|row| result(&steps, &[scalar.values], row)).collect()
}

/// What the steps give in one row. `counts` has the number of values of each input.
fn result(steps: &[Step], counts: &[usize], row: usize) -> Option<i64> {
    let mut values: Vec<Value> = Vec::with_capacity(steps.len());
    for step in steps {
        values.push(match step {
            Step::Input(at, ty) => {
                let digit = row / counts[..*at].iter().product::<usize>() % counts[*at];
                Value::from_number(ty, ty.range()?.min + IBig::from(digit))?
            }
            // Where an assumption fails, the spend is refused anyway.
            Step::Apply(Op::Assume(..), of) => values[of[0]].clone(),
            Step::Apply(op, of) => {
                op.apply(&Vec::from_iter(of.iter().map(|at| &values[*at]))).ok()?
            }
        });
    }
    i32::try_from(values.pop()?.number()?).ok().map(i64::from)
}
