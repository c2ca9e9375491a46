"""Linux on the X280 harts decodes JPEG files, and streams their tiles to four Tensix cores, which transform them."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import ttnn
from PIL import Image

from ttcpu.resident import Linux, X280Error, compile_program

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "x280"))
from pipeline import CORES, COSINES, TILE, cosines_on, empty_rings, places_of_cores, transform  # noqa: E402


def draw_pictures(folder: Path) -> list[Path]:
    """Waves of colour, in sizes that are no whole tiles."""
    rng, files = np.random.default_rng(0), [folder / f"waves-{n}.jpg" for n in range(8)]
    for n, file in enumerate(files):
        y, x, _ = np.mgrid[: rng.integers(80, 160), : rng.integers(80, 160), :1]
        waves = np.sin(x * rng.uniform(0, 0.4, 3) + y * rng.uniform(0, 0.4, 3))
        Image.fromarray((128 + 120 * waves).astype(np.uint8)).save(file, quality=90, progressive=n % 2 == 1)
    return files


def tiles_of(file: Path) -> np.ndarray:
    """What decode.c does, by another decoder: grey, from -1 to 1, and cut into tiles."""
    with Image.open(file) as picture:
        picture.draft("L", None)
        grey = np.asarray(picture.convert("L")) / 128 - 1
    grey = np.pad(grey, [(0, -side % TILE) for side in grey.shape])
    return grey.reshape(len(grey) // TILE, TILE, -1, TILE).swapaxes(1, 2).reshape(-1, TILE, TILE)


def on_card(device: ttnn.MeshDevice, decode: Path, files: list[Path]) -> np.ndarray:
    rings, basis = empty_rings(device), cosines_on(device)
    ttnn.synchronize_device(device)  # the rings must be empty before the harts look at them
    names = [file.name for file in files]
    with Linux(device, copy=[decode, *files]) as linux:
        counted = linux.run(["./decode", "--count", *names])
        if counted.returncode != 0:
            raise X280Error(counted.stderr.decode().strip())
        tiles = list(map(int, counted.stdout.split()))

        decoder = linux.start(["./decode", *map(str, [rings.buffer_address(), *places_of_cores(device)]), *names])
        result = transform(rings, basis, [sum(tiles[core::CORES]) for core in range(CORES)])
        decoded = decoder.wait()
        ttnn.synchronize_device(device)
        if decoded.returncode != 0:
            raise X280Error(decoded.stderr.decode().strip())
    return np.array(result.cpu().to_list())


def main(files: list[Path]) -> int:
    decode = compile_program(HERE / "decode.c", flags=["-lm"])
    device = ttnn.open_device(device_id=0)
    try:
        result = on_card(device, decode, files)
    except X280Error:
        ttnn.close_device(device)
        raise
    ttnn.close_device(device)

    tiles = np.concatenate([tiles_of(file) for core in range(CORES) for file in files[core::CORES]])
    error = np.abs(result - tiles @ COSINES).max()
    is_right = error < 0.1  # the decoders differ by a step of grey, and bfloat16 rounds values of up to 8
    verdict = "right" if is_right else "wrong"
    print(f"{len(tiles)} tiles of {len(files)} JPEG files are {verdict}: the largest error is {error:.4f}")
    return 0 if is_right else 1


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("files", nargs="*", type=Path, metavar="JPEG", help="default: eight that it draws")
given = parser.parse_args().files
if not Path("/usr/include/stb/stb_image.h").exists():
    sys.exit("stb_image is not installed. On Debian: sudo apt-get install libstb-dev")
with tempfile.TemporaryDirectory() as scratch:
    try:
        sys.exit(main(given or draw_pictures(Path(scratch))))
    except X280Error as failure:
        sys.exit(str(failure))
