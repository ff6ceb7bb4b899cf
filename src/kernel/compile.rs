//! Lowers a graph to straight-line code on a small set of registers.

use super::graph::{Expr, Function, Graph, Op, Slot, Value};
use super::scalar::Scalar;

/// What an instruction does. `a`, `b` and `c` are registers, `shared[..]` a value that is the
/// same for every element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Code {
    /// Memory at handle `a` plus `b`.
    Load,
    /// Adds `a` to memory at handle `b` plus `c`.
    AddTo,
    /// Subtracts `a` there.
    SubFrom,
    /// Adds `a` to `pooled[b]`.
    Pool,
    /// `shared[a]`
    Splat,
    Add,
    Sub,
    Mul,
    /// `a b + c`
    MulAdd,
    /// `a b - c`
    MulSub,
    /// `c - a b`
    SubMul,
    /// `a shared[b]`
    Scale,
    /// `a shared[b] + c`
    ScaleAdd,
    /// `a shared[b] - c`
    ScaleSub,
    /// `c - a shared[b]`
    SubScale,
    /// `b` where `a > 0`, else `c`
    Select,
    Negate,
    Recip,
    Sqrt,
    Atan,
    Tanh,
    LogCosh,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub code: Code,
    pub to: usize,
    pub a: usize,
    pub b: usize,
    pub c: usize,
}

/// Code that reads slots of an element and adds to others.
#[derive(Debug, Default)]
pub(crate) struct Kernel {
    /// The part that no handle enters, run once for all elements.
    pub(super) shared: Vec<Op>,
    pub(super) code: Vec<Instruction>,
    /// The outputs that any element may add to.
    pub(super) pooled: Vec<Slot>,
    pub(super) registers: usize,
}

