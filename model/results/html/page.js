"use strict";

const COLOURS = ["#2a78d6", "#e8743b", "#19a979", "#945ecf", "#d63a6a", "#13a4b4", "#b08a00", "#2b2f36", "#9aa5b1", "#7a4a2a"];
const GUIDE = "#6b7480";

function short(number) {
  return Number(number.toPrecision(4)).toLocaleString("en", { maximumFractionDigits: 6 });
}

// An axis may take half of a chart's width. A longer name loses its middle.
function shortened(name, { ctx, width }) {
  const keeping = (count) => (count >= name.length ? name : `${name.slice(0, count / 3)}\u2026${name.slice(count / 3 - count)}`);
  let count = Math.min(name.length, 60);
  ctx.save();
  ctx.font = `${Chart.defaults.font.size}px ${Chart.defaults.font.family}`;
  while (count > 6 && ctx.measureText(keeping(count)).width > width / 2 - 30) --count;
  ctx.restore();
  return keeping(count);
}

function colourOf(series, index) {
  return ["guide", "band"].includes(series.mark) ? GUIDE : COLOURS[index % COLOURS.length];
}

// The last of 1, 2, 5, 10, 20 and so on that lies below all values.
function roundedBelow(values) {
  const least = values.reduce((a, b) => (b > 0 ? Math.min(a, b) : a), Infinity);
  const decade = 10 ** Math.floor(Math.log10(least));
  return [5, 2, 1, 0.5].map((digit) => digit * decade).find((value) => value < least);
}

function scaleOf(axis, values = []) {
  const scale = {
    type: axis.logarithmic ? "logarithmic" : "linear",
    title: { display: axis.title !== "", text: axis.title },
    grid: { color: "#eef1f4" },
    ticks: { maxRotation: 0, autoSkipPadding: 10 },
  };
  if (axis.ticks.length > 0) {
    Object.assign(scale, { min: axis.ticks[0].value, max: axis.ticks.at(-1).value });
    scale.afterBuildTicks = (built) => (built.ticks = roomyTicks(built, axis));
    Object.assign(scale.ticks, { autoSkip: false, callback: (value) => axis.ticks.find((tick) => tick.value === value).text });
  } else if (axis.categories.length > 0) {
    Object.assign(scale, { min: -0.5, max: axis.categories.length - 0.5 });
    scale.afterBuildTicks = (built) => (built.ticks = axis.categories.map((_, value) => ({ value })));
    scale.ticks.callback = function (position) {
      return shortened(axis.categories[position], this.chart);
    };
  } else if (axis.logarithmic) {
    scale.min = roundedBelow(values);
    scale.ticks.callback = function (value) {
      const labelsInADecade = pixelsOf(this) / Math.log10(this.max / this.min) / (roomFor(short(this.max), this) + 4);
      const shown = labelsInADecade < 3.4 ? /^1e/ : labelsInADecade < 22 ? /^[125]e/ : /./;
      return shown.test(value.toExponential(0)) ? short(value) : null;
    };
    scale.ticks.autoSkip = false;
  } else {
    scale.beginAtZero = true;
  }
  if (axis.end > 0) Object.assign(scale, { min: 0, max: axis.end, ticks: { ...scale.ticks, includeBounds: false } });
  return scale;
}

// About how long an axis will be, and how much of it a label takes.
function pixelsOf(scale) {
  return 0.8 * (scale.isHorizontal() ? scale.chart.width : scale.chart.height - 60);
}

function roomFor(label, scale) {
  return scale.isHorizontal() ? 7 * label.length + 8 : 13;
}

// Wide charts of the same time stand above each other, so their x axes must begin at one place.
function liningUp({ x, wide }) {
  return wide && x.end > 0 ? { afterFit: (scale) => (scale.width = 84) } : {};
}

