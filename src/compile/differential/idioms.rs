//! The ways in which authors use small arrays, which chance alone would seldom write.

use super::generate::Writer;
use crate::ir::{NodeId, Op, Type};

impl Writer<'_> {
    /// Adds a few idioms to the pool.
    pub fn idioms(&mut self) {
        for _ in 0..2 + self.dice.below(4) {
            let Some(array) = self.pooled(|ty| matches!(ty, Type::Array(..))) else { return };
            let id = match self.dice.below(7) {
                0 | 1 => {
                    let index = self.sloped();
                    self.node(Op::At, &[array, index])
                }
                2 | 3 => {
                    let operands = [array, self.sloped(), self.element_for(array)];
                    self.node(Op::Set, &operands)
                }
                4 => self.unrolled_update(array),
                5 => self.unrolled_read(array),
                _ => self.test_of_all(array),
            };
            // Twice, so that it is likely to be used.
            (0..2).for_each(|_| self.expose(id));
        }
    }

    /// A small number, often times or from a constant.
    fn sloped(&mut self) -> NodeId {
        let is_small = |ty: &Type| ty.range().is_some_and(|range| range.span() < 20.into());
        let id = self.pooled(is_small).unwrap_or_else(|| self.number(1));
        let id = if let Type::Int(_) = self.ty(id) { id } else { self.node(Op::Ordinal, &[id]) };
        let constant = self.dice.pick(&[1, 1, 2, 3, 15]);
        let constant = self.number(constant);
        match self.dice.below(8) {
            0 | 1 => self.node(Op::Sub, &[constant, id]),
            2 => self.node(Op::Sub, &[id, constant]),
            3 => {
                let op = self.dice.pick(&[Op::Add, Op::Mul]);
                self.node(op, &[id, constant])
            }
            _ => id,
        }
    }

    fn element_for(&mut self, array: NodeId) -> NodeId {
        match self.ty(array).parts()[0] {
            Type::Int(_) if self.dice.one_in(2) => self.sloped(),
            element => self.fitted(element, 1),
        }
    }

    /// Each element, with the test of whether `index` names it.
    fn cases(&mut self, array: NodeId, index: NodeId) -> Vec<[NodeId; 2]> {
        let length = self.ty(array).parts().len();
        let case = |at| {
            let at = self.number(at);
            [self.node(Op::Eq, &[index, at]), self.node(Op::At, &[array, at])]
        };
        (0..length).map(case).collect()
    }

    fn unrolled_update(&mut self, array: NodeId) -> NodeId {
        let (index, new) = (self.sloped(), self.element_for(array));
        let cases = self.cases(array, index).into_iter();
        let elements: Vec<_> =
            cases.map(|[is_it, old]| self.node(Op::Cond, &[is_it, new, old])).collect();
        self.node(Op::Array, &elements)
    }

    fn unrolled_read(&mut self, array: NodeId) -> NodeId {
        let index = self.sloped();
        let mut cases = self.cases(array, index);
        let last = cases.pop().unwrap()[1];
        cases.iter().rfold(last, |rest, [is_it, cell]| self.node(Op::Cond, &[*is_it, *cell, rest]))
    }

    /// One test of every cell, at any depth, joined or counted.
    fn test_of_all(&mut self, array: NodeId) -> NodeId {
        let mut cells = vec![array];
        while let Type::Array(..) = self.ty(cells[0]) {
            let unused = self.number(0);
            cells = cells.iter().flat_map(|row| self.cases(*row, unused)).map(|c| c[1]).collect();
        }
        let cell = self.ty(cells[0]);
        let op = if let Type::Int(_) = cell {
            self.dice.pick(&[Op::Eq, Op::Lt, Op::Le])
        } else {
            Op::Eq
        };
        let (wanted, is_negated) = (self.fitted(&cell, 0), self.dice.one_in(2));
        let join = self.dice.pick(&[Op::And, Op::And, Op::Or, Op::Add]);
        let steps = is_negated
            .then_some(Op::Not)
            .into_iter()
            .chain((join == Op::Add).then_some(Op::Ordinal));
        let test = |cell: &NodeId| {
            let test = self.node(op.clone(), &[*cell, wanted]);
            steps.clone().fold(test, |id, step| self.node(step, &[id]))
        };
        let tests: Vec<NodeId> = cells.iter().map(test).collect();
        let all = tests.into_iter().reduce(|a, b| self.node(join.clone(), &[a, b])).unwrap();
        let count = self.dice.pick(&[0, 1, cells.len()]);
        let count = self.number(count);
        if join == Op::Add { self.node(Op::Eq, &[all, count]) } else { all }
    }
}
