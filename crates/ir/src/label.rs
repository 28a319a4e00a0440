//! The labels of tainted values.

/// Says why a value is tainted; 0 is a clean one. Where two meet, the higher goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Label(pub u32);

/// The top bits of a label, lowest priority first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelKind {
    /// The engine has a record of the overflow.
    Overflow = 1,
    /// The engine has a record of the shuffle.
    InactiveLane,
    /// The rest of the label is an index into [`Program::unset_variables`](crate::Program::unset_variables).
    Unset,
    /// The engine has a record of the load.
    Unwritten,
    /// The value is in question, and the engine only notes the index of one that is used. That names a race that a
    /// load is part of, or the location of an operation that fast math may change.
    InQuestion,
    /// The engine has a record of the operation that made it. Only the variant that tracks NaNs has this kind.
    Infinity,
    /// As `Infinity`, for a NaN.
    Nan,
}

impl Label {
    const KIND_SHIFT: u32 = 28;
    /// The bit that is set once the value is a result of arithmetic, and no longer a copy.
    pub const COMPUTED: u32 = 1 << 27;
    /// The bit that is set for a store to a record that is not wholly unset.
    pub const IN_RECORD: u32 = 1 << 26;
    /// The bits that hold the index.
    pub const INDEX_MASK: u32 = Self::IN_RECORD - 1;

    /// The label of this kind with this index.
    pub fn new(kind: LabelKind, index: usize) -> Self {
        Self((kind as u32) << Self::KIND_SHIFT | index as u32)
    }

    /// Whether it is of this kind.
    pub fn is(self, kind: LabelKind) -> bool {
        self.0 >> Self::KIND_SHIFT == kind as u32
    }

    /// Which one of its kind it is.
    pub fn index(self) -> usize {
        (self.0 & Self::INDEX_MASK) as usize
    }

    /// Whether what is stored with it is only the part of a record that was never set.
    pub fn is_gap_in_record(self) -> bool {
        self.0 & (Self::COMPUTED | Self::IN_RECORD) == Self::IN_RECORD
            && (self.is(LabelKind::Unset) || self.is(LabelKind::Unwritten))
    }

    /// The label for memory to keep, from which any part may be read by itself.
    pub fn outside_record(self) -> Self {
        Self(self.0 & !Self::IN_RECORD)
    }
}
