# Copy to .github/workflows/copyhunt.yml. The service does the GPU work, so any runner will do.
#
# pull_request_target gives forks and Dependabot the secret, so no pull request skips the gate.
# That is safe only because this job never checks out or runs their code. Keep it so.
name: copyhunt
on: pull_request_target

permissions:
  pull-requests: write

concurrency:
  group: copyhunt-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  approval:
    # Give the environment `forks` required reviewers. A stranger's code then waits for one of them
    # before it reaches your GPU hosts.
    environment: ${{ github.event.pull_request.head.repo.full_name == github.repository && 'branches' || 'forks' }}
    runs-on: ubuntu-latest
    steps:
      - run: "true"

  gate:
    needs: approval
    if: ${{ !cancelled() }}  # a job that is skipped would count as passed
    runs-on: ubuntu-latest
    env:
      COPYHUNT_SERVER: ${{ vars.COPYHUNT_SERVER }}
      COPYHUNT_SOURCE: ${{ vars.COPYHUNT_SOURCE }}  # git+https://... of your copy of copyhunt
      PROJECT: ${{ github.event.repository.name }}
    steps:
      - if: needs.approval.result != 'success'
        run: exit 1
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install "$COPYHUNT_SOURCE"
      - name: Compare with the merge base
        env:
          COPYHUNT_TOKEN: ${{ secrets.COPYHUNT_TOKEN }}
          HEAD: ${{ github.event.pull_request.head.sha }}
          BASE: ${{ github.event.pull_request.base.sha }}
        run: copyhunt submit "$HEAD" --base "$BASE" --project "$PROJECT" --wait --markdown comment.md --junit junit.xml
      - name: Comment, in place of our earlier comment
        if: ${{ !cancelled() && hashFiles('comment.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.pull_request.number }}
          OURS: '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("### copyhunt"))) | .id'
        run: |
          earlier=$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq "$OURS" | tail -n 1)
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "$ISSUES/comments/$earlier" --field body=@comment.md
          else
            gh api --silent "$ISSUES/$NUMBER/comments" --field body=@comment.md
          fi
