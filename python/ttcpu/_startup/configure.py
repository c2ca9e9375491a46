"""Prints the library's configuration for the present variables. _launch/configuration.py says when that is needed."""

import sys
from pathlib import Path

if __name__ == "__main__":  # by its path, so that it is the ttcpu that started the program
    sys.path[0] = str(Path(__file__).parents[2])

    from ttcpu._base.errors import TtcpuError
    from ttcpu._config.settings import choose_settings
    from ttcpu._launch.environment import present_configuration

    try:
        print(present_configuration(choose_settings()))
    except TtcpuError as error:
        sys.exit(f"ttcpu: error: {error}")
