//! Constants with their names, so that code in another language can be given the very same ones.

pub(crate) type Named = &'static [(&'static str, &'static dyn std::fmt::Debug)];

/// Lists some constants as [`Named`].
macro_rules! named {
    ($($constant:ident),* $(,)?) => {
        &[$((stringify!($constant), &$constant)),*]
    };
}

pub(crate) use named;
