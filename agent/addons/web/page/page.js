// Draws status.json and notices.json. Whatever they hold goes into the page as text, never as markup.
"use strict";

const POLL_MS = 1000;
const TIMEOUT_MS = 4000; // longer than the service waits for mqhad
const STALE_MS = 5000;

// Red is kept for what stops clients, or may hide that: a lost part is a warning.
const RANKS = ["none", "planned", "unknown", "spare-lost", "copy-lost", "no-mqhad", "outage"];
const STATES = {
  Online: "ok", Standby: "planned", Offline: "warning", available: "ok", unavailable: "warning", unused: "info",
};
const NAMES_SHOWN = 12; // in a node's box
const TROUBLES_SHOWN = 5; // in the banner
const SEVERITIES = { info: "info", warning: "warning", error: "error", severe: "error" };

const byId = (id) => document.getElementById(id);
const known = (value) => value !== undefined && value !== null;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });
const day = (time) => new Date(time).toLocaleDateString([], { dateStyle: "medium" });
const moment = (time) => (day(time) === day(Date.now()) ? clock(time) : `${day(time)}, ${clock(time)}`);
const levelOf = (state) => STATES[state] ?? "unknown";
const toneOf = ({ rank, level }) => (rank === "planned" ? "planned" : level);

// el("p.soft", child, ...). A child is a node, a text, an array of those, an object of attributes, or nothing.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat(Infinity).filter(Boolean)) {
    if (child instanceof Node || typeof child === "string") element.append(child);
    else for (const [key, value] of Object.entries(child)) element.setAttribute(key, value);
  }
  return element;
}

const icon = (level) => byId("icons").content.querySelector(`.${level}`).cloneNode(true);
const state = (level, text, more = "") => el(`span.state.${level}${more}`, icon(level), text);
const banner = (level, title, text) =>
  el(`div.banner.${level}`, icon(level), el("div", el("strong", title), text));

// Advice has its commands between quotes.
const prose = (text) =>
  text.split(/'((?:mqha|systemctl|journalctl|pcs|crm|fsfreeze|systemd-cgtop|ip) [^']*)'/).map((part, i) => (i % 2 ? el("code", part) : part));
const note = (level, label, ...text) =>
  el(`li.note.${level}`, icon(level), el("p", el("b", `${label}: `), text));

