name: Drift

on:
  schedule:
    - cron: "23 4 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        agent: [claude, codex, gemini, opencode]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false # Unpinned packages run here.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: "22"
      - name: Allow the user namespaces that scripts/isolated needs
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make drift AGENT=${{ matrix.agent }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: recordings-${{ matrix.agent }}
          path: build/drift
          retention-days: 14
