# The same gate through the asset graph, with one job and one comment for each model. See docs/pull-requests.md.
name: Model gate with Dagster

on:
  pull_request:

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: dagster-gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        partition: [birds/birdnet-v2.4]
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
      - uses: actions/cache/restore@v4
        with:
          path: data
          key: wildlife-${{ matrix.partition }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wildlife-${{ matrix.partition }}-
      - name: Gate
        env:
          GITHUB_TOKEN: ${{ github.token }}
          WILDLIFE_GITHUB_COMMENT: "1"
          PARTITION: ${{ matrix.partition }}
        run: dagster asset materialize -m wildlife_assets.definitions --select '*' --partition "$PARTITION"
      # Whatever the verdict, since data/runs holds the replies that were paid for.
      - uses: actions/cache/save@v4
        if: ${{ always() }}
        with:
          path: data
          key: wildlife-${{ matrix.partition }}-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: reports-${{ strategy.job-index }}
          path: data/reports
