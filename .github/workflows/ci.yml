name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: '20.19'
      # The lab installs its programs from conda-forge with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # As root, for the tests on loop devices, OpenSSH and a real kubelet.
      - run: sudo env "PATH=$PATH" CI=true .ci/run

  # The action as a user calls it, built from its own checkout.
  action:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ./
        with:
          plan: test/fixtures/plans/hcloud/resize-one.json
          expect: resize
          comment: false
