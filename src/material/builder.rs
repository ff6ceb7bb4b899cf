//! Materials in code.

use super::draft::Draft;
use super::file::{MaterialFile, inline_weave};
use super::interlacing::{Locking, USUAL_LOCK_STIFFNESS, Waves};
use super::makeup::{Description, Fabric, Makeup, Moduli, YarnByYarn};
use super::pair::Pair;
use super::presets::{PRESET_NAMES, preset};
use super::u3m::U3m;
use super::weave::Weave;
use super::yarns::Sheet;
use crate::error::{Error, Fault, Result, suggestion};
use crate::files::{Document, deserialize, read_text, versioned};
use crate::parameters::{Range, Variable};
use std::collections::BTreeMap;
use std::path::Path;

/// What a cloth is made of. Its numbers are checked when a scene is built with it.
///
/// A material is given as a *fabric*, by the values of the whole sheet, or yarn by yarn. To set a
/// sheet value on the second kind makes it a fabric, with its types of yarn blended.
#[derive(Clone, Debug, PartialEq)]
pub struct Material(pub(crate) Makeup);

/// One type of yarn, for [`Material::of_yarns`].
#[derive(Clone, Debug, PartialEq)]
pub struct YarnType {
    name: String,
    moduli: Moduli<f64>,
}

impl YarnType {
    /// `density` is in kg/m, the `stretch` modulus in Pa and the `bend` modulus in N. `name` is
    /// the one in [`Parameter::YarnBend`](crate::Parameter::YarnBend) and its like.
    pub fn new(name: impl Into<String>, density: f64, stretch: f64, bend: f64) -> Self {
        Self { name: name.into(), moduli: Moduli { density, stretch, bend } }
    }
}

impl Material {
    /// One of `silk`, `cotton`, `denim`, `leather` and `flannel`.
    ///
    /// # Errors
    /// If there is no such preset.
    pub fn preset(name: &str) -> Result<Self> {
        let unknown = || Error::input(name, format!("there is no such preset; {}", suggestion(name, &PRESET_NAMES)));
        Self::read(&preset(name).ok_or_else(unknown)?, Path::new(""))
    }

