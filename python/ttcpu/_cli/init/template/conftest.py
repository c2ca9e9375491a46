import ttcpu


def pytest_configure():
    ttcpu.use()  # before the tests import ttnn
