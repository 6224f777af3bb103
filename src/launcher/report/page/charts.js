// Stacked bars and heat maps. A bar is {label, amounts, tip, slow, remark}, and a series {name, colour}.
const chart = (width, height, description, ...content) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description }, content);
const text = (x, y, anchor, words, attributes = {}) =>
  svg("text", { x, y, "text-anchor": anchor, "dominant-baseline": "central", ...attributes }, words);
const upright = (x, y, words) => text(x, y, "middle", words, { transform: `rotate(-90 ${x} ${y})` });

// Round values from 0 up to `top`.
function ticks(top, wanted, least = 0) {
  const power = 10 ** Math.floor(Math.log10(top / wanted));
  const step = Math.max(least, power * [1, 2, 5, 10].find((each) => top / (each * power) <= wanted));
  return Array.from({ length: Math.floor(top / step + 1e-9) + 1 }, (_, index) => index * step);
}

// `place(from, to)` gives the rectangle for that stretch of the bar.
function stack(bar, series, place) {
  let reached = 0;
  return svg("g", { class: bar.slow ? "marks slow" : "marks", "data-tip": bar.tip },
    bar.amounts.map((amount, index) =>
    amount > 0 && svg("rect", { ...place(reached, (reached += amount)), fill: series[index].colour })));
}

function barsAcross(bars, series, axes) {
  const [width, left, right] = [1124, 76, 92];
  const pitch = Math.min(38, 272 / bars.length);
  const bottom = pitch * bars.length + 6;
  const top = largest(bars.map((bar) => sum(bar.amounts))) || 1;
  const x = (value) => left + ((width - left - right) * value) / top;
  return chart(width, bottom + 40, axes.description,
    ticks(top, 10).map((tick) => [
      svg("line", { class: "grid", x1: x(tick), x2: x(tick), y2: bottom }),
      text(x(tick), bottom + 11, "middle", axes.format(tick))]),
    text(x(top / 2), bottom + 31, "middle", axes.value),
    bars.map((bar, row) => {
      const middle = 3 + pitch * (row + 0.5);
      return [
        text(left - 10, middle, "end", `${axes.category} ${bar.label}`,
          { class: bar.slow ? "slow" : "label" }),
        stack(bar, series, (from, to) =>
          ({ x: x(from), width: x(to) - x(from), y: middle - 0.38 * pitch, height: 0.76 * pitch })),
        text(width, middle, "end", bar.remark, { class: bar.slow && "slow" })];
    }));
}

function barsUpright(bars, series, axes, width, height) {
  const flagged = bars.some((bar) => bar.slow);
  const [left, roof, bottom] = [76, flagged ? 34 : 8, height - 42];
  const pitch = (width - left) / bars.length;
  const gap = pitch > 6 ? Math.min(4, pitch / 6) : 0;
  const top = largest(bars.map((bar) => sum(bar.amounts))) || 1;
  const y = (value) => bottom - ((bottom - roof) * value) / top;
  const every =
    2 ** Math.max(0, Math.ceil(Math.log2((7 * largest(bars.map((bar) => bar.label.length)) + 10) / pitch)));
  let freeFrom = 0;
  const flag = (bar, middle) => {
    const place = Math.min(middle, width - 30);
    const fits = place >= freeFrom;
    if (fits) freeFrom = place + 80;
    return [svg("path", { d: `M${middle} ${roof - 3}l-5 -9h10z`, fill: "var(--slow)" }),
      fits && text(place, 10, "middle", bar.remark, { class: "slow" })];
  };
  return chart(width, height, axes.description,
    ticks(top, 6, axes.leastStep).map((tick) => [
      svg("line", { class: "grid", x1: left, x2: width, y1: y(tick), y2: y(tick) }),
      text(left - 8, y(tick), "end", axes.format(tick))]),
    upright(8, y(top / 2), axes.value),
    text((left + width) / 2, height - 8, "middle", axes.category),
    bars.map((bar, column) => {
      const x = left + pitch * column;
      return [
        stack(bar, series, (from, to) => {
          const upper = Math.min(y(to), bottom - (axes.leastHeight ?? 0));
          return { x: x + gap / 2, width: pitch - gap, y: upper, height: y(from) - upper };
        }),
        column % every === 0 && text(x + pitch / 2, bottom + 13, "middle", bar.label),
        bar.slow && flag(bar, x + pitch / 2)];
    }));
}

