//! Features of pictures, from a pretrained ResNet-18.

use crate::error::{Error, Result};
use crate::files::{Weights, cache_folder, write_file};
use candle_core::{Device, ModuleT, Tensor};
use image::RgbImage;
use image::imageops::{FilterType, resize};
use std::path::Path;

pub(super) const PICTURE: usize = 512;
const MODEL: &str = "timm/resnet18.a1_in1k";
const FILE: &str = "model.safetensors";
const LARGEST_DOWNLOAD: u64 = 100 << 20;
const SIZE: [u32; 2] = [128, 96];
/// ImageNet's mean and deviation of red, green and blue.
const COLOURS: [[f32; 2]; 3] = [[0.485, 0.229], [0.456, 0.224], [0.406, 0.225]];

pub(super) struct ResNet(Weights);

fn download(path: &Path) -> Result<()> {
    let hub = std::env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
    let url = format!("{}/{MODEL}/resolve/main/{FILE}", hub.trim_end_matches('/'));
    let failed = |error: ureq::Error| {
        Error::input(
            &url,
            format!("cannot be fetched ({error}); download it yourself, and give its folder with --resnet"),
        )
    };
    #[allow(deprecated, reason = "it lacks only post-quantum key exchange, builds far faster, and the file is public")]
    let provider = std::sync::Arc::new(rustls::crypto::ring::default_provider());
    let tls = ureq::tls::TlsConfig::builder()
        .root_certs(ureq::tls::RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider);
    let agent = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .timeout_global(Some(std::time::Duration::from_secs(900)))
        .build()
        .new_agent();
    let bytes = agent
        .get(&url)
        .call()
        .map_err(failed)?
        .body_mut()
        .with_config()
        .limit(LARGEST_DOWNLOAD)
        .read_to_vec()
        .map_err(failed)?;
    Weights::from_bytes(&url, &bytes)?;
    write_file(path, |out| out.write_all(&bytes))
}

impl ResNet {
    /// From `folder`, or else from the user's cache, into which it is fetched once.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        let path = folder.map_or_else(|| cache_folder().join(MODEL), Path::to_owned).join(FILE);
        if folder.is_none() && !path.is_file() {
            download(&path)?;
        }
        let weights = Weights::load(&path)?;
        let is_resnet_18 = weights.tensors.contains_key("layer4.1.conv2.weight")
            && !weights.tensors.contains_key("layer1.2.conv1.weight");
        is_resnet_18
            .then_some(Self(weights))
            .ok_or_else(|| Error::input(path.display(), format!("these are not the weights of {MODEL}")))
    }

    /// A convolution and its batch normalisation.
    fn convolve(&self, [convolution, norm]: [&str; 2], input: &Tensor, stride: usize) -> Result<Tensor> {
        let kernel = self.0.tensor(&format!("{convolution}.weight"))?;
        let part = |part: &str| self.0.tensor(&format!("{norm}.{part}")).cloned();
        let norm = candle_nn::BatchNorm::new(
            kernel.dim(0)?,
            part("running_mean")?,
            part("running_var")?,
            part("weight")?,
            part("bias")?,
            1e-5,
        )?;
        Ok(norm.forward_t(&input.conv2d(kernel, kernel.dim(2)? / 2, stride, 1, 1)?, false)?)
    }

    /// The last layer's mean over the picture.
    pub fn features(&self, picture: &RgbImage) -> Result<Vec<f32>> {
        let small = resize(picture, SIZE[0], SIZE[1], FilterType::Triangle);
        let plane = |(channel, [mean, deviation]): (usize, [f32; 2])| {
            small.pixels().map(move |pixel| (f32::from(pixel[channel]) / 255.0 - mean) / deviation)
        };
        let input = Tensor::from_iter(COLOURS.into_iter().enumerate().flat_map(plane), &Device::Cpu)?.reshape((
            1,
            3,
            SIZE[1] as usize,
            SIZE[0] as usize,
        ))?;
        let stem = self.convolve(["conv1", "bn1"], &input, 2)?.relu()?;
        let mut map = stem.pad_with_zeros(2, 1, 1)?.pad_with_zeros(3, 1, 1)?.max_pool2d_with_stride(3, 2)?;
        for (layer, block) in (1..=4).flat_map(|layer| [(layer, 0), (layer, 1)]) {
            let stride = if layer > 1 && block == 0 { 2 } else { 1 };
            let step = |names: [&str; 2], input: &Tensor, stride| {
                self.convolve(
                    names.map(|name| format!("layer{layer}.{block}.{name}")).each_ref().map(String::as_str),
                    input,
                    stride,
                )
            };
            let change = step(["conv2", "bn2"], &step(["conv1", "bn1"], &map, stride)?.relu()?, 1)?;
            map = (change + if stride == 2 { step(["downsample.0", "downsample.1"], &map, stride)? } else { map })?
                .relu()?;
        }
        Ok(map.mean((0, 2, 3))?.to_vec1()?)
    }
}
