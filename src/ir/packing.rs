//! Arrays whose cells can share bytes, and the contracts that may store them so.

use super::validate::require;
use super::{Contract, Invalid, Payee, Range, Type};

/// An array as a string of bits. The first cell is in the highest bits of the first byte, each cell
/// counts up from its least value, and any bits that are left over are zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Packing {
    pub(crate) cell: Type,
    pub(crate) range: Range,
    pub(crate) length: usize,
    /// The bits of each cell: 1, 2 or 4, so that none lies in two bytes.
    pub(crate) bits: usize,
}

impl Packing {
    /// Nothing, unless `ty` is an array of cells with 2 to 16 values.
    pub(crate) fn of(ty: &Type) -> Option<Packing> {
        let Type::Array(cell, length) = ty else { return None };
        let range = cell.range()?;
        let span = u8::try_from(range.span()).ok().filter(|span| *span > 0)?;
        let bits = [1, 2, 4].into_iter().find(|bits| span >> bits == 0)?;
        Some(Packing { cell: (**cell).clone(), range, length: *length, bits })
    }

    pub(crate) fn cells_per_byte(&self) -> usize {
        8 / self.bits
    }

    pub(crate) fn width(&self) -> usize {
        self.length.div_ceil(self.cells_per_byte())
    }

    /// How many bits of its byte lie below the cell at `index`.
    pub(crate) fn bits_below(&self, index: usize) -> usize {
        8 - self.bits * (1 + index % self.cells_per_byte())
    }
}

impl Contract {
    /// Each field of its state, and how its cells share bytes, if they do.
    pub(crate) fn stored_fields(&self) -> impl Iterator<Item = (&Type, Option<Packing>)> {
        let packed: &[usize] = self.private_layout.as_deref().unwrap_or_default();
        let fields = self.state.parts().into_iter().enumerate();
        fields.map(|(at, ty)| (ty, packed.contains(&at).then(|| Packing::of(ty)).flatten()))
    }

    /// Why no other contract may read its state, if none may.
    pub(crate) fn why_no_companion(&self) -> Option<String> {
        let name = crate::text::escaped(&self.name);
        let is_private = self.private_layout.is_some();
        is_private.then(|| format!("`{name}` has a private layout, so it cannot be a companion"))
    }

    pub(crate) fn packs_cells(&self) -> bool {
        self.private_layout.as_ref().is_some_and(|packed| !packed.is_empty())
    }
}

/// Every other contract reads and writes a state by its type alone.
pub(super) fn check(contract: &Contract) -> Result<(), Invalid> {
    let Some(packed) = &contract.private_layout else { return Ok(()) };
    let (Type::Record(shape), Ok(())) = (&contract.state, contract.state.check_limits()) else {
        // That is a mistake of its own.
        return Ok(());
    };
    let (fields, place) = (&shape.fields, &contract.place);
    let fits = |at: &usize| fields.get(*at).is_some_and(|it| Packing::of(&it.ty).is_some());
    let is_sound = packed.is_sorted_by(|one, next| one < next) && packed.iter().all(fits);
    require(is_sound, place, || "the private layout packs what is no array of small cells".into())?;
    require(contract.origin.is_none() && !contract.floats(), place, || {
        "a contract with a private layout can neither have an identity nor float".into()
    })?;
    let endings = contract.methods.iter().flat_map(|method| method.body.endings());
    let own = contract.state.scalars();
    let is_own =
        |ty: &Type| !own.is_empty() && ty.scalar_count() == own.len() && ty.scalars() == own;
    endings.flat_map(|ending| ending.outputs()).try_for_each(|output| {
        let is_alike = matches!(&output.payee, Payee::Contract { layout, .. } if is_own(layout));
        require(!is_alike, &output.place, || {
            "with a private layout, only `successor` can write a state of this form".into()
        })
    })
}
