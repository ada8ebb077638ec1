# Blocks a pull request whose model makes a species worse, and shows the report on it. See docs/pull-requests.md.
name: Model gate

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write

# An older push must not finish last and leave its verdict in the comment.
concurrency:
  group: model-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          lfs: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        env:
          # A repository variable that says where your copy is, such as git+https://HOST/OWNER/wildlife-assets@COMMIT
          SOURCE: ${{ vars.WILDLIFE_ASSETS_SOURCE }}
        run: pip install "$SOURCE"
      - name: Take the baseline from the target branch, not from the pull request
        run: |
          git fetch --depth 1 origin "$GITHUB_BASE_REF"
          git show FETCH_HEAD:golden/baseline.json > "$RUNNER_TEMP/baseline.json"
      - uses: actions/cache@v4
        with:
          path: data/cache
          key: wildlife-${{ github.sha }}
          restore-keys: wildlife-
      - name: Gate
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: >-
          orpheus-model-eval --model models/model.tflite --dataset golden --baseline "$RUNNER_TEMP/baseline.json"
          --threshold 0.05 --output report.html --github-comment
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: model-gate
          path: report.html
