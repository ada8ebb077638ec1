# The same gate through the asset graph, with one job and one comment for each model. See docs/baselines.md.
name: Model gate with Dagster

on:
  pull_request:
  # Only a cache that is saved on main serves every pull request, so the gate runs there too.
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: dagster-gate-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  # Where your copy is. It is written here because a repository's variables are empty in a fork's pull request.
  SOURCE: git+https://HOST/OWNER/wildlife-assets@COMMIT
  # For hosted models: a lasting place for the replies that were paid for, such as s3://BUCKET/wildlife, with the
  # credentials of a step of your own. While it is empty they live only in the Actions cache, which expires after a week
  # unused, and are then paid for again.
  REPLIES: ""

jobs:
  gate:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          # The baseline is the suite's `gate.baseline`, a file that `wildlife promote` saved.
          - {partition: birds/birdnet-v2.4, baseline: baselines/birds.json}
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
        if: ${{ github.event_name == 'pull_request' }}
        shell: bash
        env:
          BASELINE: ${{ matrix.baseline }}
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
          key: wildlife-${{ matrix.partition }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wildlife-${{ matrix.partition }}-
      - name: Fetch the paid replies
        if: ${{ env.REPLIES != '' }}
        run: aws s3 sync "$REPLIES" data
      - name: Gate
        env:
          GITHUB_TOKEN: ${{ github.token }}
          WILDLIFE_GITHUB_COMMENT: ${{ github.event_name == 'pull_request' && '1' || '' }}
          PARTITION: ${{ matrix.partition }}
        run: dagster asset materialize -m wildlife_assets.definitions --select '*' --partition "$PARTITION"
      - name: Make sure that the suite was held to that baseline
        shell: bash
        env:
          PARTITION: ${{ matrix.partition }}
          BASELINE: ${{ matrix.baseline }}
        run: |
          wildlife status "${PARTITION%/*}" --json |
            jq -e 'any(.model == (env.PARTITION | split("/")[1]) and .verdict == "passed" and .baseline == env.BASELINE)'
      # Whatever the verdict, since data/runs holds the replies that were paid for.
      - uses: actions/cache/save@v4
        if: ${{ always() }}
        with:
          path: data
          key: wildlife-${{ matrix.partition }}-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Keep the paid replies
        if: ${{ always() && env.REPLIES != '' }}
        run: aws s3 sync data "$REPLIES" --exclude '*' --include 'runs/*' --include 'evaluations/*' --include 'trials/*'
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: reports-${{ strategy.job-index }}
          path: data/reports