// Its lightness changes steadily, so it reads in grey too. More is always further from the page's colour.
function heatColour(share) {
  const stops = [[238, 244, 190], [150, 214, 170], [54, 168, 186], [36, 100, 170], [30, 40, 110]];
  const darkStops = [[38, 48, 104], [38, 100, 160], [46, 160, 170], [130, 210, 140], [244, 240, 130]];
  const place = Math.max(0, Math.min(share, 1)) * (stops.length - 1);
  const index = Math.min(Math.floor(place), stops.length - 2);
  const [from, to] = (darkScheme.matches ? darkStops : stops).slice(index);
  return `rgb(${from.map((part, channel) => Math.round(part + (to[channel] - part) * (place - index)))})`;
}
const darkScheme = matchMedia("(prefers-color-scheme: dark)");

// Linear, unless that would hide most of what there is.
function heatScale(matrix, words) {
  const values = matrix.flat().filter((value) => value > 0).sort((one, other) => one - other);
  const top = values.at(-1);
  const floor = Math.max(values[0], top / 1e6);
  const unit = words.binary ? 1024 ** Math.floor(Math.log2(top) / 10) : 1;
  return {
    linear: { share: (value) => value / top,
      ticks: ticks(top / unit, 5, words.leastStep / unit || 0).map((tick) => tick * unit) },
    logarithmic: top > 100 * values[values.length >> 1] && {
      share: (value) => Math.log(value / floor) / Math.log(top / floor),
      ticks: Array.from({ length: 20 }, (_, power) => (words.binary ? 16 : 10) ** power)
        .filter((tick) => floor <= tick && tick <= top),
    },
  };
}

// Rows and columns are data.blocks. `words` has {rows, columns, unit, format, tip(row, column, value)},
// a `leastStep` for what is counted, and `binary` for bytes. Only such counts may get a logarithmic scale.
function heatMap(matrix, words) {
  const count = matrix.length;
  const [left, roof, side] = [66, 44, Math.min(360, 120 + 60 * count)];
  const pitch = side / count;
  const gap = count <= 32 ? 1 : 0;
  const scales = heatScale(matrix, words);
  const scale = (words.leastStep && scales.logarithmic) || scales.linear;
  const every =
    2 ** Math.max(0, Math.ceil(Math.log2((7 * rankLabel(data.blocks.at(-1)).length + 10) / pitch)));
  const cell = (value, row, column) => {
    const [x, y] = [left + column * pitch, roof + row * pitch];
    const pale = scale.share(value) < 0.55 !== darkScheme.matches;
    return [
      (value > 0 || gap > 0) && svg("rect", {
        x, y, width: pitch - gap, height: pitch - gap,
        fill: value > 0 ? heatColour(scale.share(value)) : "var(--panel)",
        "data-tip": value > 0 && words.tip(blockName(row), blockName(column), words.format(value)),
      }),
      value > 0 && count <= 6 && text(x + pitch / 2, y + pitch / 2, "middle", words.format(value),
        { style: `fill:${pale ? "#000" : "#fff"};pointer-events:none` })];
  };
  const steps = 48;
  const key = left + side + 16;
  return chart(540, roof + side + 10, `${words.unit}, by ${words.rows} and ${words.columns}`,
    text(left + side / 2, 8, "middle", words.columns),
    upright(8, roof + side / 2, words.rows),
    data.blocks.map((first, index) => index % every === 0 && [
      text(left + (index + 0.5) * pitch, roof - 11, "middle", rankLabel(first), { class: "label" }),
      text(left - 8, roof + (index + 0.5) * pitch, "end", rankLabel(first), { class: "label" })]),
    svg("g", { class: "marks" },
      gap === 0 && svg("rect", { x: left, y: roof, width: side, height: side, fill: "var(--panel)" }),
      matrix.map((cells, row) => cells.map((value, column) => cell(value, row, column))),
      Array.from({ length: steps }, (_, step) => svg("rect", {
        x: key, y: roof + (step * side) / steps, width: 12, height: side / steps,
          fill: heatColour(1 - step / (steps - 1)),
      }))),
    text(key, roof - 16, "start", words.unit + (scale === scales.linear ? "" : " (log)")),
    scale.ticks.map((tick) =>
      text(key + 18, roof + side * (1 - scale.share(tick)), "start", words.format(tick))));
}
