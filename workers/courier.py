"""The path by which workers of version 0.1.0 start `notification_sender.py` after an upgrade."""

import runpy
from pathlib import Path

if __name__ == "__main__":
    runpy.run_path(str(Path(__file__).with_name("notification_sender.py")), run_name="__main__")
