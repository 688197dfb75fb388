# Copy this to .github/workflows/, and set OWNER and COMMIT to where you keep ci-heal.
name: Heal

# This trigger has secrets even for a fork's run. That is safe here: nothing is checked out or downloaded from the
# run, only a number is taken from it, and ci-heal does not run a fork's code.
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [CI]
    types: [completed]

# All is done with CI_HEAL_TOKEN.
permissions: {}

concurrency:
  group: heal-${{ github.event.workflow_run.head_repository.full_name }}-${{ github.event.workflow_run.head_branch }}

jobs:
  heal:
    name: Heal
    # A run that passes matters only on a commit of ci-heal's, which it confirms.
    if: >-
      github.event.workflow_run.head_repository.full_name == github.repository &&
      (contains(fromJSON('["failure", "timed_out"]'), github.event.workflow_run.conclusion) ||
      github.event.workflow_run.head_commit.committer.name == 'ci-heal')
    runs-on: ubuntu-latest
    timeout-minutes: 100
    # Keep the two secrets in this environment, and limit it to the default branch.
    environment: ci-heal
    steps:
      - uses: OWNER/ci-heal@COMMIT # zizmor: ignore[unpinned-uses]
        with:
          token: ${{ secrets.CI_HEAL_TOKEN }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          # A push to the default branch and a repair pull request both mean that branch.
          pull-request: >-
            ${{ github.event.workflow_run.event == 'pull_request' &&
            !startsWith(github.event.workflow_run.head_branch, 'ci-heal/') &&
            github.event.workflow_run.pull_requests[0].number || '' }}
