"""Say what a picture shows."""

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageOps

from ttcpu._base.errors import TtcpuError, UsageError
from ttcpu._base.progress import step
from ttcpu._zoo import layouts
from ttcpu._zoo.families import parsed_config
from ttcpu._zoo.hub import Checkpoint, Config
from ttcpu._zoo.scores import activation_of, print_classes
from ttcpu._zoo.task import COMPILING, Task
from ttcpu._zoo.weights import Floats, Weights

if TYPE_CHECKING:
    from ttcpu._zoo.resnet import ResNet
    from ttcpu._zoo.vit import Vit

SAMPLE_PHOTO = "mpl-data/sample_data/grace_hopper.jpg"
RECIPE = "preprocessor_config.json"


def sample_photo() -> str:
    """From matplotlib, which ttnn happens to bring along."""
    package = importlib.util.find_spec("matplotlib")
    if package and package.origin and (photo := Path(package.origin).parent / SAMPLE_PHOTO).is_file():
        return str(photo)
    raise UsageError("name an image file: matplotlib's sample photo, which is the default, is not installed")


def _open(file: str) -> Image.Image:
    try:
        with Image.open(Path(file).expanduser()) as stored:
            return ImageOps.exif_transpose(stored).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UsageError(f"cannot read the image {file}: {getattr(error, 'strerror', None) or error}") from error


def _prepared(checkpoint: Checkpoint, files: list[str]) -> list[Floats]:
    """Rows, columns and colours, from the checkpoint's image processor."""
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    checkpoint.settings(RECIPE, optional=True)  # refuses a processor with code of its own
    config = parsed_config(checkpoint)
    with checkpoint.reading(RECIPE):
        prepare = AutoImageProcessor.from_pretrained(
            checkpoint.location, config=config, backend="pil", trust_remote_code=False
        )
        planes = (prepare(_open(file))["pixel_values"][0] for file in files)
        return [np.asarray(each, dtype=np.float32).transpose(1, 2, 0) for each in planes]


class ImageClassification(Task):
    model: "ResNet | Vit"

    def __init__(self, checkpoint: Checkpoint, config: Config, inputs: list[str]) -> None:
        super().__init__(checkpoint, config, inputs)
        self.files = inputs or [sample_photo()]
        self.images = _prepared(checkpoint, self.files)
        if any(image.shape[2] != config["num_channels"] for image in self.images):
            raise TtcpuError(f"{RECIPE} of {checkpoint.name} does not give three planes of colour: see its data_format")

    def infer(self, image: int = 0) -> Floats:
        return self.model.logits(self.images[image])

    def show(self) -> None:
        for n, file in enumerate(self.files):
            with step(f"image {n + 1}" if n else f"first image: {COMPILING}"):
                logits = self.infer(n)
            print_classes(file, logits, activation_of(self.config), self.config)


class ResNetClassification(ImageClassification):
    def __init__(self, checkpoint: Checkpoint, config: Config, inputs: list[str]) -> None:
        if len(config["depths"]) != len(config["hidden_sizes"]) or min(config["depths"], default=0) < 1:
            raise config.refusal("depths", "which is not a count of blocks for each of hidden_sizes")
        super().__init__(checkpoint, config, inputs)
        self.layout, self.device_options = layouts.resnet(config), {"l1_small_size": 32 * 1024}

    def load(self, device: Any, weights: Weights) -> None:
        from ttcpu._zoo.resnet import ResNet

        self.model = ResNet(device, self.config, weights)


class VitClassification(ImageClassification):
    def __init__(self, checkpoint: Checkpoint, config: Config, inputs: list[str]) -> None:
        super().__init__(checkpoint, config, inputs)
        with checkpoint.reading("image_size and patch_size in config.json"):
            self.layout = layouts.vit(config)
        for file, image in zip(self.files, self.images, strict=True):
            if image.shape[:2] != layouts.sides(config["image_size"]):
                made = f"{image.shape[0]} rows and {image.shape[1]} columns"
                raise config.refusal("image_size", f"but by do_resize and size in {RECIPE}, {file} has {made}")

    def load(self, device: Any, weights: Weights) -> None:
        from ttcpu._zoo.vit import Vit

        self.model = Vit(device, self.config, weights)
