// The sections on time.

const CURVES_SHOWN = 6;
const AS_TABLE = "As a table";

/** @type {(value: number, row: {estimated?: boolean}) => string} */
const estimate = (value, row) => `${row.estimated ? "~" : ""}${duration(value)}`;

const TALLY_COLUMNS = [
  numberColumn("Count", "count"),
  numberColumn("Bytes", (row) => row.bytes || null, bytes),
  numberColumn("Total", "total_ns", estimate),
  numberColumn("Median", "p50_ns", duration),
  numberColumn("99%", "p99_ns", duration),
  numberColumn("Longest", "max_ns", duration),
];

const TRAFFIC_COLUMNS = [
  numberColumn("Messages", "count"),
  numberColumn("Bytes", "bytes", bytes),
  numberColumn("Each", "message_ns", duration),
  numberColumn("Bandwidth", "bytes_per_second", speed),
];

/** @type {(data: object) => object[]} */
const usedParts = ({ parts, time }) => parts.filter((part) => time.attribution[part.key] > time.attribution.wall_ns / 2000);

/** @type {(data: object) => HTMLElement} */
function breakdownBlock(data) {
  const total = data.time.attribution;
  const parts = usedParts(data).map((part) => ({ ...part, ns: total[part.key] }));
  const amounts = (entries) => entries.filter(([, ns]) => ns).map(([name, ns]) => `${name} ${duration(ns)}`).join(", ");
  const { discovery_ns: discovery, connection_ns: connection, registration_ns: registration } = total.startup;
  const startup = amounts([["discovery", discovery], ["connection set-up", connection], ["registration", registration]]);
  const label = (part) => `${part.title}  ${percent(percentOf(part.ns, total.wall_ns))}`;
  return block(`Summed over ranks: ${duration(total.wall_ns)}`,
    chart(parts.map(label).join(", "), () => ({
      type: "bar",
      data: {
        labels: parts.map(label),
        datasets: [{ data: parts.map((part) => percentOf(part.ns, total.wall_ns)), backgroundColor: parts.map((part) => partFill(part.key)) }],
      },
      options: {
        indexAxis: "y",
        maxBarThickness: 34,
        scales: { x: axis(percent), y: { grid: { display: false } } },
        plugins: { legend: { display: false }, tooltip: { callbacks: { label: ({ dataIndex }) => duration(parts[dataIndex].ns) } } },
      },
    })),
    startup && faint(`In start-up: ${startup}.`),
    total.layers.length > 1 && faint(`Each layer's own: ${amounts(total.layers.map((each) => [each.layer, each.own_ns]))}.`),
    total.descheduled_ns > total.wall_ns / 20 && faint(`Within these: ${duration(total.descheduled_ns)} waiting for a CPU.`),
    total.paused_ns > 0 && faint(`Left out: ${duration(total.paused_ns)} paused by MPI_Pcontrol.`),
    folded(AS_TABLE, table("Time", [textColumn("Part", "title"), numberColumn("Time", "ns", duration)], parts)));
}

/** @type {(data: object) => HTMLElement} */
function ranksBlock(data) {
  const { bars, group } = data.rankBars;
  const parts = usedParts(data);
  const tooltip = {
    title: ([{ dataIndex }]) => `rank ${bars[dataIndex].rank} on ${bars[dataIndex].host}`,
    label: ({ dataset, raw }) => `${dataset.label}: ${duration(raw)}`,
  };
  return block(group > 1 ? `By rank: the least and most busy of every ${count(group)}` : "By rank",
    chart("Each rank's time, by part", () => ({
      type: "bar",
      data: {
        labels: bars.map((bar) => bar.rank),
        datasets: parts.map(({ key, title }) => ({
          label: title,
          data: bars.map((bar) => bar[key]),
          backgroundColor: partFill(key),
        })),
      },
      options: {
        categoryPercentage: bars.length > 32 ? 1 : 0.8,
        barPercentage: bars.length > 32 ? 1 : 0.9,
        maxBarThickness: 90,
        interaction: { mode: "index", intersect: false },
        scales: {
          x: { stacked: true, grid: { display: false }, ticks: { maxRotation: 0, maxTicksLimit: 10 } },
          y: { ...axis(duration), stacked: true },
        },
        plugins: { tooltip: { callbacks: tooltip } },
      },
    })),
    folded(AS_TABLE, table("Ranks", [numberColumn("Rank", "rank", String), textColumn("Host", "host", "name"),
      ...parts.map(({ key, title }) => numberColumn(capitalised(title), key, duration))], bars)));
}

