//! What can be exported to.

use crate::files::choice;

choice!(
    /// What [`export`](crate::export()) writes.
    pub Target {
        /// `sheet`: the material as a continuous sheet, in JSON and SI units.
        Sheet = "sheet",
        /// `mujoco`: a model in XML.
        Mujoco = "mujoco",
        /// `newton`: a Python module that adds the cloth to a model builder.
        Newton = "newton",
        /// `blender`: a Python script that sets up a cloth modifier.
        Blender = "blender",
        /// `u3m`: the simulated curves of a fabric analyser, for garment design programs.
        U3m = "u3m",
    }
);
