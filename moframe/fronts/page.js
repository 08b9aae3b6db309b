// The views of a front. They share one state: an interval for some columns, and the chosen point.
"use strict";
(() => {
  const $ = (id) => document.getElementById(id);
  const front = JSON.parse($("front").textContent);
  const { objectives, variables, outputs, errors, band } = front;
  const everyRow = front.numbers.map((_, row) => row);
  const details = [...variables, ...outputs, ...errors];
  const limits = outputs.filter((column) => column.sides), further = outputs.filter((column) => !column.sides);
  const ownLimits = objectives.flatMap((column) => column.limit ?? []); // which are no further columns

  const MOST_AXES = 12, MOST_COLUMNS = 20, PAGE = 100;
  const MOST_OPTIONS = 16; // that are named on an axis
  const MOST_IN_SVG = 6000; // points; more are drawn by WebGL
  const MOST_POLYLINES = 1500; // of one colour; more would only fill the area
  const ROUNDING = 32 * Number.EPSILON; // by which a value may pass a limit, as 0.1 + 0.2 passes 0.3
  const OPEN = [-Infinity, Infinity];

  for (const column of [...objectives, ...details, ...ownLimits]) {
    column.low = column.values.reduce((a, b) => Math.min(a, b ?? a), Infinity);
    column.high = column.values.reduce((a, b) => Math.max(a, b ?? a), -Infinity);
    column.active = new Set(column.active);
  }
  for (const column of [...variables, ...further]) column.logarithmic = spansDecades(column);
  const varying = (columns) => columns.filter((column) => column.low < column.high);
  const criteria = [...objectives, ...varying(further)]; // by which a design is judged
  const plottable = [...criteria, ...varying([...variables, ...limits])];
  const axes = [plottable, criteria].find((columns) => columns.length <= MOST_AXES) ?? objectives;

  const typed = new Map(), dragged = new Map(); // [low, high] by column. Both hold.
  let selection = everyRow, order = { column: null, sign: 1 }, shownRows = PAGE;
  let picked = front.chosen; // at first by the author, and then by the reader. It is chosen whenever it is in the selection.
  let chosen = picked; // null if nothing is selected

  // Scales

  /** Whether most values would crowd at the foot of a linear axis, as those of a rate or a λ do. */
  function spansDecades({ values, low, high }) {
    if (!(low > 0 && high > 100 * low)) return false;
    const present = values.filter((value) => value !== null);
    return present.filter((value) => value < high / 10).length > present.length / 2;
  }

  const scaled = (column, value) => (column.logarithmic ? Math.log10(Math.max(value, 0)) : value);
  const unscaled = (column, value) => (column.logarithmic ? 10 ** value : value);
  const clamped = (share) => Math.min(Math.max(share, 0), 1);

  /** Up to about six round values in a column's range. */
  function roundValues(column) {
    const [low, high] = [scaled(column, column.low), scaled(column, column.high)];
    if (low === high) return [column.low];
    const whole = column.logarithmic || column.values.every((value) => Number.isInteger(value ?? 0));
    const least = Math.max((high - low) / 6, whole ? 1 : 0), decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
    const first = Math.ceil(low / step - 0.01), count = Math.floor(high / step + 0.01) - first + 1;
    return Array.from({ length: count }, (_, i) => Number(unscaled(column, (first + i) * step).toPrecision(15)));
  }

  // Text

  function element(tag, content = [], properties = {}) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...[content].flat());
    return node;
  }

  const note = (content) => element("p", content, { className: "note" });
  const unbroken = (content) => element("span", content, { className: "unbroken" });
  const counted = (count) => count.toLocaleString("en");
  const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
  const font = (size) => ({ family: "system-ui, sans-serif", size, color: colour("ink") });

  /** A name wraps between these, as in flow_rate, plant.pump, maxLoad and x[3]. */
  const partsOf = (name) => name.split(/(?<=[_,/:\s])|(?<=\.)(?=\D)|(?<=\p{Ll})(?=\p{Lu})|(?=\[)/u);
  const wrappable = (name) => partsOf(name).flatMap((part) => [part, element("wbr")]);

  /** plotly reads a few HTML tags in its labels. */
  const plotText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

  /** Names tend to differ at an end, so the middle is cut. */
  function shortened(text, most) {
    const letters = [...text], half = Math.floor(most / 2);
    if (letters.length > most) letters.splice(half, letters.length - 2 * half + 1, "…");
    return letters.join("");
  }

  /** In lines of at most `most` letters, since plotly wraps nothing. */
  function plotLines(text, most) {
    const lines = [""];
    for (const part of partsOf(shortened(text, 4 * most))) {
      if (lines.at(-1) && (lines.at(-1) + part).length > most) lines.push("");
      lines.push(lines.pop() + shortened(part, most));
    }
    return lines.map(plotText).join("<br>");
  }

  /** Five digits, all before the point, and more where a large offset would hide the column's range. */
  function number(value, column = {}) {
    if (value === null) return "";
    const size = Math.abs(value), range = column.high - column.low;
    const hidden = range > 0 ? Math.max(Math.floor(Math.log10(size / range)), 0) : 0;
    const beforePoint = size < 1e15 ? Math.floor(Math.log10(size)) + 1 : 0;
    const rounded = Number(value.toPrecision(Math.min(Math.max(5 + hidden, beforePoint), 16)));
    return size >= 1e15 || (size > 0 && size < 1e-4) ? rounded.toExponential() : String(rounded);
  }

  const cell = (column, row) => column.labels?.[column.values[row]] ?? number(column.values[row], column);
  const roughly = (value, digits) => number(Number(value.toPrecision(digits)));
  const goal = (column) => ("maximized" in column ? (column.maximized ? " (max)" : " (min)") : "");

  /** Options that would look alike once shortened are shown by the parts in which they differ. */
  function shortOptions(labels) {
    const short = labels.map((label) => shortened(label, 20));
    return labels.map((label, i) => {
      const twins = labels.filter((_, j) => short[j] === short[i]).map(partsOf);
      const own = partsOf(label).filter((part, k) => twins.some((twin) => twin[k] !== part));
      return own.length ? `…${own.join("").trim()}…` : short[i];
    });
  }

  /** All as 5e+7 or all as 50000000: the first, where it is much shorter. */
  function numberTicks(column) {
    const plain = roundValues(column).map((value) => [value, number(value, column)]);
    const short = plain.map(([value]) => [value, value ? value.toExponential() : "0"]);
    return longest(short) + 2 < longest(plain) ? short : plain;
  }

  const longest = (marks) => Math.max(...marks.map(([, text]) => text.length));

  /** Pairs of a value and its text. */
  function ticks(column) {
    if (!column.labels) return numberTicks(column);
    const present = [...shortOptions(column.labels).entries()].slice(column.low, column.high + 1);
    return present.filter((_, i) => i % Math.ceil(present.length / MOST_OPTIONS) === 0);
  }

  function plotTicks(column, position = (value) => value) {
    const marks = ticks(column);
    return { tickvals: marks.map(([value]) => position(value)), ticktext: marks.map(([, text]) => plotText(text)) };
  }

  /** The columns whose names hold every word that the reader is looking for. */
  function found(columns) {
    const words = $("find").value.toLowerCase().split(/\s+/);
    return columns.filter(({ name }) => words.every((word) => name.toLowerCase().includes(word)));
  }

  // The selection

  function intervalOf(column) {
    const [a, b] = [typed, dragged].map((intervals) => intervals.get(column) ?? OPEN);
    return [Math.max(a[0], b[0]), Math.min(a[1], b[1])];
  }

  const isNarrowed = (column) => intervalOf(column).some(Number.isFinite);

  /** A value is within its limits if it is so exactly, or as the page shows it. */
  function meets(column, [low, high], row) {
    const value = column.values[row], slack = ROUNDING * Math.abs(value);
    if (value === null) return false;
    if (low - slack <= value && value <= high + slack) return true;
    const shown = Number(number(value, column));
    return Math.max(value, shown) >= low && Math.min(value, shown) <= high && low <= high;
  }

  /** The selected point whose worst objective is best. */
  function mostBalanced() {
    const share = (c, row) => Math.abs(c.values[row] - (c.maximized ? c.high : c.low)) / (c.high - c.low || 1);
    const worst = selection.map((row) => Math.max(...objectives.map((column) => share(column, row))));
    return selection[worst.indexOf(worst.reduce((a, b) => Math.min(a, b)))];
  }

  function select() {
    const rules = plottable.filter(isNarrowed).map((column) => [column, intervalOf(column)]);
    selection = everyRow.filter((row) => rules.every(([column, sides]) => meets(column, sides, row)));
    chosen = selection.includes(picked) ? picked : selection.length ? mostBalanced() : null;
    shownRows = PAGE;
    drawSummary();
    drawTable();
    drawChoice();
  }

  function choose(row) {
    picked = chosen = row;
    drawChoice();
  }

  function drawChoice() {
    drawDesign();
    markRow();
    drawPlots();
  }

  /** Once for each frame, so that typing and arrow keys need not wait. */
  function drawPlots() {
    if ($("views").ariaBusy) return;
    $("views").ariaBusy = "true";
    requestAnimationFrame(() => {
      $("views").ariaBusy = null;
      drawScatter();
      drawParallel();
    });
  }

  // Limits, typed and dragged

  const inputs = new Map(criteria.map((column) => [column, inputsFor(column)]));

  function inputsFor(column) {
    const ends = [column.low, column.high].map((end) => number(end, column));
    return ["from", "to"].map((side, k) => element("input", [], {
      type: "number", step: "any", ariaLabel: `${column.name} ${side}`, placeholder: ends[k],
      style: `width: ${Math.max(ends[0].length, ends[1].length, 8) + 2}ch`, oninput: () => type(column, k),
    }));
  }

  /** What is typed for a side replaces what was dragged there. */
  function type(column, k) {
    const value = inputs.get(column)[k].valueAsNumber;
    typed.set(column, (typed.get(column) ?? OPEN).with(k, Number.isNaN(value) ? OPEN[k] : value));
    dragged.set(column, (dragged.get(column) ?? OPEN).with(k, OPEN[k]));
    select();
  }

  /** A dragged side has no more digits than are shown, and is open where it excludes nothing. */
  function drag(column, ends) {
    const [low, high] = [Math.min(...ends), Math.max(...ends)].map((v) => Number(number(v, column)));
    dragged.set(column, [low <= column.low ? -Infinity : low, high >= column.high ? Infinity : high]);
    showInputs(column);
  }

  function clear(columns) {
    for (const column of columns) {
      typed.delete(column);
      dragged.delete(column);
      showInputs(column);
    }
    select();
  }

  function showInputs(column) {
    intervalOf(column).forEach((side, k) => {
      if (inputs.has(column)) inputs.get(column)[k].value = Number.isFinite(side) ? side : "";
    });
  }

  /** For Python, with room for the points that meet a side only as they are shown. */
  function pythonInterval(column) {
    const values = selection.map((row) => column.values[row]), [low, high] = intervalOf(column);
    const sides = [Math.min(low, ...values), Math.max(high, ...values)];
    return `${JSON.stringify(column.name)}: (${sides.map((side) => (Number.isFinite(side) ? side : "None")).join(", ")})`;
  }

  function drawSummary() {
    $("count").textContent = `${counted(selection.length)} of ${counted(everyRow.length)} selected`;
    $("export").disabled = !selection.length;
    $("filters").replaceChildren(...details.filter((column) => isNarrowed(column) && !inputs.has(column)).map((column) =>
      element("button", `Clear the limits on ${column.name}`, { onclick: () => clear([column]) })));
    const narrowed = objectives.filter(isNarrowed);
    $("within").textContent = `within={${narrowed.map(pythonInterval).join(", ")}}`;
    $("again").hidden = !narrowed.length || narrowed.map(intervalOf).some(([low, high]) => low > high);
  }

  // The scatter plot

  const plotted = () => [plottable[$("across").value], plottable[$("up").value]];
  const CLEAR = { paper_bgcolor: "rgba(0, 0, 0, 0)", plot_bgcolor: "rgba(0, 0, 0, 0)" };

  function bandTrace(x, y) {
    const [i, j] = [objectives.indexOf(x), objectives.indexOf(y)];
    if (!band || i < 0 || j < 0 || i === j) return [];
    const look = { name: band.label, mode: "lines", hoverinfo: "skip", showlegend: true }, color = colour("band");
    if (band.outline) {
      const line = { line: { width: 1.5, color: colour("accent") } };
      const area = { fill: "toself", fillcolor: color, line: { width: 1, color } };
      return [{ x: band.outline[i], y: band.outline[j], ...(band.exact ? line : area), ...look }];
    }
    const whiskers = (column, k) => column.values.flatMap((v) => [v, v + band.shift[k], null]);
    return [{ x: whiskers(x, i), y: whiskers(y, j), line: { width: 3, color }, ...look }];
  }

  /** Bars through the selected estimates. */
  function errorTrace(x, y) {
    const [across, up] = [x, y].map((column) => errors[objectives.indexOf(column)]?.values);
    if (!across && !up) return [];
    const bar = (column, row, error = 0) => [column.values[row] - 2 * error, column.values[row] + 2 * error, null];
    return [{
      x: selection.flatMap((row) => [...bar(x, row, across?.[row]), ...bar(x, row)]),
      y: selection.flatMap((row) => [...bar(y, row), ...bar(y, row, up?.[row])]),
      name: "± 2 standard errors", mode: "lines", hoverinfo: "skip", showlegend: true,
      line: { width: 1.5, color: colour("accent") }, opacity: 0.7,
    }];
  }

  function dots(x, y, rows, marker) {
    return {
      type: everyRow.length > MOST_IN_SVG ? "scattergl" : "scatter", mode: "markers", showlegend: false,
      customdata: rows, x: rows.map((row) => x.values[row]), y: rows.map((row) => y.values[row]),
      hoverinfo: "text", text: rows.map((row) => plotLines(`${front.numbers[row]}: ${cell(x, row)}, ${cell(y, row)}`, 40)),
      marker: { size: everyRow.length > 500 ? 4 : 8, ...marker },
    };
  }

  /** The rows outside the selection, those in it, and the chosen one. */
  function layers() {
    const selected = new Set(selection);
    return [everyRow.filter((row) => !selected.has(row)), selection, chosen === null ? [] : [chosen]];
  }

  /** plotly numbers it, so that the ticks follow a zoom. */
  function scatterAxis(column, pixels) {
    const letters = Math.max(Math.floor((pixels - 120) / 9), 12);
    return {
      title: { text: plotLines(column.name + goal(column), letters), font: font(14), standoff: 12 },
      type: column.logarithmic ? "log" : "linear", exponentformat: "e", minexponent: column.high > 1 ? 6 : 3,
      automargin: true, zeroline: false, gridcolor: colour("rule"), uirevision: plottable.indexOf(column) + 1,
      ...(column.labels && plotTicks(column)),
    };
  }

  function drawScatter() {
    const [x, y] = plotted(), [others, selected, own] = layers(), plot = $("scatter");
    const traces = [
      ...bandTrace(x, y),
      ...errorTrace(x, y),
      dots(x, y, others, { color: colour("faded") }),
      dots(x, y, selected, { color: colour("accent") }),
      dots(x, y, own, { color: colour("chosen"), size: 13, symbol: "diamond" }),
    ];
    const layout = {
      xaxis: scatterAxis(x, plot.clientWidth), yaxis: scatterAxis(y, plot.clientHeight), font: font(13), ...CLEAR,
      margin: { t: 30, r: 10, b: 45, l: 60 }, modebar: { bgcolor: colour("paper"), color: colour("muted"), activecolor: colour("accent") },
      dragmode: plot.layout?.dragmode ?? "select", hovermode: "closest", selections: [],
      showlegend: true, legend: { orientation: "h", y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
    };
    const modeBarButtons = [["select2d", "zoom2d", "pan2d", "autoScale2d", "toImage"]];
    Plotly.react(plot, traces, layout, { responsive: true, typesetMath: false, displaylogo: false, modeBarButtons });
  }

  function box(event) {
    if (!event?.range) return;
    const [x, y] = plotted();
    drag(x, event.range.x);
    drag(y, event.range.y);
    select();
  }

  // The parallel axes. They are plain paths, as plotly's own need WebGL and are slow without a GPU.

  const PADDING = 8; // pixels above and below the axes
  const extents = axes.map((column) => {
    const [low, high] = [scaled(column, column.low), scaled(column, column.high)];
    const room = (high - low) / 50 || Math.abs(low) / 50 || 1;
    return [low - room, high + room];
  });
  const ON_PAPER = { xref: "paper", yref: "paper" };
  const heightOf = (k, value) => clamped((scaled(axes[k], value) - extents[k][0]) / (extents[k][1] - extents[k][0]));
  const placeOf = (k) => (k + 0.5) / axes.length; // under the middle of its name

  /** It passes over an axis on which the design has no value. */
  const polylines = everyRow.map((row) => axes.map(({ values }, k) => {
    if (values[row] === null) return "";
    const pen = k && axes[k - 1].values[row] !== null ? "L" : "M";
    return `${pen}${placeOf(k).toFixed(4)},${heightOf(k, values[row]).toFixed(3)}`;
  }).join(""));

  function lines(rows, color, width) {
    const step = Math.ceil(rows.length / MOST_POLYLINES), drawn = rows.filter((_, i) => i % step === 0);
    const opacity = Math.min(Math.max(8 / Math.sqrt(drawn.length), 0.2), 1);
    const path = drawn.map((row) => polylines[row]).join("");
    return path ? [{ type: "path", path, line: { color, width }, opacity, layer: "below", ...ON_PAPER }] : [];
  }

  function intervalBar(column, k) {
    if (!isNarrowed(column)) return [];
    const [y0, y1] = intervalOf(column).map((side) => heightOf(k, side));
    return [{ type: "line", x0: placeOf(k), x1: placeOf(k), y0, y1, line: { width: 9, color: colour("brush") }, ...ON_PAPER }];
  }

  function drawParallel() {
    const [others, selected, own] = layers();
    const layout = {
      font: font(12), margin: { t: PADDING, r: 0, b: PADDING, l: 0 }, showlegend: false, ...CLEAR,
      xaxis: { visible: false, range: [0, 1] },
      shapes: [
        ...lines(others, colour("faded"), 1), ...lines(selected, colour("accent"), 1),
        ...lines(own, colour("chosen"), 2.5), ...axes.flatMap(intervalBar),
      ],
    };
    const traces = axes.map((column, k) => {
      layout[`yaxis${k ? k + 1 : ""}`] = {
        range: [0, 1], anchor: "free", position: placeOf(k), overlaying: k ? "y" : undefined,
        showline: true, linecolor: colour("muted"), showgrid: false, zeroline: false,
        ticks: "outside", tickcolor: colour("muted"), tickfont: { shadow: colour("halo") },
        ...plotTicks(column, (value) => heightOf(k, value)),
      };
      return { x: [], y: [], yaxis: `y${k ? k + 1 : ""}` };
    });
    Plotly.react("parallel", traces, layout, { responsive: true, typesetMath: false, staticPlot: true });
  }

  /** A drag along the nearest axis sets its interval, and a click clears it. A finger scrolls. */
  function brush(start) {
    if (start.pointerType === "touch" || start.button !== 0) return;
    const surface = $("axes"), area = surface.getBoundingClientRect(), bar = $("brush").style;
    const k = Math.min(Math.floor(clamped((start.clientX - area.left) / area.width) * axes.length), axes.length - 1);
    const valueAt = ({ clientY }) => {
      const height = (area.bottom - PADDING - clientY) / (area.height - 2 * PADDING);
      return unscaled(axes[k], extents[k][0] + height * (extents[k][1] - extents[k][0]));
    };
    surface.setPointerCapture(start.pointerId);
    surface.onpointermove = ({ clientY }) => {
      bar.left = `${100 * placeOf(k)}%`;
      bar.top = `${Math.min(start.clientY, clientY) - area.top}px`;
      bar.height = `${Math.abs(clientY - start.clientY)}px`;
    };
    surface.onpointerup = surface.onpointercancel = (end) => {
      surface.onpointermove = surface.onpointerup = surface.onpointercancel = null;
      bar.height = 0;
      if (end.type === "pointercancel") return;
      if (Math.abs(end.clientY - start.clientY) < 4) return clear([axes[k]]);
      drag(axes[k], [valueAt(start), valueAt(end)]);
      select();
    };
  }

  // The chosen design

  const unfolded = new Set(); // the titles of the lists that are shown in full
  const isActive = (column) => column.active.has(chosen);
  const activeFirst = (columns) => columns.toSorted((a, b) => isActive(b) - isActive(a));

  function gauge(column, sides) {
    if (sides.includes(null) || sides[0] >= sides[1]) return "";
    const scale = sides[0] > 0 ? column : {}; // a bound of 0 has no logarithm
    const [value, low, high] = [column.values[chosen], ...sides].map((v) => scaled(scale, v));
    const mark = element("i");
    mark.style.left = `${100 * clamped((value - low) / (high - low))}%`;
    return element("span", mark, { className: "gauge" });
  }

  function sidesInWords([low, high], column) {
    const [from, to] = [number(low, column), number(high, column)];
    if (low === null) return high === null ? "" : unbroken(`≤ ${to}`);
    if (high === null) return unbroken(`≥ ${from}`);
    return low === high ? unbroken(`= ${from}`) : [unbroken(from), " to ", unbroken(to)];
  }

  function line(column) {
    const name = element("td", wrappable(column.name + goal(column)), { className: "words" });
    const value = cell(column, chosen), error = errors[objectives.indexOf(column)]?.values[chosen];
    if (column.labels) return element("tr", [name, element("td", wrappable(value), { colSpan: 3, className: "option" })]);
    const sides = "maximized" in column ? [column.low, column.high] : column.sides ?? [null, null];
    return element("tr", [
      name,
      element("td", error ? [unbroken(value), " ", unbroken(`± ${roughly(error, 2)}`)] : unbroken(value)),
      element("td", gauge(column, sides)),
      element("td", sidesInWords(sides, column)),
    ], { className: isActive(column) ? "active" : "" });
  }

  /** A long list is folded after `most` lines. */
  function list(title, columns, most = PAGE) {
    if (!columns.length) return [];
    const shown = unfolded.has(title) ? columns : columns.slice(0, most);
    const unfold = () => (unfolded.add(title), drawDesign());
    const rest = element("button", `Show all ${counted(columns.length)}`, { onclick: unfold });
    return [element("h3", title), element("table", shown.map(line)), shown.length < columns.length ? rest : ""];
  }

  const limitList = (columns) => list("Limits", activeFirst(columns), Math.max(columns.filter(isActive).length, PAGE));

  /** Of many variables, most tend to be 0. */
  function variableLists(columns) {
    const title = variables.some((column) => column.sides) ? "Variables, and their bounds" : "Variables";
    if (variables.length <= 2 * MOST_COLUMNS) return list(title, columns);
    const isZero = (column) => !column.labels && column.values[chosen] === 0;
    return [
      ...list(title, activeFirst(columns.filter((column) => !isZero(column)))),
      ...list("Variables at 0", columns.filter(isZero), $("find").value ? PAGE : 0),
    ];
  }

  function tradeOff() {
    const [across, up] = plotted().map((column) => objectives.indexOf(column));
    const [i, j] = across !== up && Math.min(across, up) >= 0 ? [across, up] : [0, 1];
    const normal = front.normals[chosen], rate = normal[i] / normal[j];
    if (!(rate > 0 && rate < Infinity)) return "";
    const text = `Here, 1 of ${objectives[i].name} trades against about ${roughly(rate, 3)} of ${objectives[j].name}`;
    return note(text + (objectives.length > 2 ? ", with the others held." : "."));
  }

  function designTitle() {
    if (chosen === null) return "No design meets these limits";
    const marks = [
      chosen === front.knee && "the knee", front.corners[chosen] && "an exact corner",
      front.statuses[chosen].replace("limit", "its solve was cut short"), !selection.includes(chosen) && "outside the selection",
    ];
    return `Point ${front.numbers[chosen]}: ${marks.filter(Boolean).join(", ")}`;
  }

  function drawDesign() {
    $("chosen").textContent = designTitle();
    if (chosen === null) return $("design").replaceChildren();
    const present = (columns) => found(columns).filter((column) => column.values[chosen] !== null);
    const legend = note([element("span", "Orange", { className: "legend" }), " marks a limit or bound that this design is on."]);
    const summary = [
      ...list("Objectives, and their range on the front", objectives),
      errors.length ? note("± is one standard error.") : "",
      tradeOff(),
    ];
    const lists = [
      ...list("Further values", present(further)),
      ...limitList(present([...ownLimits, ...limits])),
      ...variableLists(present(variables)),
    ];
    $("design").replaceChildren(
      ...($("find").value ? [] : summary),
      present([...ownLimits, ...details]).some(isActive) ? legend : "",
      ...(lists.length || !$("find").value ? lists : [note("This design has nothing of that name.")]),
    );
  }

  // The table

  const numbering = { name: "point", values: front.numbers };
  let tabled = [], listed = []; // its columns and its rows

  /** A choice's values are its options' places in their order. Blanks come last. */
  function sorted() {
    if (!order.column) return selection;
    const { column: { values }, sign } = order;
    return selection.toSorted((a, b) => (values[a] === null) - (values[b] === null) || sign * (values[a] - values[b]));
  }

  /** The columns that score highest, in their own order. */
  function best(columns, most, score) {
    const kept = new Set(columns.toSorted((a, b) => score(b) - score(a)).slice(0, most));
    return columns.filter((column) => kept.has(column));
  }

  function drawHeadings() {
    const varies = (column) => $("find").value !== "" || column.low < column.high;
    const shown = [
      ...found(further),
      ...best(found(variables), 2 * MOST_COLUMNS, varies),
      ...best(found(limits), MOST_COLUMNS, (column) => column.active.size),
      ...found(errors),
    ];
    tabled = [numbering, ...objectives, ...shown];
    $("table").tHead.replaceChildren(element("tr", tabled.map((column) =>
      element("th", element("button", wrappable(column.name), { onclick: () => sortBy(column) })))));
    $("columns").textContent = shown.length === details.length ? "" :
      `The table has ${shown.length} of ${counted(details.length)} variables and limits. Find others by their name; the export has all.`;
  }

  function drawTable() {
    [...$("table").tHead.rows[0].cells].forEach((heading, k) => {
      heading.ariaSort = tabled[k] !== order.column ? null : order.sign > 0 ? "ascending" : "descending";
    });
    listed = sorted().slice(0, shownRows);
    const entry = (column, row) => element("td", cell(column, row), column.active?.has(row) ? { className: "active" } : {});
    $("table").tBodies[0].replaceChildren(...listed.map((row) =>
      element("tr", tabled.map((column) => entry(column, row)), { onclick: () => choose(row), onkeydown: walk })));
    $("more").hidden = selection.length <= shownRows;
    markRow();
  }

  /** The rows stay in place, so that none loses the focus. The Tab key stops at one of them. */
  function markRow() {
    const place = listed.indexOf(chosen);
    [...$("table").tBodies[0].rows].forEach((tr, i) => {
      tr.ariaCurrent = i === place ? "true" : null;
      tr.tabIndex = i === Math.max(place, 0) ? 0 : -1;
    });
  }

  /** It scrolls the table, and never the page. */
  function revealRow() {
    const row = $("table").tBodies[0].rows[listed.indexOf(chosen)], frame = $("table").parentElement;
    if (row) frame.scrollTop = row.offsetTop - frame.clientHeight / 2;
  }

  function walk(event) {
    const here = event.currentTarget.sectionRowIndex;
    const place = { ArrowUp: here - 1, ArrowDown: here + 1, Home: 0, End: listed.length - 1, Enter: here, " ": here }[event.key];
    if (place === undefined) return;
    event.preventDefault();
    if (place < 0 || place >= selection.length) return;
    if (place === listed.length) showMore();
    choose(listed[place]);
    $("table").tBodies[0].rows[place].focus();
  }

  function showMore() {
    shownRows += 4 * PAGE;
    drawTable();
  }

  function sortBy(column) {
    order = { column, sign: order.column === column ? -order.sign : 1 };
    drawTable();
  }

  function exportSelection() {
    const exact = (columns, row) => columns.map((column) => column.cells?.[column.values[row]] ?? column.values[row]);
    const lines = sorted().map((row) => [...exact(objectives, row), front.statuses[row], ...exact(details, row)]);
    const text = [front.heading, ...lines].map((line) => line.join(",") + "\n");
    const href = URL.createObjectURL(new Blob(text, { type: "text/csv" }));
    element("a", [], { href, download: "selection.csv" }).click();
  }

  // The controls

  ["across", "up"].forEach((id, k) => {
    $(id).append(...plottable.map((column, value) => element("option", column.name, { value })));
    $(id).value = k;
    $(id).onchange = drawChoice;
  });
  $("names").append(...axes.map((column) => element("span", wrappable(column.name + goal(column)))));
  $("names").parentElement.style.setProperty("--first-ticks", longest(ticks(axes[0])));
  $("limits").append(...[...inputs].map(([column, [low, high]]) =>
    element("span", [...wrappable(column.name), " ", unbroken([low, " to ", high])])));
  $("find").hidden = details.length <= MOST_AXES;
  $("find").oninput = () => (drawHeadings(), drawTable(), drawDesign());
  $("export").onclick = exportSelection;
  $("more").onclick = showMore;
  $("reset").onclick = () => clear(plottable);
  $("axes").onpointerdown = brush;
  // plotly would take a swipe for a box. A tap still reaches it, as a click.
  $("scatter").addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
  matchMedia("screen and (prefers-color-scheme: dark)").onchange = drawPlots;

  drawHeadings();
  select();
  requestAnimationFrame(() => {
    $("scatter").on("plotly_click", ({ points }) => (choose(points[0].customdata), revealRow()));
    $("scatter").on("plotly_selected", box);
    document.body.dataset.ready = "";
  });
})();