// Leaves out the ticks whose labels would run into the one before.
function roomyTicks(scale, axis) {
  const place = (value) => (axis.logarithmic ? Math.log(value) : value);
  const span = place(axis.ticks.at(-1).value) - place(axis.ticks[0].value);
  const kept = [];
  for (const tick of axis.ticks) {
    const needed = roomFor(tick.text, scale);
    if (kept.length === 0 || ((place(tick.value) - place(kept.at(-1).value)) / span) * pixelsOf(scale) >= needed) kept.push(tick);
  }
  return kept.map(({ value }) => ({ value }));
}

function datasetOf(series, index, all) {
  // Bands overlap, so an inner one looks darker.
  const bandShade = all[index + 1]?.mark === "band" ? "36" : "1c";
  // Names must stay legible over the other points.
  const recedes = series.mark === "points" && all.some(({ mark, points }) => mark === "named" && points.length > 1);
  const colour = colourOf(series, index) + (recedes ? "40" : "");
  const isPoints = ["points", "named"].includes(series.mark);
  return {
    label: series.name,
    data: series.mark === "band" ? [] : series.points,
    borderColor: colour,
    backgroundColor: { area: `${colour}40`, band: colour + bandShade, guide: "transparent" }[series.mark] ?? colour,
    borderWidth: isPoints || series.mark === "band" ? 0 : 1.5,
    borderDash: series.mark === "guide" ? [5, 4] : [],
    showLine: !isPoints,
    stepped: series.mark === "area",
    fill: series.mark === "area",
    pointRadius: ["area", "guide"].includes(series.mark) ? 0 : 3.5,
    order: -index,
    clip: 8,
  };
}

function shadeBands({ ctx, chartArea, scales }, series, areUpright) {
  ctx.fillStyle = `${GUIDE}1c`;
  for (const { points } of series.filter(({ mark }) => mark === "band")) {
    const [from, to] = points.map(({ x, y }) => (areUpright ? scales.x.getPixelForValue(x) : scales.y.getPixelForValue(y)));
    if (areUpright) ctx.fillRect(from, chartArea.top, to - from, chartArea.height);
    else ctx.fillRect(chartArea.left, from, chartArea.width, to - from);
  }
}

function shadeRibbons({ ctx, scales }, series) {
  for (const [index, one] of series.entries()) {
    const outline = [...one.ribbon.map(({ x, low }) => [x, low]), ...one.ribbon.map(({ x, high }) => [x, high]).reverse()];
    ctx.fillStyle = `${colourOf(one, index)}30`;
    ctx.beginPath();
    for (const [x, y] of outline) ctx.lineTo(scales.x.getPixelForValue(x), scales.y.getPixelForValue(y));
    ctx.fill();
  }
}

// Writes each name at the first free corner of its point, later series first. A name with no room
// is left to the tooltip.
function writeNames({ ctx, chartArea, scales }, series) {
  const named = series.filter(({ mark }) => mark === "named").reverse().flatMap(({ points }) => points);
  const spots = named.map(({ x, y, label }) => ({ label, x: scales.x.getPixelForValue(x), y: scales.y.getPixelForValue(y) }));
  const taken = spots.map(({ x, y }) => ({ left: x - 3, top: y - 3, width: 6, height: 6 }));
  const overlap = (a, b) => a.left < b.left + b.width && b.left < a.left + a.width && a.top < b.top + b.height && b.top < a.top + a.height;
  const isInside = (box) => box.left >= chartArea.left && box.left + box.width <= chartArea.right && box.top >= chartArea.top - 6;
  const written = new Set();
  Object.assign(ctx, { font: "11px system-ui, sans-serif", fillStyle: "#1c2128", textAlign: "left", textBaseline: "top" });
  for (const { label, x, y } of spots) {
    const { width } = ctx.measureText(label);
    const corners = [[-5 - width, -14], [6, 3], [6, -14], [-5 - width, 3]];
    const box = corners.map(([dx, dy]) => ({ left: x + dx, top: y + dy, width, height: 11 })).find((one) => isInside(one) && !taken.some((other) => overlap(one, other)));
    if (box === undefined || written.has(label)) continue;
    written.add(label);
    taken.push(box);
    ctx.fillText(label, box.left, box.top);
  }
}

