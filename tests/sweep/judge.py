"""Whether an output agrees with its golden function. Every element must."""

import torch

# The relative size of one rounding. The matrix unit reads float32 as TF32, and bfloat8_b has 7 bits for each value.
ROUNDING = {"bfloat16": 2**-8, "float32": 2**-11, "bfloat8_b": 2**-7}


def disagreement(output, golden, format_name, roundings):
    """None if they agree. No roundings, or a format of integers, ask for equal values."""
    if output.shape != golden.shape:
        return f"shape {list(output.shape)}, not {list(golden.shape)}"
    got, want = output.double().flatten(), golden.detach().double().flatten()
    finite = want.isfinite()
    if not finite.any():
        return "the golden function gives no finite value, so nothing is checked"
    sizes = want.abs().where(finite, 0)
    # The second term allows for cancellation near zero. Values in a block float share the largest one's exponent.
    typical = sizes.max() if format_name == "bfloat8_b" else sizes[finite].mean()
    allowed = roundings * ROUNDING.get(format_name, 0) * (sizes + typical)
    error = (got - want).abs()
    wrong = ~((error <= allowed) | (got == want) | (got.isnan() & want.isnan()))
    if not wrong.any():
        return None
    excess = torch.where(wrong, (error / allowed).nan_to_num(torch.inf, torch.inf), 0)
    worst = int(excess.argmax())
    return (
        f"{int(wrong.sum())} of {len(want)} values are off; element {worst} is {got[worst]:.7g}, "
        f"not {want[worst]:.7g} within {allowed[worst]:.2g}"
    )
