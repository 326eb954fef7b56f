name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # Hosted runners have cgroup v2, where the tests cannot run the real kubelet and .ci/run therefore fails.
  # This job runs what needs none.
  simulated:
    name: Simulated nodes, Node ${{ matrix.node }}
    runs-on: ubuntu-24.04
    container:
      # The tests unpack Debian's packages.
      image: node:${{ matrix.node }}-bookworm
      options: --init
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    env:
      PODMEND_TEST_SIMULATED: "1"
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          # The upgrade test builds a released commit.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: npm ci --no-audit --no-fund
      - run: npm run format:check
      - run: npm run lint
      - run: npm run typecheck
      - run: npm test
      - run: npm run test:install -- test/install/{monitoring,package,upgrade,workflows}.test.ts
      - run: npm run test:kubernetes1.29
      - if: ${{ !cancelled() && vars.KUBELET_RUNNER == '' }}
        run: echo "::warning::Nothing ran on a real kubelet, since the variable KUBELET_RUNNER is not set. See docs/contributing/releasing.md."

  # KUBELET_RUNNER is the label of a runner with Debian 12, amd64, root and cgroup v1. No fork's code runs there.
  kubelet:
    name: Real kubelet, Node ${{ matrix.node }}
    if: >-
      vars.KUBELET_RUNNER != '' &&
      (github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ${{ vars.KUBELET_RUNNER }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          # The upgrade test builds a released commit.
          fetch-depth: 0
      - uses: actions/setup-node@v6
        with:
          node-version: ${{ matrix.node }}
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
