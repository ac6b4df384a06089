// Charts. Each series differs in texture, dash or marker as well as in colour.

const COLOURS = ["#2f7fd0", "#e68a19", "#1fa07a", "#d1495b", "#9467d6", "#8a94a6", "#b8a11c"];
const DASHES = [[], [7, 4], [2, 3], [10, 3, 2, 3], [4, 4], [12, 6]];
const MARKERS = ["rect", "circle", "triangle", "rectRot", "rectRounded", "star"];
const TILE = 8;

/** The strokes of a tile, as [x1, y1, x2, y2]. */
const TEXTURES = {
  plain: [],
  rising: [[0, TILE, TILE, 0]],
  falling: [[0, 0, TILE, TILE]],
  level: [[0, 4, TILE, 4]],
  upright: [[4, 0, 4, TILE]],
  crossed: [[0, 0, TILE, TILE], [0, TILE, TILE, 0]],
  dotted: [[3, 4, 5, 4]],
};

const PART_LOOKS = {
  startup_ns: [COLOURS[5], "dotted"],
  compute_ns: [COLOURS[0], "plain"],
  waiting_ns: [COLOURS[1], "rising"],
  transfer_ns: [COLOURS[2], "level"],
  back_pressure_ns: [COLOURS[3], "crossed"],
  registration_ns: [COLOURS[4], "falling"],
  finalize_ns: [COLOURS[6], "upright"],
};

/** @type {(key: string) => CanvasPattern} */
function partFill(key) {
  const [colour, texture] = PART_LOOKS[key];
  const tile = element("canvas", { width: TILE, height: TILE });
  const pen = tile.getContext("2d");
  pen.fillStyle = colour;
  pen.fillRect(0, 0, TILE, TILE);
  pen.strokeStyle = "rgba(255, 255, 255, 0.55)";
  pen.lineWidth = 1.5;
  for (const [x1, y1, x2, y2] of TEXTURES[texture]) {
    pen.moveTo(x1, y1);
    pen.lineTo(x2, y2);
  }
  pen.stroke();
  return pen.createPattern(tile, "repeat");
}

/** @type {{canvas: HTMLCanvasElement, configure: () => object}[]} */
const charts = [];

/** @type {(label: string, configure: () => object, style?: string) => HTMLElement} Drawn by drawCharts(). */
function chart(label, configure, style = "") {
  const canvas = element("canvas", { role: "img", "aria-label": label });
  charts.push({ canvas, configure });
  return element("div", { class: `chart ${style}` }, canvas);
}

/** Draws every chart afresh, in the current theme. */
function drawCharts() {
  const style = getComputedStyle(document.body);
  Chart.defaults.color = style.getPropertyValue("--faint");
  Chart.defaults.borderColor = style.getPropertyValue("--line");
  Chart.defaults.font.family = style.fontFamily;
  Chart.defaults.animation = false;
  Chart.defaults.maintainAspectRatio = false;
  Chart.defaults.plugins.legend.position = "bottom";
  Chart.defaults.plugins.legend.labels.boxWidth = 22;
  for (const { canvas, configure } of charts) {
    Chart.getChart(canvas)?.destroy();
    new Chart(canvas, configure());
  }
}

/** @type {(show: (value: number) => string, title?: string) => object} */
const axis = (show, title) => ({
  type: "linear",
  title: { display: Boolean(title), text: title },
  ticks: { callback: (value) => show(value), maxRotation: 0, maxTicksLimit: 8 },
});

/** @type {(show: (value: number) => string, base: number, title?: string) => object} Ticks at powers of `base`. */
const logAxis = (show, base, title) => ({
  ...axis(show, title),
  type: "logarithmic",
  afterBuildTicks(scale) {
    const powers = [];
    for (let value = 1; value <= scale.max; value *= base) if (value >= scale.min) powers.push({ value });
    scale.ticks = powers.length > 1 ? powers : [{ value: scale.min }, { value: scale.max }];
  },
});

/** @type {(label: string, lines: {label: string, data: object[]}[], x: object, y: object, radius: number) => HTMLElement} */
function lineChart(label, lines, x, y, radius) {
  const describe = ({ dataset, raw }) => `${dataset.label}: ${x.ticks.callback(raw.x)}, ${y.ticks.callback(raw.y)}`;
  return chart(label, () => ({
    type: "scatter",
    data: {
      datasets: lines.map((line, index) => ({
        ...line,
        showLine: true,
        borderColor: COLOURS[index],
        backgroundColor: "transparent",
        borderWidth: 2,
        borderDash: DASHES[index],
        pointStyle: MARKERS[index],
        pointBackgroundColor: COLOURS[index],
        pointRadius: radius,
      })),
    },
    options: {
      scales: { x, y },
      interaction: { mode: "nearest", intersect: false },
      plugins: {
        legend: { display: lines.length > 1, labels: { boxHeight: 0, boxWidth: 30, generateLabels: dashedLabels } },
        tooltip: { callbacks: { label: describe } },
      },
    },
  }));
}

/** @type {(drawn: Chart) => object[]} Legend entries that show each line's dashes. */
function dashedLabels(drawn) {
  return Chart.defaults.plugins.legend.labels.generateLabels(drawn).map((entry) => ({
    ...entry,
    lineDash: DASHES[entry.datasetIndex],
    lineWidth: 2,
  }));
}
