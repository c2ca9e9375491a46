"""Say what a picture shows."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageOps

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._base.progress import step
from ttcpu._zoo.hub import Checkpoint, Config, Floats, Weights
from ttcpu._zoo.task import COMPILING, Task, check_head_size

if TYPE_CHECKING:
    from ttcpu._zoo.resnet import ResNet
    from ttcpu._zoo.vit import Vit

SAMPLE_PHOTO = "mpl-data/sample_data/grace_hopper.jpg"
SHOWN_CLASSES = 5
UNCROPPED_SIDE = 384  # from this size on, ResNet's preprocessing squeezes a picture and does not crop it


def sample_photo() -> str:
    """From matplotlib, which ttnn happens to bring along."""
    package = importlib.util.find_spec("matplotlib")
    if package and package.origin and (photo := Path(package.origin).parent / SAMPLE_PHOTO).is_file():
        return str(photo)
    raise UsageError("name an image file: matplotlib's sample photo, which is the default, is not installed")


def read_image(file: str, recipe: Config) -> Floats:
    """Rows, columns and colours, sized and scaled as preprocessor_config.json says."""
    try:
        with Image.open(Path(file).expanduser()) as stored:
            image = _resized(ImageOps.exif_transpose(stored).convert("RGB"), recipe)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UsageError(f"cannot read the image {file}: {getattr(error, 'strerror', None) or error}") from error
    pixels = np.asarray(image) * (recipe.get("rescale_factor", 1 / 255) if recipe.get("do_rescale", True) else 1)
    if recipe.get("do_normalize", True):
        pixels = (pixels - recipe["image_mean"]) / recipe["image_std"]
    return np.asarray(pixels, dtype=np.float32)


def _resized(image: Image.Image, recipe: Config) -> Image.Image:
    size, resample = recipe["size"], recipe.get("resample", Image.Resampling.BILINEAR)
    if isinstance(size, dict) and "shortest_edge" not in size:
        return image.resize((size["width"], size["height"]), resample)
    side = size["shortest_edge"] if isinstance(size, dict) else size
    if not recipe.get("crop_pct") or side >= UNCROPPED_SIDE:
        return image.resize((side, side), resample)
    shortest = int(side / recipe["crop_pct"])
    width, height = (shortest * length // min(image.size) for length in image.size)
    left, top = (width - side) // 2, (height - side) // 2
    across, down = image.width / width, image.height / height
    middle = left * across, top * down, (left + side) * across, (top + side) * down
    return image.resize((side, side), resample, box=middle)


class Classification(Task):
    model: "ResNet | Vit"

    def __init__(self, checkpoint: Checkpoint, inputs: list[str]) -> None:
        super().__init__(checkpoint, inputs)
        self.config.require(num_channels=3)
        recipe = checkpoint.config("preprocessor_config.json")
        self.files = inputs or [sample_photo()]
        self.images = [read_image(file, recipe) for file in self.files]

    def infer(self, image: int = 0) -> Floats:
        return self.model.logits(self.images[image])

    def show(self) -> None:
        labels = self.config.get("id2label", {})
        for n, file in enumerate(self.files):
            with step(f"image {n + 1}" if n else f"first image: {COMPILING}"):
                scores = self.infer(n)
            odds = np.exp(scores - scores.max())
            print(file)
            for best in np.argsort(-scores, kind="stable")[:SHOWN_CLASSES]:
                print(f"{odds[best] / odds.sum():7.1%}  {labels.get(str(best), f'LABEL_{best}')}", flush=True)


class ResNetClassification(Classification):
    def __init__(self, checkpoint: Checkpoint, inputs: list[str]) -> None:
        super().__init__(checkpoint, inputs)
        self.config.require(hidden_act="relu", downsample_in_first_stage=False, downsample_in_bottleneck=False)
        self.device_options = {"l1_small_size": 32 * 1024}

    def load(self, device: Any, weights: Weights) -> None:
        from ttcpu._zoo.resnet import ResNet

        self.model = ResNet(device, self.config, weights)


class VitClassification(Classification):
    def __init__(self, checkpoint: Checkpoint, inputs: list[str]) -> None:
        super().__init__(checkpoint, inputs)
        self.config.require(hidden_act="gelu")
        check_head_size(self.config, self.config["hidden_size"] // self.config["num_attention_heads"])
        if self.images[0].shape[:2] != (self.config["image_size"],) * 2:
            raise TtcpuError(f"the image_size in {self.config.source} is not the size in preprocessor_config.json")

    def load(self, device: Any, weights: Weights) -> None:
        from ttcpu._zoo.vit import Vit

        self.model = Vit(device, self.config, weights)
