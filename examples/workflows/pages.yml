# Runs a suite and publishes the report on GitHub Pages. See docs/report.md.
# In the repository's settings, set the source of Pages to "GitHub Actions".
name: Publish the report

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

# Not cancelled, since a run may hold replies that were paid for.
concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-latest
    env:
      SUITE: birds
      # Switch it on only if the licences of your photos and recordings let you publish them.
      WILDLIFE_REPORT_MEDIA: "off"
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
      # The earlier runs, so that nothing is asked twice and the report has a history.
      - uses: actions/cache/restore@v4
        with:
          path: data
          key: wildlife-pages-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wildlife-pages-
      # A failed gate is a result to publish, so it does not stop the job.
      - name: Run the suite
        id: suite
        continue-on-error: true
        run: wildlife run "$SUITE"
      - name: Write the report
        run: wildlife report
      - uses: actions/cache/save@v4
        if: ${{ always() }}
        with:
          path: data
          key: wildlife-pages-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-pages-artifact@v4
        with:
          path: data/reports
      - name: Warn of a run that did not pass
        if: ${{ steps.suite.outcome == 'failure' }}
        run: echo "::warning::$SUITE did not pass. Read the log of the run and the report."

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
