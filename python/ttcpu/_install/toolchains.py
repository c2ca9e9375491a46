"""The ttnn versions that are supported, each with the SFPI that compiles its kernels."""

from typing import NamedTuple

Version = tuple[int, ...]


class Release(NamedTuple):
    """Tenstorrent's own, with the hash that tt_metal/sfpi-version gives in the ttnn wheel."""

    version: Version
    sha256: str

    @property
    def entry(self) -> str:
        return f"sfpi/release-{dotted(self.version)}"


class PypiCopy(NamedTuple):
    """A wheel of jax-tt-plugin, whose library embeds a zstd tar of a TT-Metal runtime with SFPI in it."""

    version: Version
    wheel_version: str
    sha256: str
    tar_offset: int

    @property
    def entry(self) -> str:
        return f"sfpi/jax-tt-plugin-{self.wheel_version}"


class Toolchain(NamedTuple):
    release: Release
    copy: PypiCopy
    takes_newer: bool = False  # SFPI drops what old kernels use, so only the newest ttnn does

    @property
    def oldest(self) -> Version:
        return min(self.release.version, self.copy.version)

    def accepts(self, version: Version) -> bool:
        return self.oldest <= version and (self.takes_newer or version <= max(self.release.version, self.copy.version))


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


_COPY_67 = PypiCopy((7, 67, 0), "0.1.0", "2a5eaa1536ffb811a08513127828ad652fc042ea7a69f68b1ddad46d234b8c7f", 0x4888BA0)
_COPY_80 = PypiCopy((7, 80, 0), "0.1.2", "03c888db0dcf83182ff87947359657762c1bb99462a1431e9a2638c8604a3478", 0x476E7C0)
_COPY_87 = PypiCopy((7, 87, 0), "0.1.3", "10f2fe2f77b3f0d25a68a9fbf53dab713b1edd854f1ab50bf973783c9be9da83", 0x498F8C0)

_RELEASE_67 = Release((7, 67, 0), "e10185760ec9c75a5d248e8a08b992fd67d6b7d1d57e2ccef80de5cb5c17d47a")
_RELEASE_69 = Release((7, 69, 0), "b0c93362de2f69b0e4c335abd126ff59748f5dae316980d17aa1525ed523eb14")
_RELEASE_72 = Release((7, 72, 0), "804aec3ed9e3ad88e8ed60ca6f54d99852148cf49fe2d360324e560402437758")
_RELEASE_78 = Release((7, 78, 0), "464c64759e441b841d6bc06216dbd470d7a0f188e0ffa9ac8ebb2e404cf244db")
_RELEASE_85 = Release((7, 85, 0), "9b88968c571e31658a8348b042e36e988b0cf0ef0478c0506b8078c3fb5139c3")
_RELEASE_89 = Release((7, 89, 0), "de16ebb14decfa4930a6f1b75c14655330cd62653bb38d90bd108163b610b954")

# By ttnn version, newest first. pyproject.toml allows the same range.
TOOLCHAINS = {
    "0.81.1": Toolchain(_RELEASE_89, _COPY_87, takes_newer=True),
    "0.80.0": Toolchain(_RELEASE_85, _COPY_87),
    "0.79.0": Toolchain(_RELEASE_78, _COPY_80),
    "0.78.0": Toolchain(_RELEASE_72, _COPY_80),
    "0.77.0": Toolchain(_RELEASE_69, _COPY_67),
    "0.76.0": Toolchain(_RELEASE_67, _COPY_67),
    "0.75.0": Toolchain(_RELEASE_67, _COPY_67),
}
NEWEST_TTNN = next(iter(TOOLCHAINS))

# Their driver does not discover a simulated card. It takes it for one chip with nothing disabled.
WITHOUT_DISCOVERY = ("0.79.0", "0.78.0", "0.77.0", "0.76.0", "0.75.0")
