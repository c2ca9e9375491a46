"""The size of the image. This opens the device itself."""

import pytest
import ttnn

from ttcpu.resident import Runtime


def test_a_large_image_needs_a_lower_worker_l1_size(tmp_path):
    file = tmp_path / "large.cpp"
    file.write_text('#if ON_WRITER\nHANDLER(large) { asm volatile(".fill 20000, 4, 0x13"); add_to_result(5); }\n#endif')

    device = ttnn.open_device(device_id=0)
    with pytest.raises(RuntimeError, match="too large"):
        Runtime(device, file)
    ttnn.close_device(device)

    device = ttnn.open_device(device_id=0, worker_l1_size=1_300_000)
    with Runtime(device, file) as runtime:
        assert runtime.submit("large", cores=2).wait() == 10
    ttnn.close_device(device)
