// Draws each .chart from the JSON that follows it, in the present theme, and runs the model picker.
(() => {
  const COLOUR_KEYS = new Set(["color", "colorscale"]);
  const CONFIG = { displayModeBar: false };

  function coloured(value, isColour) {
    if (Array.isArray(value)) return value.map((item) => coloured(item, isColour));
    if (value && typeof value === "object") {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, coloured(item, COLOUR_KEYS.has(key))]));
    }
    const name = isColour && /^var\(--(.+)\)$/.exec(value);
    return name ? Theme.colour(name[1]) : value;
  }

  function draw(chart) {
    const { data, layout, narrow } = coloured(JSON.parse(chart.parentElement.nextElementSibling.textContent), false);
    if (narrow && chart.clientWidth < narrow.below) Object.assign(layout, narrow.layout);
    chart.style.height = `${layout.height}px`;
    for (const heat of data.filter((trace) => trace.textfont)) heat.textfont.size = chart.clientWidth < 420 ? 10 : 12;
    const [ink, rule, paper] = ["ink", "rule", "paper"].map(Theme.colour);
    // Fixed, so that a finger on a chart scrolls the page.
    const axis = { automargin: true, fixedrange: true, gridcolor: rule, zeroline: false, ticks: "", ticklabelstandoff: 6 };
    const title = { standoff: 12, font: { size: 12.5, color: Theme.colour("quiet") } };
    const themed = {
      paper_bgcolor: paper,
      plot_bgcolor: paper,
      font: { family: "system-ui, sans-serif", size: chart.clientWidth < 420 ? 11 : 12, color: ink },
      margin: { l: 10, r: 16, t: 24, b: 10 },
      showlegend: false,
      legend: { orientation: "h", x: 0, xref: "container", y: 1, yref: "container", yanchor: "top" },
      hovermode: "closest",
      hoverlabel: { bgcolor: paper, bordercolor: rule, font: { color: ink } },
      dragmode: false,
      ...layout,
      xaxis: { ...axis, ...layout.xaxis, title: { ...title, ...layout.xaxis?.title } },
      yaxis: { ...axis, ...layout.yaxis, title: { ...title, ...layout.yaxis?.title } },
    };
    return Plotly.newPlot(chart, data, themed, CONFIG);
  }

  let queue = Promise.resolve();
  function drawVisible() {
    for (const chart of document.querySelectorAll(".chart")) {
      queue = queue.then(async () => {
        const theme = document.documentElement.dataset.theme;
        if (chart.closest("[hidden]") || chart.dataset.drawn === theme) return;
        await draw(chart);
        chart.dataset.drawn = theme;
        await new Promise((resume) => setTimeout(resume));
      }).catch(reportError);
    }
  }

  const picker = document.getElementById("model");
  function showModel() {
    for (const panel of document.querySelectorAll("[data-model]")) panel.hidden = panel.dataset.model !== picker.value;
    drawVisible();
  }
  if (picker) {
    const asked = new URLSearchParams(location.hash.slice(1)).get("model");
    if ([...picker.options].some((option) => option.value === asked)) picker.value = asked;
    picker.addEventListener("change", () => {
      location.replace(`#${new URLSearchParams({ model: picker.value })}`);
      showModel();
    });
    showModel();
  }

  let [width, resized] = [innerWidth, null];
  addEventListener("resize", () => {
    // A phone's address bar changes only the height.
    if (innerWidth === width) return;
    width = innerWidth;
    for (const chart of document.querySelectorAll(".chart")) delete chart.dataset.drawn;
    clearTimeout(resized);
    resized = setTimeout(drawVisible, 150);
  });
  addEventListener("themechange", drawVisible);
  drawVisible();
})();
