# Copy to .github/workflows/copyhunt.yml. The service does the GPU work, so any runner will do.
# Pull requests from forks get no secrets, so strangers' code does not reach your GPU hosts.
name: copyhunt
on: pull_request

permissions:
  pull-requests: write

jobs:
  gate:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    env:
      COPYHUNT_SERVER: ${{ vars.COPYHUNT_SERVER }}
      COPYHUNT_SOURCE: ${{ vars.COPYHUNT_SOURCE }}  # git+https://... of your copy of copyhunt
      PROJECT: ${{ github.event.repository.name }}
    steps:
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
      - name: Comment
        if: ${{ !cancelled() && hashFiles('comment.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --repo "$GITHUB_REPOSITORY" --body-file comment.md --edit-last --create-if-none
