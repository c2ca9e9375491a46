import pytest
import ttcpu


def pytest_configure():
    ttcpu.use()  # before the tests import ttnn


@pytest.fixture(scope="session")
def card():
    import ttnn

    device = ttnn.open_device(device_id=0)
    yield device
    ttnn.close_device(device)
