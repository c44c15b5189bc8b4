// Draws status.json and notices.json. Whatever they hold goes into the page as text, never as markup.
"use strict";

const POLL_MS = 1000;
const TIMEOUT_MS = 4000; // longer than the service waits for mqhad
const STALE_MS = 5000;

const LEVELS = ["ok", "unknown", "warning", "error"];
const STATES = {
  Online: "ok", Standby: "warning", Offline: "error", available: "ok", unavailable: "error", unused: "info",
};
const SEVERITIES = { info: "info", warning: "warning", error: "error", severe: "error" };

const byId = (id) => document.getElementById(id);
const known = (value) => value !== undefined && value !== null;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });
const day = (time) => new Date(time).toLocaleDateString([], { dateStyle: "medium" });
const moment = (time) => (day(time) === day(Date.now()) ? clock(time) : `${day(time)}, ${clock(time)}`);
const levelOf = (state) => STATES[state] ?? "unknown";

// el("p.soft", child, ...). A child is a node, a text, an array of those, an object of attributes, or nothing.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const child of children.flat(2).filter(Boolean)) {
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
  text.split(/'((?:mqha|systemctl|journalctl|pcs|crm) [^']*)'/).map((part, i) => (i % 2 ? el("code", part) : part));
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

function drawVerdict(status) {
  const count = Object.keys(status.qms).length;
  let text = `${count || "No"} queue manager${count === 1 ? "" : "s"}. `;
  if (status.paired && !status.up) {
    text = prose("Brokers may still be serving. Run 'systemctl restart mqhad' on this node.");
  } else if (status.paired) {
    text += !known(status.can_fail_over) ? "Whether the pair can fail over is not known."
      : status.can_fail_over ? "The pair can fail over." : "The pair cannot fail over now.";
  }
  return banner(status.paired || status.level !== "ok" ? status.level : "unknown", status.summary, text);
}

function drawNode(node, qms) {
  const runs = qms.filter((qm) => (node.local ? qm.serving : qm.remote?.running)).map((qm) => qm.name);
  const seen = node.state === "Online" || node.state === "Standby" || runs.length > 0;
  const what = runs.length > 2 ? `${runs.length} queue managers` : runs.join(", ") || "nothing";
  return el(`div.machine.${levelOf(node.state)}`, { "data-node": node.name },
    el("small", node.local ? "This node" : "Other node"), el("h3", node.name),
    state(levelOf(node.state), node.state),
    seen && el("small", `${node.local ? "Serves" : "Runs"} ${what}`));
}

function drawLink(kind, link) {
  const level = levelOf(link?.state);
  return el(`li.link.${level}`, { "data-link": link?.interface ?? kind },
    el("b", `${kind} `, el("span", link?.interface)),
    el("div.wire", state(level, capital(link?.state ?? "unknown"))),
    link && el("small", `${link.address} – ${link.remote_address}`));
}

function drawWitness(witness) {
  const level = levelOf(witness.state);
  return [el(`div.elbow.${level}`), el(`div.machine.${level}`, { id: "witness" },
    el("small", "Witness"), el("h3", witness.name), state(level, capital(witness.state)),
    el("small", witness.problem ?? witness.addresses.replaceAll(",", ", ")))];
}

function drawPair(status) {
  if (!status.up) return [];
  const qms = Object.values(status.qms);
  const [here, there] = status.nodes.map((node) => drawNode(node, qms));
  const links = el("ul.links", status.heartbeats.map((link) => drawLink("Heartbeat", link)),
    drawLink("Replication", status.replication));
  return [el("h2", status.fencing ? "The pair, with power fencing" : "The pair"),
    el("div.card.drawing", here, links, there, status.witness && drawWitness(status.witness))];
}

function drawCopies(qm) {
  const copy = (side, active) => el(active ? "div.copy.active" : "div.copy",
    el("small", side.node), el("b.role", side.summary), el("small", `Disk: ${side.disk}`));
  const [level, text] = qm.role === "Unknown" ? ["unknown", "Unknown"] : qm.in_sync ? ["ok", "In sync"]
    : qm.replicating ? ["warning", "Not in sync"] : ["error", "No link"];
  return el("div.copies", copy(qm.local, qm.serving),
    el(`div.link.${level}`, el("div.wire", state(level, text))), copy(qm.remote, qm.remote.running));
}

