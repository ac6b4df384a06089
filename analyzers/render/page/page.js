// Puts the page together.

const OUTCOME_TONES = { finished: "good", failed: "error", "cut-short": "warning", running: "note" };

/** @type {[string, string, (data: object) => Content][]} */
const SECTIONS = [
  ["verdict", "Verdict", verdictSection],
  ["time", "Time", timeSection],
  ["selection", "Selection", selectionSection],
  ["errors", "Errors", errorsSection],
  ["peers", "Peers", peersSection],
  ["latency", "Latency", latencySection],
  ["calls", "Calls", callsSection],
];

/** @type {(data: object) => void} */
function addHeading({ run, time, duration_ns: durationNs, version, clockNote }) {
  const members = time.phases ? plural(run.ranks, "rank") : `${count(run.ranks)} process${run.ranks === 1 ? "" : "es"}`;
  const title = `${run.program}: ${members} on ${plural(run.hosts, "host")}`;
  const facts = [duration(durationNs), run.mpi, run.job && `job ${run.job}`, run.user, run.started];
  document.title = `${title} – fabtrace`;
  document.getElementById("title").textContent = title;
  document.getElementById("facts").append(badge(OUTCOME_TONES[run.outcome], run.outcome), facts.filter(Boolean).join(" · "));
  document.getElementById("about").textContent = `fabtrace ${version}, run ${run.id}. ~ is an estimate. ${clockNote ?? ""}`;
}

/** @type {(data: object) => void} A section with nothing to show is left out. */
function addSections(data) {
  // When a job fails, its time is beside the point.
  const late = (id) => data.run.outcome === "failed" && !["verdict", "selection", "errors"].includes(id);
  for (const [id, title, build] of [...SECTIONS].sort(([a], [b]) => late(a) - late(b))) {
    const section = element("section", { id }, element("h2", {}, title), build(data));
    if (section.children.length === 1) continue;
    document.getElementById("sections").append(section);
    document.getElementById("contents").append(element("a", { href: `#${id}` }, title));
  }
}

/** @type {(dark: boolean) => void} */
function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  drawCharts();
}

function main() {
  const data = JSON.parse(document.getElementById("data").textContent);
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  addHeading(data);
  addSections(data);
  setTheme(prefersDark.matches);
  prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
  document.getElementById("theme").addEventListener("click", () => setTheme(document.documentElement.dataset.theme === "light"));
}

main();
