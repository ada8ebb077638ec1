"""Times the report and the explorer on a synthetic suite: python benchmarks/report.py FOLDER [--large]

By default 2,000 tasks of 528 species and eight models, the size of Wildlife CSI; --large has 6,000 of 1,536.
"""

import shutil
import sys
import time

from playwright.sync_api import sync_playwright

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.demo import fauna, traces
from wildlife_assets.demo.simulated import Simulated
from wildlife_assets.graph.launch import Launcher
from wildlife_assets.warehouse import marts

# One wheel step a frame, in and out. Returns the time between frames.
ZOOM = """async () => {
  const stage = document.getElementById("stage"), box = stage.getBoundingClientRect(), gaps = [];
  let before = await new Promise(requestAnimationFrame);
  for (let frame = 0; frame < 240; frame++) {
    const where = {clientX: box.left + box.width / 2, clientY: box.top + box.height / 2};
    stage.dispatchEvent(new WheelEvent("wheel", {deltaY: frame % 120 < 60 ? -15 : 15, ...where}));
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - before);
    before = now;
  }
  return gaps.sort((a, b) => a - b);
}"""
CLICK = """async (selector) => {
  const start = performance.now();
  document.querySelector(selector).click();
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}"""


def timed(label, work):
    start = time.perf_counter()
    work()
    print(f"{label}: {time.perf_counter() - start:.2f} s")


def main():
    species, tasks = (fauna.invent(16, 6, 16), 6000) if "--large" in sys.argv else (fauna.invent(16, 3, 11), 2000)
    models = [Simulated(f"simulated-{n + 1}", 0.4 - 0.04 * n, 0.03 / 1.9**n, 12 - n) for n in range(8)]
    keys = traces.write(Workspace.open(sys.argv[1]), "benchmark", species, tasks, models)
    workspace = Workspace.open(sys.argv[1])
    launcher = Launcher(workspace)
    for key in keys:
        assert launcher.evaluate(key, {})["verdict"] == "ungated"
    timed("dbt, in a new warehouse", lambda: marts.build_marts(workspace, from_scratch=True))
    for folder in (workspace.reports / "_site", workspace.cache / "previews"):
        shutil.rmtree(folder, ignore_errors=True)
    timed("the whole site", lambda: marts.write_report(workspace))
    timed("again, unchanged", lambda: marts.write_report(workspace))
    timed("the dbt tests", lambda: marts.build_and_test(workspace))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1360, "height": 860})
        page.goto((workspace.reports / "benchmark/explorer.html").as_uri() + "?models=none")
        for preset in ("shared", "similar", "all"):
            shown, gaps = page.evaluate(CLICK, f"[data-preset={preset}]"), page.evaluate(ZOOM)
            frames = f"{gaps[len(gaps) // 2]:.0f} ms a frame, 95th percentile {gaps[len(gaps) * 95 // 100]:.0f} ms"
            print(f"{preset}: {page.inner_text('#status')} Shown in {shown:.0f} ms; zooms at {frames}.")
            print(f"  Redrawn at rest in {page.evaluate(CLICK, '#fit'):.0f} ms.")


if __name__ == "__main__":
    main()
