# Carries out the one resize that a merged pull request asked for. Any other change is left for your usual deploy.
# Copy it to .github/workflows/ and protect the environment "production". See docs/pull-requests.md in k3s-rescale.
name: Resize on merge

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      accept-api-downtime:
        description: Resize the only control plane, though the Kubernetes API stops meanwhile
        type: boolean
        default: false

permissions: {}

# Give your deploy workflow the same group. Never cancel: a server may be off.
concurrency:
  group: production
  cancel-in-progress: false

env:
  TERRAFORM_BINARY_NAME: tofu

jobs:
  resize:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    environment: production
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
        run: npm ci

      - name: Write the credentials
        env:
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
          SSH_PRIVATE_KEY: ${{ secrets.SSH_PRIVATE_KEY }}
          SSH_KNOWN_HOSTS: ${{ vars.SSH_KNOWN_HOSTS }}
        run: |
          umask 077
          mkdir -p ~/.kube ~/.ssh
          printf '%s\n' "$KUBECONFIG_TEXT" > ~/.kube/config
          printf '%s\n' "$SSH_PRIVATE_KEY" > ~/.ssh/id_ed25519
          printf '%s\n' "$SSH_KNOWN_HOSTS" > ~/.ssh/known_hosts

      - name: Resize
        env:
          HCLOUD_TOKEN: ${{ secrets.HCLOUD_TOKEN }}
          TF_VAR_k3s_token: ${{ secrets.K3S_TOKEN }}
          TF_VAR_hcloud_token: ${{ secrets.HCLOUD_TOKEN }}
          # Add your state backend's credentials here.
          ACCEPT_API_DOWNTIME: ${{ inputs.accept-api-downtime }}
        run: |
          # A CDKTF project is synthesised and initialised by the command itself.
          if compgen -G '*.tf' > /dev/null; then "$TERRAFORM_BINARY_NAME" init -input=false; fi
          consent=()
          if [ "$ACCEPT_API_DOWNTIME" = true ]; then consent=(--accept api-downtime); fi
          node_modules/.bin/k3s-rescale apply --max-nodes 1 --yes "${consent[@]}"
