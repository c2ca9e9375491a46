"""Traces rays through a scene that is spread over 48 cores, and saves the picture. Rays travel as routed messages."""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np
from common import HERE, open_device, parser, rows

from ttcpu import resident

ACROSS, DEEP, AMBIENT = 8, 6, 0.25  # as in raytrace.cpp
EYE, LIGHT = np.array([4.139, 2.617, -3.0]), np.array([-0.48, 0.8, -0.36])  # no row of rays lands on an edge
PAGE_BYTES = 64


def make_spheres() -> np.ndarray:
    """For each square: centre, colour, radius, and whether it is a mirror."""
    random, count = np.random.default_rng(1), ACROSS * DEEP
    z, x = np.divmod(np.arange(count), ACROSS)
    radius = random.uniform(0.15, 0.45, count)
    spheres = np.zeros((count, PAGE_BYTES // 4), np.float32)
    spheres[:, :8] = np.c_[x + 0.5, radius, z + 0.5, random.uniform(0.1, 1, (count, 3)), radius, (x + 2 * z) % 5 == 0]
    return spheres


def nearest(spheres: np.ndarray, start: np.ndarray, to: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    offset = spheres[:, :3] - start[:, None]
    along = np.einsum("rsi,ri->rs", offset, to)
    inside = spheres[:, 6] ** 2 - (offset**2).sum(axis=2) + along**2
    distance = along - np.sqrt(np.abs(inside))
    distance[(inside <= 0) | (distance <= 1e-3)] = 1e9
    return distance.min(axis=1), spheres[distance.argmin(axis=1)]


def reference(spheres: np.ndarray, width: int, height: int) -> np.ndarray:
    """Every ray against every sphere."""
    y, x = (np.indices((height, width)).reshape(2, -1) + 0.5) / [[height], [width]]
    to = np.c_[1.6 * x - 0.8, 0.1 - y, np.ones_like(x)]
    to /= np.linalg.norm(to, axis=1, keepdims=True)
    start = np.tile(EYE, (len(to), 1))
    for may_bounce in (True, False):
        distance, sphere = nearest(spheres, start, to)
        hits, at = distance < 1e9, start + to * distance[:, None]
        normal = (at - sphere[:, :3]) / sphere[:, 6:7]
        bounces = hits & (sphere[:, 7] != 0) & may_bounce
        start[bounces] = at[bounces]
        to[bounces] -= (2 * normal * (normal * to).sum(axis=1, keepdims=True))[bounces]
    floor = start - to * (start[:, 1:2] / to[:, 1:2])
    square = np.floor(floor[:, ::2])
    lands = ~hits & (to[:, 1] < 0) & ((square >= 0) & (square < [ACROSS, DEEP])).all(axis=1)
    at[lands], normal[lands] = floor[lands], (0, 1, 0)
    colour = np.where(lands[:, None], 0.6 + 0.3 * (square.sum(axis=1, keepdims=True) % 2), sphere[:, 3:6])
    is_lit = nearest(spheres, at, np.tile(LIGHT, (len(at), 1)))[0] == 1e9
    light = AMBIENT + (1 - AMBIENT) * np.maximum(normal @ LIGHT, 0) * is_lit
    sky = [0.75, 0.85, 1] - np.abs(to[:, 1:2]) * [0.5, 0.4, 0.1]
    return 255 * np.where((hits | lands)[:, None], colour * light[:, None], sky).reshape(height, width, 3)


def save_png(path: Path, picture: np.ndarray) -> None:
    header = struct.pack(">IIBBBBB", picture.shape[1], picture.shape[0], 8, 2, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + line.tobytes() for line in picture))
    chunks = (b"IHDR" + header, b"IDAT" + data, b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


arguments = parser(__doc__)
arguments.add_argument("--output", type=Path, default=Path("raytrace.png"), help="the picture's file")
arguments.add_argument("--width", type=int, default=160, choices=range(16, 513, 16), metavar="16..512")
options = arguments.parse_args()
width, height, spheres = options.width, options.width * 5 // 8, make_spheres()

with open_device() as device:
    scene, pixels = rows(device, spheres), rows(device, np.zeros((height, width), np.uint32))
    buffers = {0: (PAGE_BYTES, 1), 1: (PAGE_BYTES, 1)}
    with resident.Runtime(
        device, HERE / "raytrace.cpp", buffers, max_live=width * height, dispatcher=options.dispatcher
    ) as runtime:
        hops = runtime.submit("render", scene, pixels, width, height, cores=len(spheres)).wait()
        picture = runtime.read(pixels).view(np.uint8).reshape(height, width, 4)[..., :3]

save_png(options.output, picture)
different = int((np.abs(picture - reference(spheres, width, height)).max(axis=2) > 2).sum())
print(f"{options.output}: {width}x{height}, {hops} messages; {different} pixels differ from NumPy's")
if different > width * height // 500:  # a ray that grazes an edge may go either way
    sys.exit("the picture is wrong")
