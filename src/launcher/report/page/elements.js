// Builds the page. Strings become text nodes and are never parsed, so names from users stay text.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (value) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const note = (...words) => html("p", { class: "note" }, words);
const code = (text) => html("code", {}, text);
const section = (id, title, ...content) => html("section", { id }, html("h2", {}, title), content);
const columns = (...parts) => html("div", { class: "columns" }, parts.map((part) => html("div", {}, part)));
const seriesColour = (index) => `var(--series-${index})`;

function table(headings, rows) {
  const row = (tag) => (cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  return html("div", { class: "scroll" },
    html("table", {}, html("thead", {}, row("th")(headings)), html("tbody", {}, rows.map(row("td")))));
}

// Its first rows, and a button for the rest.
function longTable(headings, rows, plural) {
  const firstRows = 10;
  const box = html("div", {}, table(headings, rows.slice(0, firstRows)));
  if (rows.length > firstRows) {
    box.append(html("button", { class: "more" }, `Show all ${rows.length} ${plural}`));
    box.lastChild.onclick = () => box.replaceChildren(table(headings, rows));
  }
  return box;
}

// `parts` are [amount, colour], and `full` is the amount that fills the bar.
function bar(parts, full) {
  return html("span", { class: "bar" }, parts.map(([amount, colour]) =>
    html("span", { style: `width:${full > 0 ? (100 * amount) / full : 0}%;background:${colour}` })));
}

function legend(series) {
  return html("div", { class: "legend" }, series.map(({ name, colour }) =>
    html("span", {}, svg("svg", {}, svg("rect", { width: 11, height: 11, rx: 2, fill: colour })), name)));
}

// Rows of buttons above whatever `draw` makes of the choice from each row.
function chooser(groups, draw) {
  const chosen = groups.map((options) => options[0]);
  const box = html("div");
  const show = () => {
    const buttons =
      groups.map((options, group) => options.length > 1 && html("span", {}, options.map((option) => {
      const button = html("button", { "aria-pressed": String(option === chosen[group]) }, option.name);
      button.onclick = () => {
        chosen[group] = option;
        show();
        [...box.querySelectorAll("button")].find((each) => each.textContent === option.name).focus();
      };
      return button;
    })));
    box.replaceChildren(html("div", { class: "choices" }, buttons), draw(...chosen));
  };
  show();
  return box;
}

function showTip(event) {
  const tip = document.getElementById("tip");
  const text = event.target.closest("[data-tip]")?.dataset.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
}
