"""The confusion explorer in Chromium, against networks computed in Python from the stored scores."""

from collections import Counter, defaultdict
from fractions import Fraction
from urllib.parse import parse_qsl, urlencode, urlsplit

import networkx
import pytest

from assets_tests.support.browser import watched_page
from assets_tests.support.stored import by_model

SPECIES, ITS_ID = "Fictolepus alba", "20101"
# The graph that the page's own address describes.
GRAPH = """() => {
  const data = JSON.parse(document.getElementById("confusions").textContent);
  const graph = Graph.build(data, State.read(data, new URLSearchParams(location.search)).state);
  const name = (node) => data.species[node].name;
  const links = graph.links.map(({from, to, weight}) => [name(from), name(to), weight]);
  return [links, graph.groups.map((group) => group.map(name))];
}"""


class Explorer:
    def __init__(self, workspace, page):
        self.page, self.workspace = page, workspace
        self.scores = by_model(workspace, "demo-traces", "scores")
        self.tasks = Counter(row["truth"] for row in self.scores["demo-vision-l"])

    def open(self, suite="demo-traces", **parameters):
        self.page.goto(f"{(self.workspace.reports / suite / 'explorer.html').as_uri()}?{urlencode(parameters)}")

    def mistakes(self, *, models=None, shared=1, support=0, least=1, predicted=True):
        made = defaultdict(Counter)
        for model in models or self.scores:
            for row in self.scores[model]:
                if row["predicted"] and not row["correct"]:
                    made[row["truth"], row["predicted"]][model] += 1
        return {
            (truth, answer): counts.total()
            for (truth, answer), counts in made.items()
            if len(counts) >= shared and counts.total() >= least and self.tasks[truth] >= support
            if predicted or answer in self.tasks
        }

    def shows(self, expected):
        species = {name for pair in expected for name in pair}
        assert self.page.inner_text("#status").startswith(f"{len(species)} species, {len(expected)} ")
        assert {(a, b): weight for a, b, weight in self.page.evaluate(GRAPH)[0]} == pytest.approx(expected)

    @property
    def address(self):
        return dict(parse_qsl(urlsplit(self.page.evaluate("location.href")).query))

    def table(self, title):
        return [row.split("\t") for row in self.page.locator(f"table[aria-label='{title}'] tbody tr").all_inner_texts()]


@pytest.fixture
def explorer(demo, page):
    return Explorer(demo, page)


def test_it_opens_on_shared_mistakes_and_each_filter_narrows_them(explorer, page):
    explorer.open()
    explorer.shows(explorer.mistakes(shared=4, support=5))
    page.select_option("[name=shared]", "2")
    page.select_option("[name=support]", "10")
    explorer.shows(explorer.mistakes(shared=2, support=10))
    page.fill("[name=min]", "3")
    page.press("[name=min]", "Enter")
    page.uncheck("[name=predicted]")
    explorer.shows(explorer.mistakes(shared=2, support=10, least=3, predicted=False))
    assert explorer.address == {"preset": "shared", "shared": "2", "support": "10", "min": "3", "predicted": "0"}
    page.click(".toolbar [data-preset=shared]")
    page.click("#no-models")
    assert explorer.address["models"] == "none" and "No model is chosen" in page.inner_text("#empty")
    chosen = ["demo-vision-xl", "demo-vision-s"]
    for model in chosen:
        page.check(f"[value={model}]")
    explorer.shows(explorer.mistakes(models=chosen, shared=2, support=5))
    page.click(".toolbar [data-preset=all]")
    explorer.shows(explorer.mistakes())
    explorer.open("demo-choice", preset="shared")
    assert page.input_value("[name=shared]") == "3"


def test_it_never_opens_empty_shows_what_is_searched_for_and_goes_back(explorer, page):
    for suite in ("demo-choice", "demo"):
        explorer.open(suite)
        assert page.is_hidden("#empty")
    assert "Synthetic Thrush →" in page.inner_text("#panel")
    page.click(".toolbar [data-preset=shared]")
    for typed in ("thrush, synthetic", "SyntheticThrush", "synthétic-thrush"):
        assert page.is_visible("#empty")
        page.fill("#search", typed)
        page.press("#search", "Enter")
        assert page.inner_text("#panel h2") == "Synthetic Thrush" and page.is_hidden("#empty")
        assert "filters hide it" not in page.inner_text("#panel")
        page.go_back()
        page.wait_for_selector("#panel h2:text('In this view')")
    page.go_back()
    page.wait_for_selector("[data-preset=all][aria-pressed=true]")


def test_search_shows_each_models_counts_and_isolates_a_neighbourhood(explorer, page):
    explorer.open()
    page.fill("#search", "no such animal")
    assert page.inner_text("#matches") == "No species of that name."
    page.fill("#search", "fictolepus AL")
    page.press("#search", "Enter")
    assert page.inner_text("#panel h2") == SPECIES and explorer.address["species"] == ITS_ID
    counted = {model: list(map(int, counts)) for model, *counts in explorer.table("By model")}
    for model, rows in explorer.scores.items():
        kinds = Counter((row["correct"], bool(row["predicted"])) for row in rows if row["truth"] == SPECIES)
        given = sum(row["predicted"] == SPECIES and not row["correct"] for row in rows)
        assert counted[model] == [kinds[True, True], kinds[False, True], kinds[False, False], given]
    page.get_by_role("button", name="Isolate neighbourhood").click()
    shared = explorer.mistakes(shared=4, support=5)
    near = {name for pair in shared if SPECIES in pair for name in pair}
    explorer.shows({pair: count for pair, count in shared.items() if set(pair) <= near})
    page.get_by_role("button", name="Show the whole network").click()
    explorer.shows(shared)
    explorer.open("demo", preset="all", species="synthetic_thrush")
    assert page.inner_text("#panel h2") == "Synthetic Thrush"


