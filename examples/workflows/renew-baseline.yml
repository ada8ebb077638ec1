# After a merge, makes the merged model the baseline, on the merged golden set. See docs/baselines.md.
name: Renew the baseline

on:
  push:
    branches: [main]
    # The baseline is among these, so that one which a pull request has edited is made anew from the model.
    paths: ["models/**", "golden/**"]

permissions:
  contents: write

concurrency:
  group: renew-baseline
  cancel-in-progress: false

env:
  SOURCE: git+https://HOST/OWNER/wildlife-assets@COMMIT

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
      # With the options of the gate. Only a model that passes replaces the baseline.
      # For a suite: `wildlife run SUITE/MODEL && wildlife promote SUITE/MODEL`.
      - name: Renew
        run: >-
          orpheus-model-eval --model models/model.tflite --dataset golden --threshold 0.05
          --baseline golden/baseline.json --save-baseline golden/baseline.json
      - name: Commit
        run: |
          git add golden/baseline.json
          git diff --cached --quiet ||
            git -c user.name="Model gate" -c user.email="model-gate@example.invalid" commit -m "Renew the baseline"
      # A protected branch must let this job push. If it cannot, open a pull request with the commit instead.
      - name: Push
        run: git push