// One row for each category, holding bars, stacks or spans.
function rowsOf({ x, y, series, wide }, options) {
  const { mark } = series[0];
  const datasets = series.map((one, index) => ({
    label: one.name,
    data: one.points.map((bar) => ({ x: mark === "spans" ? [bar.x, bar.until] : bar.x, y: String(bar.y), label: bar.label })),
    backgroundColor: colourOf(one, index),
    borderColor: "#fff",
    borderWidth: { right: mark === "spans" && one.points.length <= 200 ? 1 : 0 },
    borderSkipped: false,
    maxBarThickness: 48,
  }));
  const label = ({ raw, dataset }) => `${raw.label || dataset.label}: ${[raw.x].flat().map(short).join(" to ")}`;
  const title = ([first]) => y.categories[first.raw.y];
  function nameOfRow(position) {
    return shortened(y.categories[position], this.chart);
  }
  const stacked = mark === "stacks";
  return {
    type: "bar",
    // Rows go by their positions, since two may have the same name.
    data: { labels: y.categories.map((_, position) => String(position)), datasets },
    options: {
      ...options,
      indexAxis: "y",
      grouped: mark !== "spans",
      plugins: { legend: { display: series.length > 1, position: "bottom", labels: { boxWidth: 12 } }, tooltip: { callbacks: { label, title } } },
      scales: {
        x: { ...scaleOf(x), stacked },
        y: { stacked, grid: { display: false }, ticks: { autoSkip: false, callback: nameOfRow }, ...liningUp({ x, wide }) },
      },
    },
  };
}

function plotOf({ x, y, series, wide }, options) {
  const valuesOn = (axis) => series.flatMap(({ points }) => points.map((point) => point[axis]));
  const hasPoints = ({ datasetIndex }) => series[datasetIndex].points.length > 0;
  const hasRows = y.categories.length > 0;
  const highs = series.flatMap(({ ribbon }) => ribbon.map(({ high }) => high));
  const textOf = (axis, value) => axis.categories[value] ?? axis.ticks.find((tick) => tick.value === value)?.text ?? short(value);
  const label = ({ raw, dataset }) => `${raw.label || dataset.label}: ${textOf(x, raw.x)}${hasRows ? "" : `, ${textOf(y, raw.y)}`}`;
  return {
    type: "scatter",
    data: { datasets: series.map(datasetOf) },
    plugins: [
      { beforeDatasetsDraw: (chart) => shadeBands(chart, series, hasRows), afterDatasetsDraw: (chart) => writeNames(chart, series) },
      { beforeDatasetsDraw: (chart) => shadeRibbons(chart, series) },
    ],
    options: {
      ...options,
      plugins: { legend: { position: "bottom", reverse: true, labels: { boxWidth: 12, filter: hasPoints } }, tooltip: { callbacks: { label } } },
      scales: {
        x: scaleOf(x, valuesOn("x")),
        y: { ...scaleOf(y, valuesOn("y")), reverse: hasRows, ...liningUp({ x, wide }), ...(highs.length > 0 && { suggestedMax: Math.max(...highs) }) },
      },
    },
  };
}

function draw(canvas) {
  const chart = JSON.parse(canvas.dataset.chart);
  const options = { animation: false, maintainAspectRatio: false, locale: "en" };
  const mark = chart.series[0]?.mark;
  const hasRows = ["bars", "stacks", "spans"].includes(mark);
  const rowHeight = mark === "bars" ? 10 + 10 * chart.series.length : 19;
  const rows = chart.y.categories.length;
  if (rows > 0) canvas.parentNode.style.height = `${Math.min(Math.max(hasRows ? 300 : 160, 110 + rowHeight * rows), 12000)}px`;
  if (chart.series.some((one) => one.mark === "named")) canvas.parentNode.style.height = "440px";
  new Chart(canvas, hasRows ? rowsOf(chart, options) : plotOf(chart, options));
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

for (const canvas of document.querySelectorAll("canvas")) draw(canvas);
for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
