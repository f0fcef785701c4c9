# Plans each pull request, checks the plan, and keeps one comment with the verdict up to date.
# Copy this file to .github/workflows/, or let "k3s-rescale init --github" do that.
# Make "gate" a required check. See docs/pull-requests.md in k3s-rescale.
name: Plan gate

on: pull_request

permissions: {}

concurrency:
  group: plan-gate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  STACK: prod # the name in cluster.yaml, if there is one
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
        run: npm ci --ignore-scripts

      # kube-hetzner's kube.tf reads both files. A plan logs in nowhere, so a pull request gets no real private key.
      - name: Write the SSH key files
        env:
          SSH_PUBLIC_KEY: ${{ vars.SSH_PUBLIC_KEY }}
        run: |
          [ -n "$SSH_PUBLIC_KEY" ] && [ ! -e ~/.ssh/id_ed25519 ] || exit 0
          umask 077
          mkdir -p ~/.ssh
          printf '%s\n' "$SSH_PUBLIC_KEY" > ~/.ssh/id_ed25519.pub
          echo unused > ~/.ssh/id_ed25519

      # The plan holds every secret of the state, so it never leaves this runner.
      - name: Plan
        id: plan
        env: &credentials
          HCLOUD_TOKEN: ${{ secrets.HCLOUD_READ_ONLY_TOKEN }}
          TF_VAR_hcloud_token: ${{ secrets.HCLOUD_READ_ONLY_TOKEN }}
          # In most projects the token matters only when a server is created, and this plan is never applied.
          TF_VAR_k3s_token: ${{ secrets.K3S_TOKEN || 'unused' }}
          # Add your state backend's credentials here, and any other variable that a plan needs.
          TF_CLI_ARGS_plan: -lock=false # so that a plan never blocks a running resize
        run: |
          if compgen -G '*.tf' > /dev/null; then dir=.; else dir="cdktf.out/stacks/$STACK"; fi
          echo "file=$dir/tfplan" >> "$GITHUB_OUTPUT"
          rm -f "$dir/tfplan"
          if [ "$dir" != . ]; then
            # This is what "cdktf synth" does, without the 400 MB of cdktf-cli.
            context=$(node -p 'JSON.stringify(require("./cdktf.json").context ?? {})')
            app=$(node -p 'require("./cdktf.json").app')
            CDKTF_OUTDIR=cdktf.out CDKTF_CONTEXT_JSON="$context" sh -c "$app"
          fi
          "$TERRAFORM_BINARY_NAME" -chdir="$dir" init -input=false
          "$TERRAFORM_BINARY_NAME" -chdir="$dir" plan -input=false -out=tfplan

          # These resources of kube-hetzner hold the real token or key, so they always show a change in this plan.
          holders='^module\..*\.(ssh_sensitive_resource\.kubeconfig|kube_system_secrets|ingress_load_balancer_destroy_cleanup\[0\])$'
          { echo 'allow<<END'; "$TERRAFORM_BINARY_NAME" -chdir="$dir" state list | grep -E "$holders" || true; echo END; } >> "$GITHUB_OUTPUT"

      # Reports disruption budgets, stock and the effect on each workload. The pull request's code can read this
      # kubeconfig, so it must be read-only. Without that secret, this step does nothing.
      - name: Plan the resize on the cluster
        id: cluster
        continue-on-error: true # only the gate decides the check
        timeout-minutes: 5
        env:
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG_READ_ONLY }}
          HCLOUD_TOKEN: ${{ secrets.HCLOUD_READ_ONLY_TOKEN }}
          TF_VAR_hcloud_token: ${{ secrets.HCLOUD_READ_ONLY_TOKEN }}
          TF_VAR_k3s_token: ${{ secrets.K3S_TOKEN || 'unused' }}
          # Add the same credentials and variables as above.
          TF_CLI_ARGS_plan: -lock=false
        run: |
          [ -n "$KUBECONFIG_TEXT" ] || exit 0
          umask 077
          kubeconfig="$RUNNER_TEMP/kubeconfig" page="$RUNNER_TEMP/cluster-plan.md"
          trap 'rm -f "$kubeconfig"' EXIT
          printf '%s\n' "$KUBECONFIG_TEXT" > "$kubeconfig"
          echo "### ⚠️ Not planned on the cluster: see the job's log" > "$page"
          echo "file=$page" >> "$GITHUB_OUTPUT"
          # It exits 1 for a refusal too, which is worth posting.
          node_modules/.bin/k3s-rescale plan --format markdown --no-ssh --kubeconfig "$kubeconfig" > "$page.new" || true
          if [ -s "$page.new" ]; then mv "$page.new" "$page"; fi

      # This also runs after a failed plan, so that the comment never shows an earlier verdict.
      - name: Gate
        if: ${{ !cancelled() }}
        uses: ./node_modules/k3s-rescale
        env: *credentials
        with:
          plan: ${{ steps.plan.outputs.file }}
          expect: auto
          allow: ${{ steps.plan.outputs.allow }}
          append: ${{ steps.cluster.outputs.file }}
