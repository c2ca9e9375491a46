"""Tests that fail for a reason that docs/conformance.md gives. They count as failures, but leave the status 0."""

# How the test's name starts, and what its report says.
KNOWN_FAILURES = {
    # Each first proves that a race can be lost, which needs Tensix instructions that take time.
    "test_fp32_dest_acc_cfg_occupancy.py::test_fp32_dest_acc_cfg_occupancy": "LEVER INERT",
    "test_tensix_sync_mop_drain.py::test_tensix_sync_drains_in_flight_mop": "no-sync read already saw the whole",
    # The kernel writes 16-bit rows to a Dst that the harness has made 32 bits wide.
    "test_unpack_A_sdpa.py::test_unpack_A_sdpa[in_Bfp8_b-out_Float16-": "Assert against golden failed",
    "test_unpack_A_sdpa.py::test_unpack_A_sdpa[in_Float16_b-out_Float16-": "Assert against golden failed",
    # The math thread reads a format that the pack thread has not set yet.
    "test_device_print.py::test_dprint_tensix": "comparison failed",
    # The golden flushes denormals, as Blackhole does and Wormhole does not.
    "test_eltwise_unary_sfpu.py::test_eltwise_unary_sfpu_relu_max_threshold[formats:Float32": "got 0x1 want 0x0",
    # A sum that cancels exactly only in the golden.
    "test_sfpu_ternary.py::test_sfpu_ternary[formats:Float16_b->Float16_b-dest_acc:Yes-mathop:SfpuAddcdiv]": "golden",
}


def is_known(test: str, detail: str) -> bool:
    return any(test.startswith(name) and report in detail for name, report in KNOWN_FAILURES.items())