/** @type {(title: string, tableColumns: Column[], rows: object[]) => Content} */
const tableBlock = (title, tableColumns, rows) => rows.length > 0 && block(title, table(title, tableColumns, rows));

/** @type {(data: object) => Content} */
function timeSection(data) {
  const { attribution, stragglers, messages } = data.time;
  return attribution.wall_ns > 0 && [
    columns(breakdownBlock(data), ranksBlock(data)),
    tableBlock("Ranks that made the others wait", [
      numberColumn("Rank", "rank", String), textColumn("Host", "host"), numberColumn("Late by", "delay_ns", duration),
      numberColumn("Waiting it caused", "cost_ns", estimate), textColumn("The others waited in", "call", "name"),
      textColumn("At", "site", "wide"),
    ], stragglers),
    omittedNote(data.time.omitted.stragglers),
    tableBlock("Waiting, message by message", [
      textColumn("For", "kind", "name"), textColumn("In", "name", "name"), textColumn("At", "site", "wide"),
      numberColumn("Count", "count"), numberColumn("Total", "total_ns", duration),
      numberColumn("Longest", "max_ns", (ns, row) => `${duration(ns)}, rank ${row.rank} for ${row.late_rank}`),
    ], messages?.sites ?? []),
    messages?.complete === false && faint("Some operations are missing, so only part of the run is matched."),
  ];
}

/** @type {(data: object) => Content} */
function peerMapBlock({ peerMap: { cells, side, ranksPerCell, foldedBytes }, titles, run }) {
  const weights = cells.map((cell) => Math.log1p(cell.bytes));
  const [least, most] = [Math.min(...weights), Math.max(...weights)];
  const strength = (cell) => 1 - (0.75 * (most - Math.log1p(cell.bytes))) / Math.max(most - least, 1);
  const shade = (colour, cell) => colour + Math.round(255 * strength(cell)).toString(16);
  const ranksOf = (index) => {
    const [first, last] = [index * ranksPerCell, Math.min((index + 1) * ranksPerCell, run.ranks) - 1];
    return ranksPhrase(first === last ? `${first}` : `${first}-${last}`);
  };
  const rankAxis = (title) => ({
    ...axis((index) => count(Math.round(index * ranksPerCell)), title),
    min: -0.5,
    max: side - 0.5,
    grid: { display: side > 8 },
    afterBuildTicks(scale) {
      const power = 10 ** Math.max(Math.floor(Math.log10(run.ranks / 8)), 0);
      const step = power * [1, 2, 5, 10].find((factor) => 8 * factor * power >= run.ranks);
      scale.ticks = Array.from({ length: Math.ceil(run.ranks / step) }, (_, index) => ({ value: (index * step) / ranksPerCell }));
    },
  });
  // Chart.js measures a square by its half diagonal, and other shapes by their half width.
  const radius = (marker) => ({ chart: { chartArea } }) =>
    ((chartArea ? Math.min(chartArea.width, chartArea.height) : 0) / side) * (marker === "rect" ? 0.68 : 0.5);
  const describe = ({ raw }) =>
    `${ranksOf(raw.y)} → ${ranksOf(raw.x)}: ${bytes(raw.bytes)} in ${plural(raw.count, "message")} over ${titles[raw.fabric]}`;
  const fabrics = [...new Set(cells.map((cell) => cell.fabric))];
  const range = [...new Set([least, most].map((weight) => bytes(Math.expm1(weight))))].join(" to ");

  return cells.length > 0 && block("Who sent to whom",
    chart("Bytes sent between ranks, by fabric", () => ({
      type: "scatter",
      data: {
        datasets: fabrics.map((fabric, index) => ({
          label: titles[fabric],
          data: cells.filter((cell) => cell.fabric === fabric),
          pointStyle: MARKERS[index],
          pointRadius: radius(MARKERS[index]),
          pointHoverRadius: radius(MARKERS[index]),
          pointBackgroundColor: ({ raw }) => (raw ? shade(COLOURS[index], raw) : COLOURS[index]),
          borderWidth: 0,
        })),
      },
      options: {
        layout: { autoPadding: false, padding: 4 },
        scales: { x: rankAxis("to rank"), y: { ...rankAxis("from rank"), reverse: true } },
        plugins: { legend: { labels: { usePointStyle: true, boxWidth: 10 } }, tooltip: { callbacks: { label: describe } } },
      },
    }), side > 8 ? "square" : "square small"),
    faint(least < most ? `Stronger marks carried more: ${range}.` : `Each mark carried ${range}.`, ranksPerCell > 1 && ` Each stands for ${ranksPerCell} × ${ranksPerCell} ranks.`,
      foldedBytes > 0 && ` ${bytes(foldedBytes)} went to peers that the recorder had no room to tell apart.`));
}

