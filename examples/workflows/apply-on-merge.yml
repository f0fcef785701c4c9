# Carries out the one resize that a merged pull request asked for, and then deploys whatever else has changed.
# It replaces your deploy workflow: a second one could run first, and a plain apply cuts a server's power.
# Copy this file to .github/workflows/, or let "k3s-rescale init --github" do that.
# Protect the environment "production". See docs/pull-requests.md in k3s-rescale.
name: Resize and deploy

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

# One run at a time, and none is dropped: without "queue", a new run cancels the one that waits.
concurrency:
  group: production
  cancel-in-progress: false
  queue: max

env:
  STACK: prod # the name in cluster.yaml, if there is one
  TERRAFORM_BINARY_NAME: tofu

jobs:
  resize:
    runs-on: ubuntu-latest
    # More than the sum of the steps' limits, so that there is time to recover after a step times out.
    timeout-minutes: 170
    environment: production
    permissions:
      contents: read
    env:
      ACCEPT_API_DOWNTIME: ${{ inputs.accept-api-downtime }}
    steps:
      - &checkout
        uses: actions/checkout@v5
        with:
          persist-credentials: false
      - &node
        uses: actions/setup-node@v5
        with:
          node-version: 22
      - &terraform
        uses: opentofu/setup-opentofu@v1
        with:
          tofu_wrapper: false
      - &install
        name: Install
        run: npm ci --ignore-scripts

      - &write-credentials
        name: Write the credentials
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

      # A CDKTF project is synthesised and initialised by the commands themselves.
      - name: Init
        timeout-minutes: 10
        env: &credentials
          HCLOUD_TOKEN: ${{ secrets.HCLOUD_TOKEN }}
          TF_VAR_k3s_token: ${{ secrets.K3S_TOKEN }}
          TF_VAR_hcloud_token: ${{ secrets.HCLOUD_TOKEN }}
          # Add your state backend's credentials here, and any other variable. The later steps share them.
        run: if compgen -G '*.tf' > /dev/null; then exec "$TERRAFORM_BINARY_NAME" init -input=false; fi

      # Keep each "exec": GitHub signals only the step's own process, and a shell does not pass that on.
      - name: Resize
        timeout-minutes: 120
        env: *credentials
        run: |
          consent=()
          if [ "$ACCEPT_API_DOWNTIME" = true ]; then consent=(--accept api-downtime); fi
          exec node_modules/.bin/k3s-rescale apply --max-nodes 1 --yes "${consent[@]}"

      # GitHub kills the run ten seconds after the signal. This finishes only the node that it was killed on, or left off.
      - name: Bring the node back
        if: ${{ cancelled() || failure() }}
        timeout-minutes: 30
        env: *credentials
        run: |
          [ -d .k3s-rescale/runs ] || exit 0
          node_modules/.bin/k3s-rescale report --format json > "$RUNNER_TEMP/run.json"
          name=$(node -p '
            const passed = ({ steps }, step) => steps.some(({ name, outcome }) => name === step && outcome === "passed");
            const isOff = (turn) => passed(turn, "shut down") && !passed(turn, "power on");
            require(process.argv[1]).nodes.find((turn) => turn.outcome === "unfinished" || isOff(turn))?.node ?? ""
          ' "$RUNNER_TEMP/run.json")
          if [ -n "$name" ]; then exec node_modules/.bin/k3s-rescale finish "$name" --yes; fi

  deploy:
    needs: resize
    runs-on: ubuntu-latest
    timeout-minutes: 120
    environment: production
    permissions:
      contents: read
    steps:
      - *checkout
      - *node
      - *terraform
      - *install
      - *write-credentials

      - name: Plan
        id: plan
        env: *credentials
        run: |
          if compgen -G '*.tf' > /dev/null; then dir=.; else dir="cdktf.out/stacks/$STACK"; fi
          echo "dir=$dir" >> "$GITHUB_OUTPUT"
          if [ "$dir" != . ]; then
            # This is what "cdktf synth" does, without the 400 MB of cdktf-cli.
            context=$(node -p 'JSON.stringify(require("./cdktf.json").context ?? {})')
            app=$(node -p 'require("./cdktf.json").app')
            CDKTF_OUTDIR=cdktf.out CDKTF_CONTEXT_JSON="$context" sh -c "$app"
          fi
          "$TERRAFORM_BINARY_NAME" -chdir="$dir" init -input=false
          exec "$TERRAFORM_BINARY_NAME" -chdir="$dir" plan -input=false -out=tfplan

      # It refuses a pending resize, which this deploy would carry out by cutting the power.
      - name: Gate
        uses: ./node_modules/k3s-rescale
        env: *credentials
        with:
          plan: ${{ steps.plan.outputs.dir }}/tfplan
          expect: routine

      # Applies the plan that the gate has checked, and never a new one.
      - name: Deploy
        env: *credentials
        run: |
          if compgen -G '*.tf' > /dev/null; then dir=.; else dir="cdktf.out/stacks/$STACK"; fi
          exec "$TERRAFORM_BINARY_NAME" -chdir="$dir" apply -input=false tfplan
