#include "program/well_known.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace torch_env::program {
namespace {

// DISTRIBUTION, or DISTRIBUTION:MODULE where more differs than `-` and `_`.
constexpr std::string_view without_torch =
    "pip setuptools wheel packaging ninja cython:Cython numpy scipy pandas matplotlib seaborn "
    "scikit-learn:sklearn scikit-image:skimage pillow:PIL opencv-python:cv2 opencv-python-headless:cv2 h5py "
    "tqdm pyyaml:yaml requests six wandb tensorboard tensorboardx:tensorboardX einops omegaconf "
    "hydra-core:hydra psutil rich termcolor nltk sentencepiece tiktoken protobuf datasets transformers "
    "tokenizers huggingface-hub safetensors gdown jupyter ipykernel pytest nibabel simpleitk:SimpleITK "
    "pydicom plotly pyarrow numba librosa soundfile imageio networkx sympy gensim sacrebleu rouge-score "
    "evaluate openpyxl gym gymnasium pygame optuna xarray netcdf4:netCDF4 zarr lmdb ftfy regex click fire "
    "yacs easydict python-dotenv:dotenv loguru tabulate joblib jupyterlab pycocotools rdkit biopython:Bio "
    "hf-transfer jiwer polars statsmodels xgboost lightgbm jax tensorflow";

constexpr std::string_view modules_around_torch =
    "torch torchvision torchaudio torch_geometric accelerate peft timm lightning pytorch_lightning deepspeed "
    "flash_attn flash_attn_cuda xformers triton bitsandbytes vllm";

}  // namespace

bool is_known_without_torch(std::string_view distribution) {
    return std::ranges::any_of(split(without_torch, ' '), [distribution](const std::string& entry) {
        return split(entry, ':').front() == distribution;
    });
}

bool is_well_known_module(std::string_view name) {
    return is_one_of(name, modules_around_torch) ||
           std::ranges::any_of(split(without_torch, ' '), [name](const std::string& entry) {
               return replace_all(split(entry, ':').back(), "-", "_") == name;
           });
}

}  // namespace torch_env::program
