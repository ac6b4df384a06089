// The sections on what happened and why.

const SCOPES = { "between-hosts": "Between hosts", "within-host": "Within a host" };
const VERDICT_ORDER = ["chosen", "rejected", "excluded", "outranked", "unknown", "absent"];
const VERDICT_TONES = { chosen: "good", rejected: "error", excluded: "warning" };
const BRANCHES_SHOWN = 4;
const FINDINGS_SHOWN = 4;

/** @type {(items: any[], shown: number, noun: string, wrap: (items: any[]) => Content) => Content} */
const firstFew = (items, shown, noun, wrap) => [
  wrap(items.slice(0, shown)),
  items.length > shown && folded(`${items.length - shown} more ${noun}`, wrap(items.slice(shown))),
];

/** @type {(data: object, finding: object) => HTMLElement} */
function findingCallout({ titles }, finding) {
  const where = [finding.confidence, ranksPhrase(finding.ranks)].filter(Boolean).join(", ");
  return element("div", { class: `callout ${finding.severity}` },
    element("h3", {}, badge(finding.severity, finding.severity), titles[finding.cause], " ",
      element("span", { class: "faint" }, `(${where})`)),
    element("p", {}, finding.summary),
    element("ul", {}, finding.evidence.map((line) => element("li", {}, line))),
    finding.fix && element("p", {}, element("strong", {}, "Fix: "), finding.fix));
}

/** @type {(data: object) => string[]} The busiest path of each scope. */
function fabricSentences({ why, titles }) {
  const sentences = Object.entries(SCOPES).flatMap(([scope, title]) => {
    const path = why.paths.find((each) => each.scope === scope);
    return path ? [`${title}: ${titles[path.fabric]}${path.device ? ` on ${path.device}` : ""}.`] : [];
  });
  return sentences.length ? sentences : ["No traffic was carried."];
}

/** @type {(why: object) => Content} */
function unfinishedBlock(why) {
  const title = "Where the ranks that did not finish were last";
  return why.unfinished.length > 0 && block(title, table(title, [
    textColumn("Ranks", (row) => ranksPhrase(row.ranks)),
    textColumn("In", (row) => row.call ?? "the program's own code"),
    textColumn("At", "site"),
    numberColumn("For", "waiting_ns", duration),
    textColumn("Waits for", (row) => ranksPhrase(row.waits_for ?? "") || null),
  ], why.unfinished));
}

/** @type {(data: object) => Content} */
function verdictSection(data) {
  const answer = (label, sentences) => element("div", {}, element("p", { class: "label" }, label),
    sentences.map((sentence) => element("p", { class: "headline" }, sentence)));
  const fault = data.run.outcome === "failed" && data.why.findings.find((finding) => finding.severity === "error");
  return [
    columns(answer("Which fabric?", fabricSentences(data)),
      fault ? answer("What went wrong?", [fault.summary]) : answer("Where did the time go?", [data.time.headline])),
    data.notes.map((note) => element("p", { class: "callout warning" }, note)),
    firstFew(data.why.findings, FINDINGS_SHOWN, "findings", (some) => some.map((each) => findingCallout(data, each))),
    unfinishedBlock(data.why),
  ];
}

/** @type {(data: object, path: object) => HTMLElement} */
function pathChain({ run, titles }, path) {
  const end = [titles[path.fabric], path.device && `on ${path.device}`].filter(Boolean).join(" ");
  const facts = [ranksPhrase(path.ranks), path.bytes !== null && bytes(path.bytes), path.inferred && "inferred"];
  const nodes = [run.program, ...path.stack, end].map((name) => element("li", {}, element("span", { class: "node" }, name)));
  return block(SCOPES[path.scope], element("ol", { class: "chain" }, nodes),
    faint(facts.filter(Boolean).join(", "), path.reason && `. ${capitalised(path.reason)}`));
}

/** @type {(candidate: object) => HTMLElement} */
function branch({ name, verdict, reason }) {
  const chosen = verdict === "chosen";
  return element("li", { class: verdict },
    element("span", { class: chosen ? "node" : "node lost" }, name),
    element("span", {}, badge(VERDICT_TONES[verdict] ?? "note", verdict), reason));
}

/** @type {(candidates: object[]) => Content} Each layer on one spine, with what it could have used as branches. */
function selectionTree(candidates) {
  const layers = [...new Set(candidates.map((candidate) => candidate.layer))].map((layer) => {
    const own = candidates.filter((candidate) => candidate.layer === layer);
    own.sort((a, b) => VERDICT_ORDER.indexOf(a.verdict) - VERDICT_ORDER.indexOf(b.verdict));
    return element("li", {}, element("p", { class: "label" }, layer),
      firstFew(own, BRANCHES_SHOWN + own.filter((candidate) => candidate.verdict === "chosen").length, "candidates", (some) => element("ul", { class: "branches" }, some.map(branch))));
  });
  return layers.length > 0 && block("What each layer considered", element("ol", { class: "layers" }, layers));
}

/** @type {(data: object) => Content} */
function selectionSection(data) {
  const { paths, candidates, why_not: whyNots } = data.why;
  const whyNot = ({ fabric, reason }) => element("p", {}, element("strong", {}, `Why not ${data.titles[fabric]}? `), reason);
  return [
    firstFew(paths, FINDINGS_SHOWN, "paths", (some) => some.map((path) => pathChain(data, path))),
    selectionTree(candidates),
    whyNots.length > 0 && element("div", {}, whyNots.map(whyNot)),
  ];
}

/** @type {(data: object) => Content} */
function errorsSection({ why }) {
  const callout = (error, index) => {
    const stack = error.stack.length > 0 && folded("Stack", element("pre", {}, error.stack.join("\n")));
    if (stack && index === 0 && !error.probing) stack.open = true;
    return element("div", { class: `callout ${error.probing ? "note" : "error"}` },
      element("h3", {}, `${error.call} failed with ${error.name}`),
      error.message && element("p", {}, error.message),
      faint(`${error.layer}, ${plural(error.count, "time")}, ${ranksPhrase(error.ranks)}`),
      stack);
  };
  const real = why.errors.filter((error) => !error.probing);
  const probing = why.errors.filter((error) => error.probing);
  return [
    firstFew(real, FINDINGS_SHOWN, "errors", (some) => some.map(callout)),
    real.length === 0 && element("p", {}, "None that mattered."),
    probing.length > 0 && folded(`${plural(probing.length, "failure")} from normal probing`, probing.map(callout)),
    omittedNote(why.omitted.errors),
  ];
}