function bytes(count) {
  const units = ["B", "KB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log2(count || 1) / 10), units.length - 1);
  return `${(count / 1024 ** power).toFixed(power > 1 ? 1 : 0)} ${units[power]}`;
}

function gauge(label, percent, text) {
  const fill = el("div");
  fill.style.width = `${percent}%`;
  const bar = el("div.bar", { role: "progressbar", "aria-label": label, "aria-valuenow": percent }, fill);
  return el("div.gauge", bar, el("span", text));
}

// The worst trouble heads the banner. Other outages follow, and then the worst trouble of the pair itself.
function drawVerdict(status) {
  const qms = Object.values(status.qms);
  const served = qms.filter((qm) => qm.clients.served).length;
  const [worst, ...rest] = status.troubles;
  const ofPair = worst?.rank === "outage" && rest.find((each) => !each.qm);
  const others = rest.filter((each) => each.rank === "outage" || each === ofPair);
  const warnings = status.findings?.length;
  const facts = [qms.length === 0 ? "No queue managers."
    : qms.some((qm) => known(qm.clients.served)) && `Served: ${served} of ${qms.length}.`,
  status.up && (!known(status.can_fail_over) ? "Whether the pair can fail over is not known."
    : status.can_fail_over ? "The pair can fail over." : "The pair cannot fail over now."),
  !worst && warnings && `Doctor has ${warnings} warning${warnings === 1 ? "" : "s"}.`];
  return banner(status.paired || worst ? toneOf(status) : "unknown", status.summary, [
    worst && el("p.detail", prose(`${capital(worst.detail)}.`)),
    el("ul", others.slice(0, TROUBLES_SHOWN).map((each) => el("li", el("b", `${each.summary}: `), prose(each.detail))),
      others.length > TROUBLES_SHOWN && el("li", `And ${others.length - TROUBLES_SHOWN} more below.`)),
    el("p.soft", facts.filter(Boolean).join(" "))]);
}

function drawNode(node, status) {
  const names = Object.values(status.qms)
    .filter((qm) => (node.local ? qm.serving : qm.remote?.summary === "Primary, running")).map((qm) => qm.name);
  const seen = node.state === "Online" || node.state === "Standby" || names.length > 0;
  const more = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  const level = node.planned ? "planned" : levelOf(node.state);
  return el(`div.machine.${level}`, { "data-node": node.name },
    el("small", node.local ? "This node" : "Other node"), el("h3", node.name),
    state(level, status.shut_down ? "Shut down" : node.state),
    seen && el("small", `${node.local ? "Serves" : "Runs"} ${names.slice(0, NAMES_SHOWN).join(", ") || "nothing"}${more}`));
}

function drawLink(kind, link, excused) {
  const level = excused && link.state === "unavailable" ? "planned" : levelOf(link.state);
  return el(`li.link.${level}`, { "data-link": link.interface },
    el("b", `${kind} `, el("span", link.interface)),
    el("div.wire", state(level, capital(link.state))),
    el("small", `${link.address} – ${link.remote_address}`));
}

function drawWitness(witness) {
  const level = levelOf(witness.state);
  return [el(`div.elbow.${level}`), el(`div.machine.${level}`, { id: "witness" },
    el("small", "Witness"), el("h3", witness.name), state(level, capital(witness.state)),
    el("small", witness.problem ?? witness.addresses.replaceAll(",", ", ")))];
}

function drawPair(status) {
  if (!status.up) return [];
  const [here, there] = status.nodes.map((node) => drawNode(node, status));
  const excused = status.nodes[1].planned && status.peer !== "available";
  const links = el("ul.links", status.heartbeats.map((link) => drawLink("Heartbeat", link, excused)),
    drawLink("Replication", status.replication, excused));
  return [el("h2", status.fencing ? "The pair, with power fencing" : "The pair"),
    el("div.card.drawing", here, links, there, status.witness && drawWitness(status.witness))];
}

function drawCopies(qm, planned) {
  const copy = (side, active) => el(active ? "div.copy.active" : "div.copy",
    el("small", side.node), el("b.role", side.summary), el("small", `Disk: ${side.disk_stalled ? "stalled" : side.disk}`));
  const [level, text] = qm.role === "Unknown" ? ["unknown", "Unknown"] : qm.in_sync ? ["ok", "In sync"]
    : qm.replicating ? ["warning", "Not in sync"] : [planned ? "planned" : "warning", "Not replicating"];
  return el("div.copies", copy(qm.local, qm.serving),
    el(`div.link.${level}`, el("div.wire", state(level, text))), copy(qm.remote, qm.remote.summary === "Primary, running"));
}

function drawFacts(qm, planned) {
  const fact = (name, label, ...value) => el(`div.${name}`, el("dt", label), el("dd", value));
  const behind = qm.out_of_sync_bytes > 0 && bytes(qm.out_of_sync_bytes);
  const served = fact("served", "Clients served", !known(qm.clients.served) ? state("unknown", "Not known")
    : qm.clients.served ? state("ok", "Yes") : state(qm.rank === "outage" ? "error" : "planned", "No"));
  const dr = qm.dr && [fact("dr", "Disaster recovery", `${qm.dr.role}, ${qm.dr.status}`),
    known(qm.dr.sync_percent) ? fact("point", "First copy", gauge("First copy", qm.dr.sync_percent, `${qm.dr.sync_percent}%`))
      : fact("point", "Recovery point", known(qm.dr.recovery_point_seconds)
        ? state(qm.dr.late ? "warning" : "ok", `${qm.dr.recovery_point_seconds} s`) : state("unknown", "Not known"))];
  if (!qm.local) return el("dl.facts", served, dr);
  return el("dl.facts", served, fact("status", "HA status", qm.status), dr,
    known(qm.sync_percent)
      ? fact("sync", "Synchronization", gauge("Synchronization", qm.sync_percent,
        `${(Math.floor(qm.sync_percent * 10) / 10).toFixed(1)}%${behind ? `, ${behind} to go` : ""}`))
      : behind && fact("behind", "Out of sync", behind),
    fact("volume", "Volume used", known(qm.volume_percent)
      ? gauge("Volume used", qm.volume_percent, `${qm.volume_percent}%`)
      : qm.role === "Primary" ? "Not known" : "Not mounted here"),
    fact("failover", "Can fail over", !known(qm.can_fail_over) ? state("unknown", "Not known")
      : qm.can_fail_over ? state("ok", "Yes") : state(planned || qm.rank === "planned" ? "planned" : "warning", "No")),
    qm.preferred && fact("preferred", "Preferred node", qm.preferred),
    qm.witness?.sole_owner && fact("owner", "Sole owner at the witness", qm.witness.sole_owner),
    !qm.in_sync && qm.last_in_sync && fact("since", "Last in sync", moment(qm.last_in_sync)));
}

function drawQm(qm, planned) {
  const about = [qm.broker, `port ${qm.port}`, ...(qm.addresses ?? []).map((each) => each.address)];
  if (!qm.replicated) about.push("stand-alone");
  return el("article.card.qm", { "data-qm": qm.name },
    el("div.heading", el("h3", qm.name), el("span.soft", about.join(" · ")), state(toneOf(qm), qm.summary, ".pill")),
    qm.local && drawCopies(qm, planned), drawFacts(qm, planned),
    qm.notes.length > 0 && el("ul.notes", qm.notes.map((each) => note(toneOf(each), each.label, prose(each.text)))));
}

function drawQms({ qms, nodes }) {
  const planned = nodes?.some((node) => node.planned);
  const worstFirst = Object.values(qms).sort((a, b) => RANKS.indexOf(b.rank) - RANKS.indexOf(a.rank));
  return [el("h2", "Queue managers"), worstFirst.map((qm) => drawQm(qm, planned)),
    worstFirst.length === 0 && el("p.card.soft", prose("There are none; 'mqha create NAME' makes one."))];
}

function drawDoctor({ up, checked, findings }) {
  if (!up) return [];
  const line = (each) => note(
    each.planned ? "planned" : each.check === "served" && each.severity === "error" ? "error" : "warning",
    [each.planned ? "Planned" : capital(each.severity), each.node, each.qm, each.check].filter(Boolean).join(", "),
    prose(each.problem), el("br"), el("b", "Fix: "), prose(each.fix));
  const part = (name, title, lines) => el(`div.${name}`, el("p.soft", title),
    lines.length > 0 ? el("ul.notes", lines.map(line)) : state("ok", "No findings"));
  return [el("h2", "Doctor"), el("div.card",
    part("live", "The state of the pair, now", findings.filter((each) => each.live)),
    checked ? part("checkup", `The setup of both nodes, last checked ${moment(checked)}`, findings.filter((each) => !each.live))
      : el("p.soft.checkup", "The setup of the nodes has not been checked yet."))];
}

// Leaves a part alone unless it has changed, which keeps a selection.
function show(id, ...children) {
  const part = byId(id);
  const fresh = el("div", ...children);
  if (fresh.innerHTML !== part.innerHTML) part.replaceChildren(...fresh.childNodes);
}

function drawEntry(entry) {
  const level = entry.id ? SEVERITIES[entry.severity] ?? "unknown" : "info";
  return el(`li.notice.${level}`, { "data-id": entry.id ?? "takeover" }, icon(level), el("p",
    el("small", el("time", { datetime: entry.time }, clock(entry.time)), " · ",
      entry.id ? [`${entry.id} · `, el("span.severity", entry.severity), entry.journal !== "mqhad" && ` · ${entry.journal}`]
        : el("b", "takeover")),
    entry.text));
}

let journal = { notices: [], takeovers: [] };
let drawn = new Map(); // the timeline's lines, by what they show

// Notices keep the journal's order, even if the clock was set back.
function newestFirst({ notices, takeovers }) {
  const all = [...notices].reverse();
  for (const takeover of takeovers) {
    const place = all.findIndex((each) => each.time <= takeover.time);
    all.splice(place < 0 ? all.length : place, 0, takeover);
  }
  return all;
}

// Lines that stay are not touched, so a new notice takes neither the focus, a selection nor the reader's place.
function showTimeline() {
  const qm = byId("filter-qm").value;
  const words = byId("filter-text").value.toLowerCase().split(/\s+/);
  const entries = newestFirst(journal).filter((each) => {
    const text = `${each.id ?? "takeover"} ${each.severity ?? ""} ${each.journal ?? ""} ${each.text}`.toLowerCase();
    return (!qm || each.qm === qm) && words.every((word) => text.includes(word));
  });
  const lines = new Map();
  const keep = (key, draw) => lines.has(key) || lines.set(key, drawn.get(key) ?? draw());
  for (const entry of entries) {
    keep(day(entry.time), () => el("li.day", day(entry.time)));
    keep(JSON.stringify(entry), () => drawEntry(entry));
  }

  const [view, list, wanted] = [byId("timeline"), byId("entries"), new Set(lines.values())];
  const top = (element) => element.getBoundingClientRect().top;
  const read = view.scrollTop > 0 && [...list.querySelectorAll(".notice")].find((line) => wanted.has(line) && top(line) >= top(view));
  const before = read && top(read);
  for (const line of [...list.children]) if (!wanted.has(line)) line.remove();
  [...wanted].forEach((line, i) => list.children[i] === line || list.insertBefore(line, list.children[i] ?? null));
  drawn = lines;
  show("unread", journal.problem && note("error", "Some notices could not be read", journal.problem));
  show("older", entries.length === 0 && (qm || words.some(Boolean) ? "Nothing matches. " : "There are none. "),
    prose("'mqha history' also has the takeovers by the other node."));
  if (read) view.scrollTop += top(read) - before;
}

function showFilters(status) {
  const select = byId("filter-qm");
  for (const name of Object.keys(status.qms)) {
    if (![...select.options].some((option) => option.value === name)) select.add(new Option(name, name));
  }
  show("scope", `Those of ${status.host}, in ${Intl.DateTimeFormat().resolvedOptions().timeZone} time. `,
    journal.older && prose(`These are the last ${journal.notices.length} notices; 'mqha events' has older ones.`));
}

let last = null; // the status that is shown
let heard = Date.now(); // when that was asked for; by the wall clock, which also runs while a laptop sleeps
let failed = false;

function showFreshness() {
  const age = Date.now() - heard;
  const stale = failed || age > STALE_MS;
  document.body.classList.toggle("stale", stale);
  show("stale", stale && banner("warning", last ? "This page is out of date" : "The node does not answer",
    last ? `Nothing has come from ${last.host} since ${moment(heard)}. What is below may be wrong.`
      : "Still trying."));
  if (!last) return;
  show("freshness", stale ? `Stale for ${Math.round(age / 1000)} s` : `Live, updated ${clock(heard)}`);
  document.title = `${stale ? "Out of date" : last.summary} – mqha on ${last.host}`;
}

async function load(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.text();
}

let lastNotices = "";

async function poll() {
  const asked = Date.now();
  try {
    const [statusText, notices] = await Promise.all([load("status.json"), load("notices.json")]);
    const status = JSON.parse(statusText);
    show("host", `on ${status.host}`);
    show("version", `mqha ${status.version}`);
    show("verdict", drawVerdict(status));
    show("pair", drawPair(status));
    show("qms", drawQms(status));
    show("doctor", drawDoctor(status));
    if (notices !== lastNotices) {
      journal = JSON.parse(notices);
      showTimeline();
    }
    showFilters(status);
    [last, lastNotices, heard, failed] = [status, notices, asked, false];
  } catch (error) {
    console.warn(error);
    failed = true;
  }
  showFreshness();
  setTimeout(poll, POLL_MS);
}

for (const id of ["filter-qm", "filter-text"]) {
  byId(id).addEventListener("input", () => {
    byId("timeline").scrollTop = 0;
    showTimeline();
  });
}
setInterval(showFreshness, POLL_MS);
document.addEventListener("visibilitychange", showFreshness);
poll();
