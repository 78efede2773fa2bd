"use strict";

const COLOURS = ["#2a78d6", "#e8743b", "#19a979", "#945ecf", "#d63a6a", "#13a4b4", "#b08a00", "#525df4"];
const GUIDE = "#6b7480";

function short(number) {
  return Number(number.toPrecision(4)).toLocaleString("en", { maximumFractionDigits: 6 });
}

function scaleOf(axis) {
  const scale = {
    type: axis.logarithmic ? "logarithmic" : "linear",
    title: { display: axis.title !== "", text: axis.title },
    grid: { color: "#eef1f4" },
    ticks: { maxRotation: 0 },
  };
  if (axis.categories.length > 0) {
    Object.assign(scale, { min: 0, max: axis.categories.length - 1 });
    Object.assign(scale.ticks, { precision: 0, callback: (position) => axis.categories[position] });
  } else if (axis.logarithmic) {
    scale.ticks.callback = (value) => (/^[125]/.test(value.toExponential(0)) ? short(value) : null);
  } else {
    scale.beginAtZero = true;
  }
  return scale;
}

function datasetOf(series, index) {
  const colour = series.mark === "guide" ? GUIDE : COLOURS[index % COLOURS.length];
  return {
    label: series.name,
    data: series.points,
    borderColor: colour,
    backgroundColor: { area: `${colour}40`, guide: "transparent" }[series.mark] ?? colour,
    borderWidth: series.mark === "points" ? 0 : 1.5,
    borderDash: series.mark === "guide" ? [5, 4] : [],
    showLine: series.mark !== "points",
    stepped: ["steps", "area"].includes(series.mark),
    fill: series.mark === "area",
    pointRadius: ["area", "guide"].includes(series.mark) ? 0 : 3.5,
    order: -index,
    clip: 8,
  };
}

function spansOf({ x, y, series }, options) {
  const datasets = series.map(({ name, points }, index) => ({
    label: name,
    data: points.map((span) => ({ x: [span.x, span.until], y: y.categories[span.y], label: span.label })),
    backgroundColor: COLOURS[index % COLOURS.length],
    borderColor: "#fff",
    borderWidth: { right: points.length > 200 ? 0 : 1 },
    borderSkipped: false,
    maxBarThickness: 48,
  }));
  const label = ({ raw }) => `${raw.label}: ${short(raw.x[0])} to ${short(raw.x[1])}`;
  return {
    type: "bar",
    data: { labels: y.categories, datasets },
    options: {
      ...options,
      indexAxis: "y",
      grouped: false,
      plugins: { legend: { position: "bottom", labels: { boxWidth: 12 } }, tooltip: { callbacks: { label } } },
      scales: { x: { ...scaleOf(x), max: x.end }, y: { grid: { display: false } } },
    },
  };
}

function configOf({ x, y, series }) {
  const options = { animation: false, maintainAspectRatio: false, locale: "en" };
  if (series.length > 0 && series[0].mark === "spans") return spansOf({ x, y, series }, options);
  if (series.length > 0 && series[0].mark === "bars") {
    const bars = series[0].points;
    return {
      type: "bar",
      data: { labels: bars.map((bar) => bar.label), datasets: [{ data: bars.map((bar) => bar.x), backgroundColor: COLOURS[0] }] },
      options: { ...options, indexAxis: "y", plugins: { legend: { display: false } }, scales: { x: scaleOf(x), y: { grid: { display: false } } } },
    };
  }
  const label = ({ raw, dataset }) => `${raw.label || dataset.label}: ${x.categories[raw.x] ?? short(raw.x)}, ${short(raw.y)}`;
  return {
    type: "scatter",
    data: { datasets: series.map(datasetOf) },
    options: {
      ...options,
      plugins: { legend: { position: "bottom", reverse: true, labels: { boxWidth: 12 } }, tooltip: { callbacks: { label } } },
      scales: { x: scaleOf(x), y: scaleOf(y) },
    },
  };
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const descending = heading.getAttribute("aria-sort") !== "descending";
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const compare = (a, b) =>
    "value" in a.dataset || "value" in b.dataset
      ? (a.dataset.value ?? -Infinity) - (b.dataset.value ?? -Infinity)
      : a.textContent.localeCompare(b.textContent, "en", { numeric: true });
  const column = heading.cellIndex;
  const rows = [...body.rows].sort((a, b) => (descending ? -1 : 1) * compare(a.cells[column], b.cells[column]));
  for (const row of rows) body.append(row);
}

for (const canvas of document.querySelectorAll("canvas")) new Chart(canvas, configOf(JSON.parse(canvas.dataset.chart)));
for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
