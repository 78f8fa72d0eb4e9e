"""Filters the output of `pip freeze`, so that Intel Macs get releases with wheels for them."""

import sys

LAST_WITH_A_WHEEL = {"cryptography": "48.0.1"}

for pin in sys.stdin.read().splitlines():
    name = pin.partition("==")[0]
    if last := LAST_WITH_A_WHEEL.get(name):
        print(f'{pin}; sys_platform != "darwin" or platform_machine != "x86_64"')
        print(f'{name}=={last}; sys_platform == "darwin" and platform_machine == "x86_64"')
    else:
        print(pin)
