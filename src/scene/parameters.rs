//! Reading and setting a scene's numbers, by their handles or by their dotted keys.

use super::checked::Scene;
use super::spec::Spec;
use crate::error::{Result, suggestion};
use crate::parameters::{Named, Parameter, Variable};

impl Scene {
    /// The value of a parameter, in its unit.
    ///
    /// # Errors
    /// If the scene has no such number, or the parameter stands for several.
    pub fn get(&self, parameter: Parameter) -> Result<f64> {
        Ok(self.variable(&parameter.into())?.value)
    }

    /// A copy in which a parameter has this value, in its unit. All components of a pair or a vector get it.
    ///
    /// # Errors
    /// If the scene has no such number, or the value is out of range.
    pub fn set(&self, parameter: Parameter, value: f64) -> Result<Self> {
        let (scene, variables) = self.with_variables(&[parameter.into()])?;
        scene.with_values(&variables, &vec![value; variables.len()])
    }

    /// Each single number that has a gradient and can be estimated.
    pub fn parameters(&self) -> Vec<Parameter> {
        self.spec.all_variables().into_iter().map(|variable| variable.parameter).collect()
    }

    /// [`Scene::get`] by a dotted key such as `material.yarn.a.bend` or `air.wind.y`.
    ///
    /// # Errors
    /// If the key does not name exactly one number of the scene.
    pub fn value(&self, key: &str) -> Result<f64> {
        Ok(self.variable(&Named::of_key(key))?.value)
    }

    /// The dotted keys of [`Scene::parameters`].
    pub fn parameter_keys(&self) -> Vec<String> {
        self.parameters().iter().map(Parameter::to_string).collect()
    }

    /// The one number that `named` stands for.
    pub(crate) fn variable(&self, named: &Named) -> Result<Variable> {
        let mut spec = self.spec.clone();
        named.parameter().into_iter().for_each(|parameter| spec.material.spell_out(parameter));
        match &self.variables_in(&spec, std::slice::from_ref(named))?[..] {
            [variable] => Ok(variable.clone()),
            several => {
                let problem = format!("has {} components; name one, as in {}", several.len(), several[0].parameter);
                Err(self.blame(&named.to_string(), problem))
            }
        }
    }

    /// The numbers that `named` stand for, in order.
    pub(crate) fn variables(&self, named: &[Named]) -> Result<Vec<Variable>> {
        self.variables_in(&self.spec, named)
    }

    /// The numbers in `fit.free`.
    pub(crate) fn free_variables(&self) -> Result<Vec<Variable>> {
        self.variables(&self.spec.fit.free)
    }

    /// [`Self::variables`], with the scene whose material is written in a form that has them.
    pub(crate) fn with_variables(&self, named: &[Named]) -> Result<(Self, Vec<Variable>)> {
        let parameters = named.iter().filter_map(Named::parameter);
        let scene = self.edited(|spec| parameters.for_each(|parameter| spec.material.make_room_for(parameter)))?;
        let variables = scene.variables(named)?;
        Ok((scene, variables))
    }

    fn variables_in(&self, spec: &Spec, named: &[Named]) -> Result<Vec<Variable>> {
        let (all, mut chosen) = (spec.all_variables(), Vec::new());
        for asked in named {
            let place = if spec.fit.free.contains(asked) { "fit.free" } else { "" };
            let before = chosen.len();
            for variable in &all {
                if !asked.parameter().is_some_and(|asked| asked.covers(&variable.parameter)) {
                    continue;
                }
                if Variable::position(&chosen, &variable.parameter).is_some() {
                    return Err(self.blame(place, format!("`{}` is named twice; remove one", variable.parameter)));
                }
                chosen.push(variable.clone());
            }
            if chosen.len() == before {
                let cure = suggestion(&asked.to_string(), &self.parameter_keys());
                return Err(self.blame(place, format!("`{asked}` is not a value that can be estimated; {cure}")));
            }
        }
        Ok(chosen)
    }

    /// The scene with `values` for `variables`.
    pub(crate) fn with_values(&self, variables: &[Variable], values: &[f64]) -> Result<Self> {
        self.edited(|spec| {
            variables.iter().for_each(|variable| spec.material.make_room_for(&variable.parameter));
            spec.change_values(&mut |parameter, value| {
                Variable::position(variables, &parameter).map_or(value, |index| values[index])
            })
        })
    }
}
