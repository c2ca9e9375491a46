"""The sweep's tables as cases for tests/workloads/run.py. SWEEP_SEED gives the seed."""

import functools
import operator
import os

import torch
import ttnn
from draw import Draw, Operand
from families import backward, binary, matrix, movement, reduction, unary
from judge import disagreement
from operation import DEVICE
from run import Case, one_device

FAMILIES = (unary, binary, backward, reduction, matrix, movement)
OPEN_DEVICE = one_device(l1_small_size=32768)  # convolution and pooling keep their tables there


def invoke(function, call, device, convert):
    def resolved(value):
        if isinstance(value, list):
            return [resolved(item) for item in value]
        return convert(value) if isinstance(value, Operand) else device if value is DEVICE else value

    arguments = resolved(list(call.arguments))
    return function(*arguments, **{key: resolved(value) for key, value in call.keywords.items()}), arguments


def tensors_of(result):
    return [part for part in (result if isinstance(result, (list, tuple)) else [result]) if part is not None]


def golden_result(operation, function, call, device):
    def convert(operand):
        values = operand.for_golden()
        return values.requires_grad_() if operation.name.endswith("_bw") and values.is_floating_point() else values

    golden = ttnn.get_golden_function(function)
    if operation.golden:
        golden = functools.partial(operation.golden, golden)
    return [torch.as_tensor(part) for part in tensors_of(invoke(golden, call, device, convert)[0])]


def case_for(operation, seed):
    draw = Draw(seed, operation)

    def prepare(device, _rng):
        function, call = operator.attrgetter(operation.name)(ttnn), operation.call(draw)

        def operate():
            result, arguments = invoke(function, call, device, lambda operand: operand.for_card(device))
            return tensors_of(result if operation.result_in is None else arguments[operation.result_in])

        return operate, golden_result(operation, function, call, device)

    judge = functools.partial(disagreement, format_name=draw.dtype.name.lower(), roundings=operation.roundings)
    return Case(prepare, open_device=OPEN_DEVICE, judge=judge, note=str(draw))


OPERATIONS = [operation for family in FAMILIES for operation in family.OPERATIONS]
CASES = {operation.name: case_for(operation, int(os.environ["SWEEP_SEED"])) for operation in OPERATIONS}
assert len(CASES) == len(OPERATIONS), "an operation is listed twice"