    /// Reads a material file.
    ///
    /// # Errors
    /// If the file cannot be read, or a key is unknown or out of range.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let document = Document { name: path.display().to_string(), text: read_text(path)? };
        Self::read(&document, path.parent().unwrap_or(Path::new("")))
    }

    /// From a file's text that the user has not seen, so errors name no line.
    pub(crate) fn of_keys(text: &str) -> Result<Self> {
        let written = Document { name: "material".to_owned(), text: text.to_owned() };
        Self::checked(written.parse()?, &Document { text: String::new(), ..written }, Path::new(""))
    }

    /// As a file of its own.
    pub(crate) fn to_toml(&self) -> String {
        versioned(&MaterialFile::from(self.0.clone()))
    }

    fn read(document: &Document, folder: &Path) -> Result<Self> {
        Self::checked(document.parse()?, document, folder)
    }

    fn checked(mut keys: toml::Table, document: &Document, folder: &Path) -> Result<Self> {
        inline_weave(&mut keys, folder)?;
        let checked = || {
            let makeup = Makeup::try_from(deserialize::<MaterialFile>(keys.into())?)?;
            let mut variables = Vec::new();
            makeup.map(&mut |parameter, value| variables.push(Variable { parameter, value }));
            variables.iter().try_for_each(Variable::check)?;
            makeup.check()?;
            Ok(Self(makeup))
        };
        checked().map_err(|fault: Fault| {
            document.blame(&Fault::new(fault.key.strip_prefix("material.").unwrap_or(&fault.key), &fault.problem))
        })
    }

    /// A plain weave with a `weight` in g/m², `stretch` and `shear` stiffnesses in N/m, and a
    /// `bend` stiffness in N·m.
    pub fn fabric(
        weight: f64,
        threads_per_cm: impl Into<Pair>,
        stretch: impl Into<Pair>,
        bend: impl Into<Pair>,
        shear: f64,
    ) -> Self {
        let (threads_per_cm, stretch, bend) = (threads_per_cm.into(), stretch.into(), bend.into());
        let fabric = Fabric { weight, threads_per_cm, stretch, bend, shear };
        Self(Makeup::new(Description::Fabric { fabric, radius: None }))
    }

    /// A plain weave with the stiffnesses that real fabrics of this `weight` (g/m²) typically have. It is
    /// the start for a fit to [measurements](crate::SceneBuilder::measured), which knows them for assumed.
    pub fn typical(weight: f64) -> Self {
        Self(Makeup::new(Description::Fabric { fabric: Fabric::typical(weight), radius: None }))
    }

    /// The [typical](Self::typical) material of the weight that a U3M file gives.
    ///
    /// # Errors
    /// If the file cannot be read, or has no force curves or no weight.
    pub fn typical_of_u3m(path: impl AsRef<Path>) -> Result<Self> {
        U3m::load_weight(path.as_ref()).map(Self::typical)
    }

    /// A plain weave whose `warp` and `weft` repeat the yarns given. `spacing` and `radius` are in
    /// m, and the `shear` modulus in Pa.
    ///
    /// # Errors
    /// If two yarns have one name and different values.
    pub fn of_yarns(
        warp: &[YarnType],
        weft: &[YarnType],
        spacing: impl Into<Pair>,
        radius: f64,
        shear: f64,
    ) -> Result<Self> {
        let mut types = BTreeMap::new();
        for YarnType { name, moduli } in warp.iter().chain(weft) {
            if types.insert(name.clone(), *moduli).is_some_and(|other| other != *moduli) {
                return Err(Error::input("material", format!("two different yarns are named `{name}`; rename one")));
            }
        }
        let repeat = [warp, weft].map(|yarns| yarns.iter().map(|yarn| yarn.name.clone()).collect());
        Ok(Self(Makeup::new(Description::Yarns(YarnByYarn { types, repeat, spacing: spacing.into(), radius, shear }))))
    }

    /// With a weave such as `plain`, `twill 3/1`, `satin 8`, `basket 3` or `herringbone 2/2`.
    ///
    /// # Errors
    /// If the name is no weave's.
    pub fn with_weave(self, name: &str) -> Result<Self> {
        let weave = Weave::named(name).map_err(|problem| Error::input("weave", problem))?;
        Ok(Self(Makeup { weave, ..self.0 }))
    }

    /// The fabric that this one's yarns would make in another `weave`, which is a name or a draft's file,
    /// or at other `threads_per_cm`. This has not been checked against woven samples.
    ///
    /// # Errors
    /// If a weave is unknown or does not interlace, or the yarns do not fit side by side.
    pub fn rewoven(&self, weave: Option<&str>, threads_per_cm: Option<Pair>) -> Result<Self> {
        let weave = match weave {
            Some(name) if Draft::is_file(name, Path::new("")) => Draft::load(name)?.weave,
            Some(name) => Weave::named(name).map_err(|problem| Error::input("weave", problem))?,
            None => self.0.weave.clone(),
        };
        if [&weave, &self.0.weave].iter().any(|weave| weave.side_changes().contains(&0.0)) {
            return Err(Error::input("weave", "its warps or its wefts never change sides, so it makes no cloth"));
        }
        let threads = threads_per_cm.unwrap_or(Pair::simplest(self.sheet().threads_per_cm));
        let checked = || {
            Range::Positive.check("threads_per_cm", threads.each())?;
            let makeup = self.0.rewoven(weave, threads);
            let too_close =
                |_| Fault::new("threads_per_cm", "is more than these yarns can be woven at; give it per centimetre");
            makeup.check().map_err(too_close).map(|()| Self(makeup))
        };
        checked().map_err(|fault: Fault| Error::input(fault.key, fault.problem))
    }

    /// With this mass per area (g/m²).
    #[must_use]
    pub fn with_weight(self, weight: f64) -> Self {
        self.with_fabric(|fabric| fabric.weight = weight)
    }

    /// With this many yarns per centimetre.
    #[must_use]
    pub fn with_threads_per_cm(self, threads: impl Into<Pair>) -> Self {
        self.with_fabric(|fabric| fabric.threads_per_cm = threads.into())
    }

    /// With this tension per unit strain (N/m).
    #[must_use]
    pub fn with_stretch(self, stretch: impl Into<Pair>) -> Self {
        self.with_fabric(|fabric| fabric.stretch = stretch.into())
    }

    /// With this bending stiffness (N·m).
    #[must_use]
    pub fn with_bend(self, bend: impl Into<Pair>) -> Self {
        self.with_fabric(|fabric| fabric.bend = bend.into())
    }

    /// With this shear stiffness at rest (N/m).
    #[must_use]
    pub fn with_shear(self, shear: f64) -> Self {
        self.with_fabric(|fabric| fabric.shear = shear)
    }

    /// With this [twist](crate::Parameter::Twist). A material that is made in code starts with 0.8.
    #[must_use]
    pub fn with_twist(self, twist: f64) -> Self {
        Self(Makeup { twist: Some(twist), ..self.0 })
    }

    /// With this [crimp](crate::Parameter::Crimp), so that the cloth stiffens and narrows as it is pulled.
    #[must_use]
    pub fn with_crimp(mut self, crimp: impl Into<Pair>) -> Self {
        let (amount, waves) = (crimp.into(), &mut self.0.interlacing.crimp);
        *waves = Some(Waves { amount, ..waves.unwrap_or(Waves::of(amount)) });
        self
    }

    /// With yarns of this width (m), so that shear locks when they touch.
    #[must_use]
    pub fn with_yarn_width(mut self, width: impl Into<Pair>) -> Self {
        let locking = &mut self.0.interlacing.locking;
        let stiffness = locking.map_or(USUAL_LOCK_STIFFNESS, |locking| locking.stiffness);
        *locking = Some(Locking { width: width.into(), stiffness });
        self
    }

    /// With this [friction in shear](crate::Parameter::ShearFriction) at rest (N/m). It grows under tension.
    #[must_use]
    pub fn with_shear_friction(mut self, stress: f64) -> Self {
        self.0.interlacing.shear_friction = Some(stress);
        self
    }

    /// With this [friction in bending](crate::Parameter::BendFriction) (1/m).
    #[must_use]
    pub fn with_bend_friction(mut self, curvature: impl Into<Pair>) -> Self {
        self.0.interlacing.bend_friction = Some(curvature.into());
        self
    }

    /// With this coefficient of friction, between yarns and of the cloth on itself.
    #[must_use]
    pub fn with_friction(self, friction: f64) -> Self {
        Self(Makeup { friction, ..self.0 })
    }

    /// With this viscosity over its stiffness (s).
    #[must_use]
    pub fn with_damping(self, damping: f64) -> Self {
        Self(Makeup { damping, ..self.0 })
    }

    /// The sheet that the material amounts to. Its weight is in kg/m².
    pub fn sheet(&self) -> Sheet {
        self.0.yarns().sheet()
    }

    fn with_fabric(self, change: impl FnOnce(&mut Fabric<f64>)) -> Self {
        let (mut fabric, radius) = self.0.as_fabric();
        change(&mut fabric);
        Self(Makeup { description: Description::Fabric { fabric, radius }, ..self.0 })
    }
}
