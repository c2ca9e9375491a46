"""Trains a small MLP on a Tenstorrent card, then on the CPU, and compares the two: `uv sync; uv run main.py`."""

import ttcpu

ttcpu.use()  # before JAX looks for devices; picks the real card if there is one

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import numpy as np  # noqa: E402

SAMPLES, INPUTS, HIDDEN, OUTPUTS = 64, 32, 64, 32
STEPS, LEARNING_RATE = 20, 2.0
TOLERANCE = 4 * 2.0**-8  # bfloat16 keeps 8 bits

Weights = list[jax.Array]


def loss(weights: Weights, x: jax.Array, y: jax.Array) -> jax.Array:
    first, second = weights
    error = jnp.tanh(x @ first) @ second - y
    return jnp.mean(error * error)


@jax.jit
def step(weights: Weights, x: jax.Array, y: jax.Array) -> tuple[Weights, jax.Array]:
    value, gradients = jax.value_and_grad(loss)(weights, x, y)
    return [w - LEARNING_RATE * gradient for w, gradient in zip(weights, gradients, strict=True)], value


def train(device: jax.Device) -> tuple[np.ndarray, np.ndarray]:
    """Gives the loss at each step, and the last weights."""
    random = np.random.default_rng(0)

    def matrix(rows: int, columns: int) -> np.ndarray:
        return random.normal(size=(rows, columns)) / np.sqrt(rows)

    inputs = random.normal(size=(SAMPLES, INPUTS))
    arrays = inputs, np.sin(inputs @ matrix(INPUTS, OUTPUTS)), matrix(INPUTS, HIDDEN), matrix(HIDDEN, OUTPUTS)
    x, y, *weights = (jax.device_put(array.astype(jnp.bfloat16), device) for array in arrays)
    losses = []
    for _ in range(STEPS):
        weights, value = step(weights, x, y)
        losses.append(float(value))
    return np.array(losses), np.concatenate([np.asarray(w).astype(np.float32).ravel() for w in weights])


def main() -> None:
    card = jax.devices("tt")[0]
    losses, weights = train(card)
    expected_losses, expected_weights = train(jax.devices("cpu")[0])
    print(f"{card!r}\nstep  loss on the card  on the CPU")
    for n in (*range(0, STEPS, 5), STEPS - 1):
        print(f"{n:4}  {losses[n]:16.4f}  {expected_losses[n]:10.4f}")
    loss_error = np.max(np.abs(losses / expected_losses - 1))
    weight_error = np.linalg.norm(weights - expected_weights) / np.linalg.norm(expected_weights)
    print(f"relative error: {loss_error:.2%} at most in a loss, {weight_error:.2%} in the weights")
    if not (loss_error <= TOLERANCE and weight_error <= TOLERANCE):
        raise SystemExit(f"the card and the CPU differ by more than {TOLERANCE:.2%}")


if __name__ == "__main__":
    main()
