//! Walks over a method's blocks, and the bounds on their outputs.

use super::{Block, End, NodeId, Payee, Place, Step, Type};

impl Payee {
    /// The bounds of [`Payee::Script`].
    pub(crate) const SCRIPT: Type = Type::Bytes { min: 1, max: 75 };
    /// The bounds of [`Payee::Data`].
    pub(crate) const DATA: Type = Type::Bytes { min: 0, max: 75 };
    /// The bounds of [`Payee::Pushes`]. A target may relay less.
    pub(crate) const PUSHES: Type = Type::Bytes { min: 0, max: super::op::MAX_BYTES };
    /// The script of [`Payee::Anchor`].
    pub(crate) const ANCHOR: [u8; 4] = [0x51, 2, 0x4e, 0x73];
}

impl Step {
    /// The node that the script must evaluate for this step.
    pub(crate) fn enforced(&self) -> Option<NodeId> {
        match self {
            Step::Check { condition: id, .. }
            | Step::Evaluate { value: id }
            | Step::Wait { until: id, .. } => Some(*id),
            Step::Log { .. } | Step::Emit { .. } | Step::Allow { .. } => None,
        }
    }
}

impl Block {
    /// The deepest that branches may nest, so that any JSON reader can load an artifact.
    pub(crate) const MAX_DEPTH: usize = 16;

    pub(crate) fn ending_count(&self) -> usize {
        match &self.end {
            End::Outputs { .. } => 1,
            End::Branches { arms, default } => {
                arms.iter().map(|arm| arm.then.ending_count()).sum::<usize>()
                    + default.ending_count()
            }
        }
    }

    /// Visits each node that this block or one inside it names, and whether the script evaluates it.
    pub(crate) fn visit_roots(&mut self, visit: &mut impl FnMut(&mut NodeId, bool)) {
        for step in &mut self.steps {
            match step {
                Step::Check { condition: id, .. }
                | Step::Evaluate { value: id }
                | Step::Wait { until: id, .. } => visit(id, true),
                Step::Log { value: id, .. } | Step::Emit { event: id, .. } => visit(id, false),
                Step::Allow { .. } => {}
            }
        }
        match &mut self.end {
            End::Branches { arms, default } => {
                for arm in arms {
                    visit(&mut arm.when, true);
                    arm.then.visit_roots(visit);
                }
                default.visit_roots(visit);
            }
            End::Outputs { outputs, .. } => {
                for output in outputs {
                    *output = output.map(|mut id| {
                        visit(&mut id, true);
                        id
                    });
                }
            }
        }
    }

    /// Visits the place of this block, of each inside it, and of their steps and outputs.
    pub(crate) fn visit_places<'a>(&'a self, visit: &mut impl FnMut(&'a Place)) {
        visit(&self.place);
        for step in &self.steps {
            match step {
                Step::Check { place, .. }
                | Step::Wait { place, .. }
                | Step::Log { place, .. }
                | Step::Emit { place, .. } => visit(place),
                Step::Evaluate { .. } | Step::Allow { .. } => {}
            }
        }
        match &self.end {
            End::Branches { arms, default } => {
                arms.iter().for_each(|arm| arm.then.visit_places(visit));
                default.visit_places(visit);
            }
            End::Outputs { outputs, .. } => outputs.iter().for_each(|output| visit(&output.place)),
        }
    }
}