def test_a_copied_link_restores_the_view_to_the_pixel(demo, browser):
    def view():
        picture = page.evaluate("document.querySelector('canvas').toDataURL()")
        return page.inner_text("#panel"), page.inner_text("#status"), explorer.address, picture

    with watched_page(browser, permissions=["clipboard-read", "clipboard-write"]) as page:
        explorer = Explorer(demo, page)
        explorer.open()
        page.uncheck("[value=demo-vision-m]")
        page.locator("#panel td button").first.click()
        unmoved = view()
        page.hover("#stage", position={"x": 200, "y": 150})
        page.mouse.wheel(0, -400)
        page.wait_for_function("location.search.includes('camera')")
        zoomed = explorer.address["camera"]
        page.mouse.down()
        page.mouse.move(600, 400, steps=3)
        page.mouse.up()
        page.click("#copy")
        page.wait_for_selector("#copy:text('Copied')")
        moved, link = view(), page.evaluate("navigator.clipboard.readText()")
        assert moved[2].keys() == {"preset", "models", "from", "to", "camera"} and moved[2]["camera"] != zoomed
        assert moved[3] != unmoved[3]
        explorer.open(preset="all")
        page.goto(link)
        assert view() == moved and not page.is_checked("[value=demo-vision-m]")
        page.click("#fit")
        assert view() == unmoved


def test_a_click_on_the_canvas_picks_what_is_drawn_there(explorer, page):
    explorer.open(preset="all")
    page.click("#zoom-in")
    # From outside the canvas, a choice is brought to the centre of a zoomed view.
    page.fill("#search", "Simulilarus borealis")
    page.press("#search", "Enter")
    page.get_by_role("button", name="Clear selection").click()
    assert "species" not in explorer.address
    page.click("#stage")
    assert page.inner_text("#panel h2") == "Simulilarus borealis"
    page.press("#stage", "Escape")
    assert page.inner_text("#panel h2") == "In this view"


@pytest.mark.parametrize(("k", "support"), [(3, 0), (5, 5), (20, 3)])
def test_profiles_are_mutual_nearest_neighbours_in_good_communities(explorer, page, k, support):
    profiles = defaultdict(Counter)
    for (truth, answer), count in explorer.mistakes(support=support).items():
        profiles[truth][answer] = count

    def dot(a, b):
        return sum(count * profiles[b][answer] for answer, count in profiles[a].items())

    squared = {a: {b: Fraction(dot(a, b) ** 2, dot(a, a) * dot(b, b)) for b in profiles if b != a} for a in profiles}
    nearest = {a: sorted(filter(row.get, row), key=lambda b: (-row[b], b))[:k] for a, row in squared.items()}
    links = {(a, b): squared[a][b] ** 0.5 for a in nearest for b in nearest[a] if a < b and a in nearest[b]}
    explorer.open(preset="similar", k=k, support=support)
    explorer.shows(links)
    assert "few tasks are unstable" in page.inner_text("main")
    graph, groups = networkx.Graph([(a, b, {"weight": w}) for (a, b), w in links.items()]), page.evaluate(GRAPH)[1]
    best = networkx.community.louvain_communities(graph, seed=0)
    assert networkx.community.modularity(graph, groups) > networkx.community.modularity(graph, best) - 0.01
    page.select_option("[name=group]", "2")
    explorer.shows({pair: weight for pair, weight in links.items() if set(pair) <= set(groups[1])})


def test_parameters_override_their_preset_and_bad_ones_are_named(explorer, page):
    explorer.open(preset="similar", view="direct", support=0, shared=5)
    explorer.shows(explorer.mistakes(shared=5))
    explorer.open(**{"from": ITS_ID, "to": "fictolepus borealis"})
    times = sum(int(row[1]) for row in explorer.table("By model"))
    assert times == explorer.mistakes()[SPECIES, "Fictolepus borealis"]
    explorer.open(preset="raccoon")
    involved = Counter()
    for pair, count in explorer.mistakes().items():
        involved.update(dict.fromkeys(pair, count))
    assert f"around {involved.most_common(1)[0][0]}" in page.inner_text("#status")
    page.get_by_role("button", name="Show the whole network").click()
    page.reload()
    explorer.shows(explorer.mistakes())
    bad = {"preset": "x", "view": "<b>", "models": "gone", "min": "-1", "k": "4", "focus": "Nessie", "camera": "1,2,0"}
    explorer.open(**bad)
    assert all(f"{key}={value}" in page.inner_text("#status") for key, value in bad.items())
    explorer.shows(explorer.mistakes(shared=4, support=5))