impl Kernel {
    /// `table` is the handle, if there is one, that points into a table.
    pub fn compile(graph: &Graph, outputs: &[(Slot, Expr<'_>)], table: Option<usize>) -> Self {
        let handle_of = |slot: Slot| slot.handle.filter(|&handle| Some(handle) != table);
        let detach = |&(slot, expr): &(Slot, Expr<'_>)| match handle_of(slot) {
            Some(_) => (slot, graph.detach(expr)),
            None => (slot, Value { node: graph.signed_node(expr), negated: false }),
        };
        let mut outputs: Vec<(Slot, Value)> = outputs.iter().filter(|(_, expr)| !expr.is_zero()).map(detach).collect();
        outputs.sort_by_key(|(_, value)| value.node);
        let mut lowering = Lowering::new(graph.ops(), &outputs);
        let mut outputs = outputs.into_iter().peekable();
        for node in 0..lowering.ops.len() {
            lowering.lower(node);
            while let Some((slot, value)) = outputs.next_if(|(_, value)| value.node == node) {
                let (source, pooled) = (lowering.vector(node), &mut lowering.kernel.pooled);
                let (code, place, offset) = match handle_of(slot) {
                    Some(handle) => (if value.negated { Code::SubFrom } else { Code::AddTo }, handle, slot.offset),
                    None => (Code::Pool, (pooled.len(), pooled.push(slot)).0, 0),
                };
                lowering.steps.push((code, None, [source, Operand::Index(place), Operand::Index(offset)]));
            }
        }
        lowering.allocate_registers()
    }

    pub(super) fn evaluate_shared(&self, memory: &[f64], values: &mut Vec<f64>) {
        values.clear();
        for &op in &self.shared {
            values.push(match op {
                Op::Constant(bits) => f64::from_bits(bits),
                Op::Input { slot, .. } => memory[slot.offset],
                Op::Add(a, b) => values[a] + values[b],
                Op::Sub(a, b) => values[a] - values[b],
                Op::Mul(a, b) => values[a] * values[b],
                Op::Apply(function, a) => function.apply(values[a]),
                Op::Select(condition, a, b) => values[condition].select(values[a], values[b]),
            });
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Operand {
    None,
    /// The lanes of a node.
    Node(usize),
    /// Any other number.
    Index(usize),
}

struct Lowering {
    ops: Vec<Op>,
    uses: Vec<usize>,
    shared_index: Vec<Option<usize>>,
    emitted: Vec<bool>,
    /// Instructions before registers are chosen: the code, the node written, the operands.
    steps: Vec<(Code, Option<usize>, [Operand; 3])>,
    kernel: Kernel,
}

impl Lowering {
    fn new(ops: Vec<Op>, outputs: &[(Slot, Value)]) -> Self {
        let mut uses = vec![0; ops.len()];
        // Counted twice, so that an output is never fused into its one other user.
        outputs.iter().for_each(|(_, value)| uses[value.node] += 2);
        for (node, op) in ops.iter().enumerate().rev() {
            if uses[node] > 0 {
                op.operands().for_each(|operand| uses[operand] += 1);
            }
        }
        let (shared_index, emitted) = (vec![None; ops.len()], vec![false; ops.len()]);
        Self { ops, uses, shared_index, emitted, steps: Vec::new(), kernel: Kernel::default() }
    }

    fn lower(&mut self, node: usize) {
        if self.uses[node] == 0 {
            return;
        }
        if let Some(op) = self.as_shared(self.ops[node]) {
            self.shared_index[node] = Some(self.kernel.shared.len());
            self.kernel.shared.push(op);
        } else if !matches!(self.ops[node], Op::Input { .. }) && self.lone_product(node).is_none() {
            // Loads and lone products wait for their user: that frees registers and allows fusing.
            self.vector(node);
        }
    }

    fn as_shared(&self, op: Op) -> Option<Op> {
        let index = |node: usize| self.shared_index[node];
        Some(match op {
            Op::Input { slot, .. } if slot.handle.is_some() => return None,
            Op::Constant(_) | Op::Input { .. } => op,
            Op::Add(a, b) => Op::Add(index(a)?, index(b)?),
            Op::Sub(a, b) => Op::Sub(index(a)?, index(b)?),
            Op::Mul(a, b) => Op::Mul(index(a)?, index(b)?),
            Op::Apply(function, a) => Op::Apply(function, index(a)?),
            Op::Select(condition, a, b) => Op::Select(index(condition)?, index(a)?, index(b)?),
        })
    }

    /// The factors of `node`, if it is a product of lanes with a single user.
    fn lone_product(&self, node: usize) -> Option<(usize, usize)> {
        match self.ops[node] {
            _ if self.uses[node] != 1 || self.shared_index[node].is_some() => None,
            Op::Mul(a, b) => Some((a, b)),
            Op::Apply(Function::Square, a) => Some((a, a)),
            _ => None,
        }
    }

    /// An instruction on a product: `codes[0]` if both factors are lanes, `codes[1]` if one is shared.
    fn product(&mut self, (a, b): (usize, usize), codes: [Code; 2], third: Option<usize>) -> (Code, [Operand; 3]) {
        let third = third.map_or(Operand::None, |node| self.vector(node));
        match (self.shared_index[a], self.shared_index[b]) {
            (Some(index), _) => (codes[1], [self.vector(b), Operand::Index(index), third]),
            (_, Some(index)) => (codes[1], [self.vector(a), Operand::Index(index), third]),
            _ => (codes[0], [self.vector(a), self.vector(b), third]),
        }
    }

    fn sum(&mut self, a: usize, b: usize, subtract: bool) -> (Code, [Operand; 3]) {
        let (plain, product_first, product_second) = if subtract {
            (Code::Sub, [Code::MulSub, Code::ScaleSub], [Code::SubMul, Code::SubScale])
        } else {
            (Code::Add, [Code::MulAdd, Code::ScaleAdd], [Code::MulAdd, Code::ScaleAdd])
        };
        match (self.lone_product(a), self.lone_product(b)) {
            (_, Some(factors)) => self.product(factors, product_second, Some(a)),
            (Some(factors), _) => self.product(factors, product_first, Some(b)),
            _ => (plain, [self.vector(a), self.vector(b), Operand::None]),
        }
    }

    /// Makes sure that `node` is in lanes.
    fn vector(&mut self, node: usize) -> Operand {
        if !std::mem::replace(&mut self.emitted[node], true) {
            let (code, operands) = self.instruction(node);
            self.steps.push((code, Some(node), operands));
        }
        Operand::Node(node)
    }

    fn instruction(&mut self, node: usize) -> (Code, [Operand; 3]) {
        let unary = |code, operand| (code, [operand, Operand::None, Operand::None]);
        if let Some(index) = self.shared_index[node] {
            return unary(Code::Splat, Operand::Index(index));
        }
        match self.ops[node] {
            Op::Input { slot: Slot { handle: Some(handle), offset }, .. } => {
                (Code::Load, [Operand::Index(handle), Operand::Index(offset), Operand::None])
            }
            Op::Constant(_) | Op::Input { .. } => unreachable!("constants and shared inputs have a shared index"),
            Op::Add(a, b) => self.sum(a, b, false),
            Op::Sub(a, b) => self.sum(a, b, true),
            Op::Mul(a, b) => self.product((a, b), [Code::Mul, Code::Scale], None),
            Op::Apply(Function::Square, a) => self.product((a, a), [Code::Mul, Code::Scale], None),
            Op::Apply(Function::Negate, a) => unary(Code::Negate, self.vector(a)),
            Op::Apply(Function::Recip, a) => unary(Code::Recip, self.vector(a)),
            Op::Apply(Function::Sqrt, a) => unary(Code::Sqrt, self.vector(a)),
            Op::Apply(Function::Atan, a) => unary(Code::Atan, self.vector(a)),
            Op::Apply(Function::Tanh, a) => unary(Code::Tanh, self.vector(a)),
            Op::Apply(Function::LogCosh, a) => unary(Code::LogCosh, self.vector(a)),
            Op::Select(condition, a, b) => (Code::Select, [condition, a, b].map(|operand| self.vector(operand))),
        }
    }

    fn allocate_registers(mut self) -> Kernel {
        let mut last_use = vec![0; self.ops.len()];
        for (position, (_, _, operands)) in self.steps.iter().enumerate() {
            for operand in operands {
                if let Operand::Node(node) = *operand {
                    last_use[node] = position;
                }
            }
        }
        let mut register_of = vec![0; self.ops.len()];
        let mut free = Vec::new();
        for (position, &(code, target, operands)) in self.steps.iter().enumerate() {
            let [a, b, c] = operands.map(|operand| match operand {
                Operand::None => 0,
                Operand::Index(index) => index,
                Operand::Node(node) => {
                    if last_use[node] == position {
                        last_use[node] = usize::MAX;
                        free.push(register_of[node]);
                    }
                    register_of[node]
                }
            });
            let to = target.map_or(0, |target| {
                register_of[target] = free.pop().unwrap_or_else(|| {
                    self.kernel.registers += 1;
                    self.kernel.registers - 1
                });
                register_of[target]
            });
            self.kernel.code.push(Instruction { code, to, a, b, c });
        }
        self.kernel
    }
}
