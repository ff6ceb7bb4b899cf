//! Arithmetic on the processor's widest vectors. Nothing is summed across lanes, and what is fused is
//! always fused, so every width gives the same bits.

use pulp::Simd;
use std::ops::{Add, Div, Mul, Sub};

/// Lanes in the widest vector that any processor has.
pub(crate) const BLOCK: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Wide<S: Simd>(S, S::f32s);

impl<S: Simd> Wide<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(simd, simd.splat_f32s(value))
    }

    #[inline(always)]
    pub fn load(simd: S, values: &[f32], at: usize) -> Self {
        Self(simd, S::as_simd_f32s(&values[at..at + S::F32_LANES]).0[0])
    }

    #[inline(always)]
    pub fn store(self, values: &mut [f32], at: usize) {
        S::as_mut_simd_f32s(&mut values[at..at + S::F32_LANES]).0[0] = self.1;
    }

    /// `self + a × b`.
    #[inline(always)]
    pub fn plus(self, a: Self, b: Self) -> Self {
        Self(self.0, self.0.mul_add_f32s(a.1, b.1, self.1))
    }

    #[inline(always)]
    pub fn plus_scaled(self, value: Self, factor: f32) -> Self {
        self.plus(value, Self::splat(self.0, factor))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(self.0, self.0.sqrt_f32s(self.1))
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        Self::splat(self.0, 1.0) / self
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, self.0.abs_f32s(self.1))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(self.0, self.0.max_f32s(self.1, other.1))
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self(self.0, self.0.min_f32s(self.1, other.1))
    }

    #[inline(always)]
    pub fn at_least(self, floor: f32) -> Self {
        self.max(Self::splat(self.0, floor))
    }

    #[inline(always)]
    pub fn at_most(self, ceiling: f32) -> Self {
        self.min(Self::splat(self.0, ceiling))
    }

    /// Of all lanes.
    #[inline(always)]
    pub fn largest(self) -> f32 {
        self.0.reduce_max_f32s(self.1)
    }
}

/// Three components, each for as many points as there are lanes.
#[derive(Clone, Copy)]
pub(crate) struct Triple<S: Simd>(pub [Wide<S>; 3]);

impl<S: Simd> Triple<S> {
    #[inline(always)]
    pub fn splat(simd: S, [x, y, z]: [f32; 3]) -> Self {
        Self([Wide::splat(simd, x), Wide::splat(simd, y), Wide::splat(simd, z)])
    }

    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &[[f32; BLOCK]; 3]) -> Self {
        Self([Wide::load(simd, x, 0), Wide::load(simd, y, 0), Wide::load(simd, z, 0)])
    }

    #[inline(always)]
    pub fn dot(self, Self([x, y, z]): Self) -> Wide<S> {
        (self.0[0] * x).plus(self.0[1], y).plus(self.0[2], z)
    }

    /// `self + vector × factor`.
    #[inline(always)]
    pub fn plus(self, Self([x, y, z]): Self, factor: Wide<S>) -> Self {
        Self([self.0[0].plus(x, factor), self.0[1].plus(y, factor), self.0[2].plus(z, factor)])
    }

    #[inline(always)]
    pub fn cross(self, Self([x, y, z]): Self) -> Self {
        let [a, b, c] = self.0;
        Self([b * z - c * y, c * x - a * z, a * y - b * x])
    }

    /// Never 0, so that what has collapsed gives no NaN.
    #[inline(always)]
    pub fn norm(self) -> Wide<S> {
        self.dot(self).at_least(1e-24).sqrt()
    }

    #[inline(always)]
    pub fn unit(self) -> Self {
        self * self.norm().recip()
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Simd> $name for Wide<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$instruction(self.1, other.1))
            }
        }

        impl<S: Simd> $name<f32> for Wide<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(Self::splat(self.0, other))
            }
        }

        impl<S: Simd> $name for Triple<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, Self([x, y, z]): Self) -> Self {
                Self([self.0[0].$method(x), self.0[1].$method(y), self.0[2].$method(z)])
            }
        }

        impl<S: Simd> $name<Wide<S>> for Triple<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Wide<S>) -> Self {
                self.$method(Self([other; 3]))
            }
        }
    )*};
}

operators!(Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s);
