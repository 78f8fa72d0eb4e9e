name: macOS

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The real agents need Linux namespaces, so only the stand-ins run here. That includes the tests
  # of the Seatbelt sandbox, in tests/sandbox.
  test:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make demo test test-long check
