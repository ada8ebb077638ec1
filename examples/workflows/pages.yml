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

env:
  # Where your copy is. It is written here because a repository's variables are empty in a fork's pull request.
  SOURCE: git+https://HOST/OWNER/wildlife-assets@COMMIT
  # For hosted models: a lasting place for the replies that were paid for, such as s3://BUCKET/wildlife, with the
  # credentials of a step of your own. While it is empty they live only in the Actions cache, which expires after a week
  # unused, and are then paid for again.
  REPLIES: ""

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
        run: pip install "$SOURCE"
      # The earlier runs, so that nothing is asked twice and the report has a history.
      - uses: actions/cache/restore@v4
        with:
          path: data
          key: wildlife-pages-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wildlife-pages-
      - name: Fetch the paid replies
        if: ${{ env.REPLIES != '' }}
        run: aws s3 sync "$REPLIES" data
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
      - name: Keep the paid replies
        if: ${{ always() && env.REPLIES != '' }}
        run: aws s3 sync data "$REPLIES" --exclude '*' --include 'runs/*' --include 'evaluations/*' --include 'trials/*'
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
