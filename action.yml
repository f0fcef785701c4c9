name: k3s-rescale plan gate
description: Judges a Terraform or OpenTofu plan for a k3s cluster on Hetzner Cloud, and keeps one comment with the verdict.

inputs:
  plan:
    description: The output of "show -json", or a binary plan file.
    required: true
  expect:
    description: resize, no-op, kubelet, routine, add, retire or auto.
    default: auto
  node:
    description: The server that the plan must change, by name, address, id or POOL/KEY.
    default: ''
  to:
    description: The type that it must end up with.
    default: ''
  allow:
    description: Addresses whose changes are waived, one per line.
    default: ''
  allow-attributes:
    description: Server attributes that may change, one per line.
    default: ''
  accept:
    description: Risks to accept, one per line. They are undo-resize and lose-local-data.
    default: ''
  directory:
    description: Where a binary plan was made, if not in its own directory or the workspace.
    default: ''
  append:
    description: A Markdown file to show below the verdict, such as what "plan --format markdown" printed. It may be absent.
    default: ''
  comment:
    description: Whether to keep a comment on the pull request. Needs the permission "pull-requests" set to write.
    default: 'true'
  comment-key:
    description: Tells the comments apart when one pull request has several gates.
    default: gate
  token:
    description: The token that writes the comment, the workflow's own or a GitHub App's.
    default: ${{ github.token }}

outputs:
  passed:
    description: true or false.
    value: ${{ steps.gate.outputs.passed }}
  mode:
    description: The rules that were applied, which is resize, no-op, kubelet, routine, add or retire.
    value: ${{ steps.gate.outputs.mode }}
  node:
    description: The name of the server that a passed plan resizes, or nothing.
    value: ${{ steps.gate.outputs.node }}

runs:
  using: composite
  steps:
    - name: Build the gate, unless this copy is built already
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        if [ ! -f dist/scripts/action/main.js ]; then node scripts/action/build.js; fi

    - name: Judge the plan
      id: gate
      shell: bash
      env:
        GATE_PLAN: ${{ inputs.plan }}
        GATE_EXPECT: ${{ inputs.expect }}
        GATE_NODE: ${{ inputs.node }}
        GATE_TO: ${{ inputs.to }}
        GATE_ALLOW: ${{ inputs.allow }}
        GATE_ALLOW_ATTRIBUTES: ${{ inputs.allow-attributes }}
        GATE_ACCEPT: ${{ inputs.accept }}
        GATE_DIRECTORY: ${{ inputs.directory }}
        GATE_APPEND: ${{ inputs.append }}
        GATE_COMMENT: ${{ inputs.comment }}
        GATE_COMMENT_KEY: ${{ inputs.comment-key }}
        GATE_PULL_REQUEST: ${{ github.event.pull_request.number }}
        GH_TOKEN: ${{ inputs.token }}
      run: node "$GITHUB_ACTION_PATH/dist/scripts/action/main.js"
