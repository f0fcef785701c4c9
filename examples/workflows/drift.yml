# Fails when config, state, Hetzner, the guests and Kubernetes disagree, or one of them does not answer.
# Copy this file to .github/workflows/, or let "k3s-rescale init --github" do that.
# It changes nothing and takes no lock. See docs/status.md in k3s-rescale.
name: Drift

on:
  schedule:
    - cron: '17 5 * * *'
  workflow_dispatch:

permissions: {}

env:
  TERRAFORM_BINARY_NAME: tofu

jobs:
  status:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    # Give this environment no required reviewers, or each run would wait for an approval.
    environment: drift
    permissions:
      contents: read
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

      - name: Write the credentials
        env:
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
          SSH_PRIVATE_KEY: ${{ secrets.SSH_PRIVATE_KEY }}
          SSH_PUBLIC_KEY: ${{ vars.SSH_PUBLIC_KEY }}
          SSH_KNOWN_HOSTS: ${{ vars.SSH_KNOWN_HOSTS }}
        run: |
          umask 077
          mkdir -p ~/.kube ~/.ssh
          printf '%s\n' "$KUBECONFIG_TEXT" > ~/.kube/config
          printf '%s\n' "${SSH_PRIVATE_KEY%$'\n'}" > ~/.ssh/id_ed25519
          if [ -n "$SSH_PUBLIC_KEY" ]; then printf '%s\n' "$SSH_PUBLIC_KEY" > ~/.ssh/id_ed25519.pub; fi
          printf '%s\n' "$SSH_KNOWN_HOSTS" > ~/.ssh/known_hosts

      # If the firewall keeps the runner out of SSH, add --no-ssh and drop the key above.
      - name: Status
        env:
          HCLOUD_TOKEN: ${{ secrets.HCLOUD_READ_ONLY_TOKEN }}
          TF_VAR_hcloud_token: ${{ secrets.HCLOUD_READ_ONLY_TOKEN }}
          TF_VAR_k3s_token: ${{ secrets.K3S_TOKEN || 'unused' }}
          # Add your state backend's credentials here, and any variable that a plan needs.
        run: |
          # A CDKTF project is synthesised and initialised by the command itself.
          if compgen -G '*.tf' > /dev/null; then "$TERRAFORM_BINARY_NAME" init -input=false; fi
          code=0
          node_modules/.bin/k3s-rescale status > "$RUNNER_TEMP/status.txt" || code=$?
          sed 's/^/    /' "$RUNNER_TEMP/status.txt" | tee -a "$GITHUB_STEP_SUMMARY"
          exit "$code"