/** @type {(data: object) => Content} */
function peersSection(data) {
  const { fabrics, peers, slow_links: slowLinks } = data.time;
  const fabric = textColumn("Fabric", (row) => data.titles[row.fabric], "name");
  return peers.length > 0 && [
    tableBlock("Slow among their like", [
      textColumn("Host", "host"), textColumn("To", (row) => row.other_host ?? "most hosts"), fabric,
      numberColumn("A message took", "message_ns", duration), numberColumn("Elsewhere", "usual_ns", duration),
      numberColumn("Cost", "cost_ns", duration),
    ], slowLinks),
    tableBlock("By fabric", [fabric, ...TRAFFIC_COLUMNS], fabrics),
    columns(peerMapBlock(data), tableBlock("The heaviest pairs", [
      numberColumn("From", "from", String), numberColumn("To", (row) => row.to ?? row.address, String), ...TRAFFIC_COLUMNS,
    ], peers)),
  ];
}

/** @type {(title: string, operations: object[], key: string, y: object) => Content} */
function sizeCurves(title, operations, key, y) {
  const lines = operations.map((operation) => ({
    label: operationTitle(operation),
    data: operation.sizes.filter((size) => size.bytes && size[key]).map((size) => ({ x: size.bytes / size.count, y: size[key] })),
  }));
  return lines.length > 0 && block(title, lineChart(title, lines, logAxis(bytes, 8, "message size"), y, 4));
}

/** @type {(course: object[]) => Content} */
function courseBlock(course) {
  const active = course.filter((interval) => interval.wall_ns);
  const inCalls = (interval) => percentOf(interval.communication_ns, interval.wall_ns);
  const line = { label: "in calls", data: active.map((interval) => ({ x: interval.at_ns, y: inCalls(interval) })) };
  const title = "Share of time in calls, over the run";
  return active.length > 1 && block(title,
    lineChart(title, [line], { ...axis(duration, "since the start"), bounds: "data" }, { ...axis(percent), min: 0, max: 100 }, 0),
    folded(AS_TABLE, table(title, [numberColumn("At", "at_ns", duration), numberColumn("In calls", inCalls, percent),
      numberColumn("Calls", "calls"), numberColumn("Bytes", "bytes", bytes)], active)));
}

/** @type {(data: object) => Content} */
function latencySection({ time, distributions }) {
  const sized = time.operations.filter((operation) => operation.bytes && operation.total_ns);
  const curves = sized.slice(0, CURVES_SHOWN);
  const lines = distributions.map((each) => ({ label: operationTitle(each), data: each.points }));
  const sizes = sized.flatMap((operation) => operation.sizes.map((size) => ({ ...size, title: operationTitle(operation) })));
  const title = "Share of operations done within a time";
  return [
    columns(
      lines.length > 0 && block(title, lineChart(title, lines, logAxis(duration, 10), { ...axis(percent), min: 0, max: 100 }, 0)),
      courseBlock(time.course),
      sizeCurves("Median latency by size", curves, "p50_ns", logAxis(duration, 10)),
      sizeCurves("Bandwidth by size", curves, "bytes_per_second", logAxis(speed, 4))),
    sizes.length > 0 && folded("Every size as a table", table("Sizes", [textColumn("Operation", "title", "name"),
      numberColumn("Up to", "max_bytes", bytes), ...TALLY_COLUMNS, numberColumn("Bandwidth", "bytes_per_second", speed)], sizes)),
  ];
}

/** @type {(data: object) => Content} */
function callsSection({ time }) {
  const operation = textColumn("Operation", operationTitle, "name");
  return [
    tableBlock("Call sites", [textColumn("Site", "site", "wide"), operation, ...TALLY_COLUMNS], time.sites),
    omittedNote(time.omitted.sites),
    tableBlock("Operations", [operation, textColumn("Layer", "layer", "name"), ...TALLY_COLUMNS,
      numberColumn("Failed", (row) => row.errors || null), numberColumn("Refused", (row) => row.refused || null)], time.operations),
    tableBlock("The slowest operations", [operation, numberColumn("Took", "duration_ns", duration),
      numberColumn("At", "at_ns", duration), numberColumn("Rank", "rank", String), numberColumn("Peer", "peer", String),
      numberColumn("Bytes", (row) => row.bytes || null, bytes), textColumn("Site", "site", "wide")], time.slowest),
  ];
}
