# After a merge, makes the merged model the baseline, on the merged golden set. See docs/baselines.md.
name: Renew the baseline

on:
  push:
    branches: [main]
    # The baseline is among these, so that one which a pull request has edited is made anew from the model.
    paths: ["models/**", "golden/**"]
  # By hand, to fill the cache of replies for the first time or after it has expired.
  workflow_dispatch:

permissions:
  contents: write

concurrency:
  group: renew-baseline
  cancel-in-progress: false

env:
  SOURCE: git+https://HOST/OWNER/wildlife-assets@COMMIT
  # The same place for paid replies as in model-gate.yml.
  REPLIES: ""

jobs:
  renew:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main
          lfs: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install
        run: pip install "$SOURCE"
      - uses: actions/cache/restore@v4
        with:
          path: data
          key: wildlife-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wildlife-
      - name: Fetch the paid replies
        if: ${{ env.REPLIES != '' }}
        run: aws s3 sync "$REPLIES" data
      # With the options of the gate. Only a model that passes replaces the baseline.
      # For a suite: `wildlife run SUITE/MODEL && wildlife promote SUITE/MODEL`.
      - name: Renew
        run: >-
          orpheus-model-eval --model models/model.tflite --dataset golden --threshold 0.05 --max-cost 5
          --baseline golden/baseline.json --save-baseline golden/baseline.json
      # Only a cache that is saved on main serves every pull request.
      - uses: actions/cache/save@v4
        if: ${{ always() }}
        with:
          path: data
          key: wildlife-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Keep the paid replies
        if: ${{ always() && env.REPLIES != '' }}
        run: aws s3 sync data "$REPLIES" --exclude '*' --include 'runs/*' --include 'evaluations/*' --include 'trials/*'
      - name: Commit
        run: |
          git add golden/baseline.json
          git diff --cached --quiet ||
            git -c user.name="Model gate" -c user.email="model-gate@example.invalid" commit -m "Renew the baseline"
      # A protected branch must let this job push. If it cannot, open a pull request with the commit instead.
      - name: Push
        run: git push