function drawFacts(qm) {
  const fact = (name, label, ...value) => el(`div.${name}`, el("dt", label), el("dd", value));
  const behind = qm.out_of_sync_bytes > 0 && bytes(qm.out_of_sync_bytes);
  return el("dl.facts",
    known(qm.sync_percent)
      ? fact("sync", "Synchronization", gauge("Synchronization", qm.sync_percent,
        `${(Math.floor(qm.sync_percent * 10) / 10).toFixed(1)}%${behind ? `, ${behind} to go` : ""}`))
      : behind && fact("behind", "Out of sync", behind),
    fact("volume", "Volume used", known(qm.volume_percent)
      ? gauge("Volume used", qm.volume_percent, `${qm.volume_percent}%`)
      : qm.role === "Primary" ? "Not known" : "Not mounted here"),
    fact("failover", "Can fail over", !known(qm.can_fail_over) ? state("unknown", "Not known")
      : qm.can_fail_over ? state("ok", "Yes") : state("error", "No")),
    qm.preferred && fact("preferred", "Preferred node", qm.preferred),
    qm.witness?.sole_owner && fact("owner", "Sole owner at the witness", qm.witness.sole_owner),
    !qm.in_sync && qm.last_in_sync && fact("since", "Last in sync", moment(qm.last_in_sync)));
}

function drawQm(qm) {
  const about = [qm.broker, `port ${qm.port}`, ...(qm.addresses ?? []).map((each) => each.address)];
  if (!qm.replicated) about.push("stand-alone");
  const title = qm.status && qm.status !== qm.summary ? `${qm.status} · ${qm.summary}` : qm.summary;
  return el("article.card.qm", { "data-qm": qm.name },
    el("div.heading", el("h3", qm.name), el("span.soft", about.join(" · ")), state(qm.level, title, ".pill")),
    qm.local && [drawCopies(qm), drawFacts(qm)],
    qm.notes.length > 0 && el("ul.notes", qm.notes.map((each) => note(each.level, each.label, prose(each.text)))));
}

function drawQms(qms) {
  const worstFirst = Object.values(qms).sort((a, b) => LEVELS.indexOf(b.level) - LEVELS.indexOf(a.level));
  return [el("h2", "Queue managers"), worstFirst.map(drawQm),
    worstFirst.length === 0 && el("p.card.soft", prose("There are none; 'mqha create NAME' makes one."))];
}

function drawDoctor({ up, checked, findings }) {
  if (!up) return [];
  const lines = (findings ?? []).map((each) => note(SEVERITIES[each.severity] ?? "unknown",
    [each.node, each.qm, each.check].filter(Boolean).join(", "), prose(each.problem), el("br"),
    el("b", "Fix: "), prose(each.fix)));
  return [el("h2", "Doctor"), el("div.card",
    lines.length > 0 ? el("ul.notes", lines) : checked && state("ok", "No findings"),
    el("p.soft", checked ? `Last run ${moment(checked)}` : "It has not run yet."))];
}

function drawNotices({ notices, problem }) {
  const newestFirst = [...notices].reverse();
  const lines = newestFirst.map((notice, i) => {
    const level = SEVERITIES[notice.severity] ?? "unknown";
    return [(i === 0 || day(newestFirst[i - 1].time) !== day(notice.time)) && el("li.day", day(notice.time)),
      el(`li.notice.${level}`, { "data-id": notice.id }, icon(level), el("p",
        el("small", el("time", { datetime: notice.time }, clock(notice.time)), ` · ${notice.id} · `,
          el("span.severity", notice.severity), notice.journal !== "mqhad" && ` · ${notice.journal}`),
        notice.text))];
  });
  return [el("h2", "Notices, newest first"), el("div.card", el("div.timeline", { tabindex: 0 },
    problem && el("ul", note("error", "Some notices could not be read", problem)),
    lines.length > 0 ? el("ol", lines) : el("p.soft", "There are none.")))];
}

// Leaves a part alone unless it has changed, which keeps a selection and the place of a scroll.
function show(id, ...children) {
  const part = byId(id);
  const fresh = el("div", ...children);
  if (fresh.innerHTML === part.innerHTML) return;
  const scrolled = part.querySelector(".timeline")?.scrollTop;
  part.replaceChildren(...fresh.childNodes);
  if (scrolled) part.querySelector(".timeline").scrollTop = scrolled;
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
    show("qms", drawQms(status.qms));
    show("doctor", drawDoctor(status));
    if (notices !== lastNotices) show("notices", drawNotices(JSON.parse(notices)));
    [last, lastNotices, heard, failed] = [status, notices, asked, false];
  } catch (error) {
    console.warn(error);
    failed = true;
  }
  showFreshness();
  setTimeout(poll, POLL_MS);
}

setInterval(showFreshness, POLL_MS);
document.addEventListener("visibilitychange", showFreshness);
poll();
