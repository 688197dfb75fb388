name: ci-heal
description: Turns a red job into a verified fix, or a clear reason why there is none
branding:
  icon: check-circle
  color: green

inputs:
  token:
    description: An App's or a personal token. What a workflow's own GITHUB_TOKEN pushes starts no CI
    required: true
  pull-request:
    description: The pull request to heal. Without one, the default branch gets one look
    default: ""
  repository:
    description: The repository, as OWNER/REPO
    default: ${{ github.repository }}
  anthropic-api-key:
    description: Lets a model try what the project's own fixers cannot mend
    default: ""
  config:
    description: The text of an operator's configuration
    default: ""
  sandbox:
    description: auto, bubblewrap or docker
    default: auto

outputs:
  outcome:
    description: The outcome of the newest task, or nothing if there was none
    value: ${{ steps.heal.outputs.outcome }}

runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action.sh" install'
    - name: Heal
      id: heal
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action.sh" heal'
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
        INPUT_REPOSITORY: ${{ inputs.repository }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
