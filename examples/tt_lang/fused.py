"""silu(a * b + c) as one TT-Lang operation: three steps, and one trip through DRAM. See docs/frameworks.md."""

import torch
import ttl
import ttnn

TILE = 32
COLUMNS, ROWS = 2, 2  # of cores


@ttl.operation(grid=(COLUMNS, ROWS))
def fused(a: ttnn.Tensor, b: ttnn.Tensor, c: ttnn.Tensor, y: ttnn.Tensor) -> None:
    height, width = y.shape[0] // TILE // ROWS, y.shape[1] // TILE // COLUMNS  # each core's share, in tiles
    a_tiles = ttl.make_dataflow_buffer_like(a, shape=(1, 1), block_count=2)
    b_tiles = ttl.make_dataflow_buffer_like(b, shape=(1, 1), block_count=2)
    c_tiles = ttl.make_dataflow_buffer_like(c, shape=(1, 1), block_count=2)
    y_tiles = ttl.make_dataflow_buffer_like(y, shape=(1, 1), block_count=2)

    @ttl.datamovement()
    def reader() -> None:
        core_x, core_y = ttl.node(dims=2)
        for down in range(height):
            for across in range(width):
                row = core_y * height + down
                column = core_x * width + across
                with a_tiles.reserve() as a_tile, b_tiles.reserve() as b_tile, c_tiles.reserve() as c_tile:
                    ttl.copy(a[row, column], a_tile).wait()
                    ttl.copy(b[row, column], b_tile).wait()
                    ttl.copy(c[row, column], c_tile).wait()

    @ttl.compute()
    def compute() -> None:
        for _ in range(height * width):
            with (
                a_tiles.wait() as a_tile,
                b_tiles.wait() as b_tile,
                c_tiles.wait() as c_tile,
                y_tiles.reserve() as y_tile,
            ):
                y_tile.store(ttl.math.silu(a_tile * b_tile + c_tile))

    @ttl.datamovement()
    def writer() -> None:
        core_x, core_y = ttl.node(dims=2)
        for down in range(height):
            for across in range(width):
                with y_tiles.wait() as y_tile:
                    ttl.copy(y_tile, y[core_y * height + down, core_x * width + across]).wait()


torch.manual_seed(0)
a, b, c = torch.randn(3, 128, 192).bfloat16().float()
device = ttnn.open_device(device_id=0)
tensors = [ttnn.from_torch(x, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, device=device) for x in (a, b, c, a * 0)]
fused(*tensors)
result, expected = ttnn.to_torch(tensors[-1]).float(), torch.nn.functional.silu(a * b + c)
ttnn.close_device(device)
torch.testing.assert_close(result, expected, rtol=0.02, atol=0.03)
print(f"matches torch: the largest error is {(result - expected).abs().max():.3f}")
