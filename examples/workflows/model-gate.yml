# Blocks a pull request whose model makes a species worse, and shows the report on it. See docs/baselines.md.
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

env:
  # Where your copy is. It is written here because a repository's variables are empty in a fork's pull request.
  SOURCE: git+https://HOST/OWNER/wildlife-assets@COMMIT
  # For hosted models: a lasting place for the replies that were paid for, such as s3://BUCKET/wildlife, with the
  # credentials of a step of your own. While it is empty they live only in the Actions cache, which expires after a week
  # unused, and are then paid for again. A pull request reads the cache that renew-baseline.yml saves on main,
  # and none that another pull request saved.
  REPLIES: ""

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
        run: pip install "$SOURCE"
      - name: Take the baseline from the target branch, not from the pull request
        shell: bash
        env:
          BASELINE: golden/baseline.json
        run: |
          git fetch --depth 1 origin "$GITHUB_BASE_REF"
          git diff --quiet FETCH_HEAD HEAD -- "$BASELINE" ||
            echo "::warning file=$BASELINE::This pull request changes the baseline. It is judged by the target branch's."
          rm -f "$BASELINE"
          mkdir -p "$(dirname "$BASELINE")"
          # The smudge fetches a baseline that is kept in LFS, and passes any other through.
          git show "FETCH_HEAD:$BASELINE" | git lfs smudge -- "$BASELINE" > "$BASELINE"
      - uses: actions/cache/restore@v4
        with:
          path: data
          key: wildlife-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wildlife-
      - name: Fetch the paid replies
        if: ${{ env.REPLIES != '' }}
        run: aws s3 sync "$REPLIES" data
      - name: Gate
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: >-
          orpheus-model-eval --model models/model.tflite --dataset golden --baseline golden/baseline.json
          --threshold 0.05 --max-cost 5 --output report.html --github-comment
      # Whatever the verdict, since data/evaluations holds the replies that were paid for.
      - uses: actions/cache/save@v4
        if: ${{ always() }}
        with:
          path: data
          key: wildlife-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Keep the paid replies
        if: ${{ always() && env.REPLIES != '' }}
        run: aws s3 sync data "$REPLIES" --exclude '*' --include 'runs/*' --include 'evaluations/*' --include 'trials/*'
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: model-gate
          path: report.html
