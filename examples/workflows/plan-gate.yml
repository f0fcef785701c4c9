# Plans each pull request, judges the plan, and keeps one comment with the verdict.
# Copy it to .github/workflows/ and make "gate" a required check. See docs/pull-requests.md in k3s-rescale.
name: Plan gate

on: pull_request

permissions: {}

concurrency:
  group: plan-gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  STACK: prod # the name in cluster.yaml
  TERRAFORM_BINARY_NAME: tofu

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: opentofu/setup-opentofu@v1
        with:
          tofu_wrapper: false
      - name: Install
        run: npm ci

      # The plan holds every secret of the state, so it never leaves this runner.
      - name: Plan
        env:
          HCLOUD_TOKEN: ${{ secrets.HCLOUD_READ_ONLY_TOKEN }}
          # These two count only when a server is created, and this plan is never applied.
          TF_VAR_k3s_token: unused
          TF_VAR_hcloud_token: unused
          # Add your state backend's credentials here.
          TF_CLI_ARGS_plan: -lock=false # never hold up a resize that is under way
        run: |
          rm -f "cdktf.out/stacks/$STACK/plan"
          node_modules/.bin/cdktf plan "$STACK" --skip-provider-lock

      # Also after a failed plan, so that the comment never shows an earlier verdict.
      - name: Gate
        if: ${{ !cancelled() }}
        uses: ./node_modules/k3s-rescale
        with:
          plan: cdktf.out/stacks/${{ env.STACK }}/plan
          expect: auto
