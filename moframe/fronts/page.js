// The views of a front. They share one state: an interval for some columns, and the chosen point.
"use strict";
(() => {
  const $ = (id) => document.getElementById(id);
  const front = JSON.parse($("front").textContent);
  const { objectives, variables, limits, band } = front;
  const everyRow = front.numbers.map((_, row) => row);

  const BLUE = "#1f77b4", GREY = "#c9ced6", ORANGE = "#e8590c";
  const MOST_AXES = 12, MOST_COLUMNS = 40, MOST_LINES = 300, PAGE = 100;
  const MOST_IN_SVG = 6000; // points; more are drawn by WebGL
  const MOST_POLYLINES = 1500; // of one colour; more would only fill the area
  const ACTIVE = 1e-6; // of a column's size: a value that near to a limit is at it
  const ROUNDING = 32 * Number.EPSILON; // by which a value may pass a limit, as 0.1 + 0.2 passes 0.3
  const FONT = { family: "system-ui, sans-serif", size: 13, color: "#1c2430" };

  for (const column of [...objectives, ...variables, ...limits]) {
    column.low = column.values.reduce((a, b) => Math.min(a, b ?? a), Infinity);
    column.high = column.values.reduce((a, b) => Math.max(a, b ?? a), -Infinity);
  }
  const varying = [...variables, ...limits].filter((column) => column.low < column.high);
  const plottable = [...objectives, ...varying.slice(0, MOST_LINES)];
  const axes = objectives.length + varying.length <= MOST_AXES ? plottable : objectives;

  const intervals = new Map(); // [low, high] by column
  let selection = everyRow, chosen = front.knee, shownRows = PAGE;
  let order = { column: null, sign: 1 };

  // Text

  function element(tag, content = [], properties = {}) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...[content].flat());
    return node;
  }

  /** plotly reads a few HTML tags in its labels. */
  function plotText(text, most = 60) {
    const letters = [...text];
    const short = letters.length > most ? letters.slice(0, most - 1).join("") + "…" : text;
    return short.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  }

  /** Five digits, and more where a large offset would hide the column's range. */
  function number(value, column = {}) {
    if (value === null) return "–";
    if (Number.isInteger(value) && Math.abs(value) < 1e15) return String(value);
    const hidden = column.high > column.low ? Math.log10(Math.abs(value) / (column.high - column.low)) : 0;
    return String(Number(value.toPrecision(5 + Math.min(Math.max(Math.floor(hidden), 0), 11))));
  }

  /** To about a thousandth of the column's range. */
  function rounded(value, { low, high }) {
    const unit = 10 ** Math.floor(Math.log10((high - low) / 300));
    return unit > 0 && !Number.isInteger(value) ? String(Number((Math.round(value / unit) * unit).toPrecision(15))) : number(value);
  }

  const cell = (column, row) => column.labels?.[column.values[row]] ?? number(column.values[row], column);
  const goal = (column) => ("maximized" in column ? (column.maximized ? " (max)" : " (min)") : "");

  function ticks(column) {
    if (!column.labels) return {};
    return { tickvals: column.labels.map((_, i) => i), ticktext: column.labels.map((l) => plotText(l, 20)) };
  }

  // The scatter plot

  function bandTrace(x, y) {
    const [i, j] = [objectives.indexOf(x), objectives.indexOf(y)];
    if (!band || i < 0 || j < 0 || i === j) return [];
    const look = { name: band.label, mode: "lines", hoverinfo: "skip", showlegend: true };
    const colour = "rgba(31, 119, 180, 0.25)";
    if (band.outline) {
      const fill = { fill: "toself", fillcolor: colour, line: { width: 1, color: colour } };
      return [{ x: band.outline[i], y: band.outline[j], ...fill, ...look }];
    }
    const whiskers = (column, k) => column.values.flatMap((v) => [v, v + band.shift[k], null]);
    return [{ x: whiskers(x, i), y: whiskers(y, j), line: { width: 3, color: colour }, ...look }];
  }

  function drawScatter() {
    const [x, y] = [plottable[$("across").value], plottable[$("up").value]];
    const many = everyRow.length > MOST_IN_SVG, selected = new Set(selection);
    const dots = (rows, marker) => ({
      type: many ? "scattergl" : "scatter", mode: "markers", showlegend: false, customdata: rows,
      x: rows.map((row) => x.values[row]), y: rows.map((row) => y.values[row]), hoverinfo: "text",
      text: rows.map((row) => plotText(`${front.numbers[row]}: ${cell(x, row)}, ${cell(y, row)}`)),
      marker: { size: everyRow.length > 500 ? 4 : 8, ...marker },
    });
    const traces = [
      ...bandTrace(x, y),
      dots(everyRow.filter((row) => !selected.has(row)), { color: GREY }),
      dots(selection, { color: BLUE }),
      dots([chosen], { color: ORANGE, size: 13, symbol: "diamond" }),
    ];
    const axis = (column) => ({
      title: { text: plotText(column.name) + goal(column) }, automargin: true, zeroline: false,
      uirevision: plottable.indexOf(column) + 1, exponentformat: "e", ...ticks(column),
    });
    const layout = {
      xaxis: axis(x), yaxis: axis(y), font: FONT, margin: { t: 30, r: 10, b: 45, l: 60 },
      dragmode: $("scatter").layout?.dragmode ?? "select", hovermode: "closest", selections: [],
      showlegend: true, legend: { orientation: "h", y: 1.08, itemclick: false, itemdoubleclick: false },
    };
    const modeBarButtons = [["select2d", "zoom2d", "pan2d", "autoScale2d", "toImage"]];
    return Plotly.react("scatter", traces, layout, { responsive: true, displaylogo: false, modeBarButtons });
  }

  // The parallel axes. They are plain paths, as plotly's own need WebGL and are slow without a GPU.

  const MARGIN = { t: 36, r: 70, b: 12, l: 70 };
  const extents = axes.map(({ low, high }) => {
    const room = (high - low) / 50 || Math.abs(low) / 50 || 1;
    return [low - room, high + room];
  });
  const heightOf = (k, value) => Math.min(Math.max((value - extents[k][0]) / (extents[k][1] - extents[k][0]), 0), 1);
  const placeOf = (k) => k / (axes.length - 1);
  const polylines = everyRow.map((row) =>
    "M" + axes.map((column, k) => `${placeOf(k).toFixed(4)},${heightOf(k, column.values[row]).toFixed(3)}`).join("L"));

  function drawParallel() {
    const selected = new Set(selection), onPaper = { xref: "paper", yref: "paper" };
    const lines = (rows, color, width) => {
      const step = Math.ceil(rows.length / MOST_POLYLINES), drawn = rows.filter((_, i) => i % step === 0);
      const opacity = Math.min(Math.max(8 / Math.sqrt(drawn.length), 0.2), 1);
      const path = drawn.map((row) => polylines[row]).join("");
      return path ? [{ type: "path", path, line: { color, width }, opacity, layer: "below", ...onPaper }] : [];
    };
    const brushes = axes.flatMap((column, k) => {
      if (!intervals.has(column)) return [];
      const [y0, y1] = intervals.get(column).map((side) => heightOf(k, side));
      return [{ type: "line", x0: placeOf(k), x1: placeOf(k), y0, y1, line: { width: 9, color: "rgba(28, 36, 48, 0.45)" }, ...onPaper }];
    });
    const most = Math.max(Math.floor($("parallel").clientWidth / axes.length / 8) - 6, 6);
    const layout = {
      font: { ...FONT, size: 12 }, margin: MARGIN, showlegend: false, plot_bgcolor: "rgba(0, 0, 0, 0)",
      xaxis: { visible: false, range: [0, 1] },
      shapes: [
        ...lines(everyRow.filter((row) => !selected.has(row)), GREY, 1),
        ...lines(selection, BLUE, 1), ...lines([chosen], ORANGE, 2.5), ...brushes,
      ],
      annotations: axes.map((column, k) => {
        // An outer label that is wider than twice the margin starts at the plot's edge.
        const outer = (k === axes.length - 1) - (k === 0), long = outer && column.name.length > 12;
        return {
          text: plotText(column.name, long ? Math.max(most / 2, 12) : most) + goal(column), x: placeOf(k), y: 1, yshift: 26,
          xanchor: !long ? "center" : k ? "right" : "left", xshift: long ? outer * MARGIN.l : 0, showarrow: false, ...onPaper,
        };
      }),
    };
    const traces = axes.map((column, k) => {
      layout[`yaxis${k ? k + 1 : ""}`] = {
        range: extents[k], anchor: "free", position: placeOf(k), overlaying: k ? "y" : undefined,
        showline: true, tickmode: column.labels ? "array" : "auto", ticks: "outside", showgrid: false, zeroline: false, nticks: 6,
        exponentformat: "e", tickfont: { shadow: "auto" }, ...ticks(column),
      };
      return { x: [], y: [], yaxis: `y${k ? k + 1 : ""}` };
    });
    return Plotly.react("parallel", traces, layout, { responsive: true, staticPlot: true });
  }

  /** A drag along the nearest axis sets its interval, and a click clears it. */
  function brush(start) {
    const area = $("parallel").getBoundingClientRect(), bar = $("brush");
    const across = (start.clientX - area.left - MARGIN.l) / (area.width - MARGIN.l - MARGIN.r);
    const k = Math.min(Math.max(Math.round(across * (axes.length - 1)), 0), axes.length - 1);
    const valueAt = ({ clientY }) => {
      const height = (area.bottom - MARGIN.b - clientY) / (area.height - MARGIN.t - MARGIN.b);
      return extents[k][0] + height * (extents[k][1] - extents[k][0]);
    };
    $("axes").setPointerCapture(start.pointerId);
    $("axes").onpointermove = ({ clientY }) => {
      bar.style.left = `${MARGIN.l + placeOf(k) * (area.width - MARGIN.l - MARGIN.r)}px`;
      bar.style.top = `${Math.min(start.clientY, clientY) - area.top}px`;
      bar.style.height = `${Math.abs(clientY - start.clientY)}px`;
    };
    $("axes").onpointerup = (end) => {
      $("axes").onpointermove = $("axes").onpointerup = null;
      bar.style.height = 0;
      const isClick = Math.abs(end.clientY - start.clientY) < 4;
      dragged(axes[k], isClick ? [-Infinity, Infinity] : [valueAt(start), valueAt(end)]);
      select();
    };
  }

  // The chosen design

  function gauge(value, low, high) {
    if (value === null || low === null || high === null || !(low < high)) return "";
    const mark = element("i");
    mark.style.left = `${100 * Math.min(Math.max((value - low) / (high - low), 0), 1)}%`;
    return element("span", mark, { className: "gauge" });
  }

  function limitLine(column) {
    const value = column.values[chosen], [low, high] = column.sides ?? [null, null];
    const size = low !== null && high !== null ? high - low : Math.max(-column.low, column.high, 0);
    const isAt = (side) => side !== null && value !== null && Math.abs(value - side) <= ACTIVE * size;
    const sides =
      low === null ? (high === null ? "" : `≤ ${number(high)}`)
      : high === null ? `≥ ${number(low)}`
      : low === high ? `= ${number(low)}` : `${number(low)} to ${number(high)}`;
    const active = low !== high && !column.binary && (isAt(low) || isAt(high));
    const limit = element("span", sides, active ? { className: "active", title: "at its limit" } : {});
    return [column.name, cell(column, chosen), gauge(value, low, high), limit];
  }

  function tradeOffs() {
    const [across, up] = ["across", "up"].map((id) => Number($(id).value));
    const [i, j] = across !== up && Math.max(across, up) < objectives.length ? [across, up] : [0, 1];
    const normal = front.normals[chosen], rate = normal[i] / normal[j];
    if (!(rate > 0 && rate < Infinity)) return [];
    const [first, second] = [objectives[i].name, objectives[j].name];
    const text = `Here, 1 of ${first} trades against about ${Number(rate.toPrecision(3))} of ${second}`;
    return element("p", text + (objectives.length > 2 ? ", with the others held." : "."), { className: "note" });
  }

  function drawDesign() {
    const marks = [chosen === front.knee && "the knee", front.corners[chosen] && "a corner", front.statuses[chosen]];
    $("chosen").textContent = `Point ${front.numbers[chosen]}: ${marks.filter(Boolean).join(", ")}`;
    const part = (title, lines) => {
      const rows = lines.slice(0, MOST_LINES).map((line) =>
        element("tr", line.map((content, k) => element("td", content, { className: k ? "" : "words" }))));
      const rest = lines.length > MOST_LINES ? `and ${lines.length - MOST_LINES} more` : "";
      return rows.length ? [element("h3", title), element("table", rows), element("p", rest, { className: "note" })] : [];
    };
    const own = objectives.map((column) => [
      column.name + goal(column), cell(column, chosen), gauge(column.values[chosen], column.low, column.high),
      `${rounded(column.low, column)} to ${rounded(column.high, column)}`,
    ]);
    const sparse = variables.length > MOST_COLUMNS;
    const listed = variables.filter((column) => !sparse || column.labels || column.values[chosen] !== 0);
    $("design").replaceChildren(...[
      part("Objectives, and their range on the front", own), tradeOffs(),
      part("Limits", limits.map(limitLine)),
      part("Variables" + (sparse ? " other than 0" : "") + (variables.some((v) => v.sides) ? ", and their bounds" : ""), listed.map(limitLine)),
    ].flat());
  }

  // The table

  const numbering = { name: "point", values: front.numbers };
  const tabled = [numbering, ...objectives, ...[...variables, ...limits].slice(0, MOST_COLUMNS)];

  function sorted() {
    const { column, sign } = order;
    if (!column) return selection;
    const compare = column.labels
      ? (a, b) => cell(column, a).localeCompare(cell(column, b), undefined, { numeric: true })
      : (a, b) => column.values[a] - column.values[b];
    return [...selection].sort((a, b) => sign * compare(a, b));
  }

  function drawTable() {
    [...$("table").tHead.rows[0].cells].forEach((heading, k) => {
      heading.ariaSort = tabled[k] !== order.column ? null : order.sign > 0 ? "ascending" : "descending";
    });
    const rows = sorted().slice(0, shownRows).map((row) =>
      element("tr", tabled.map((column) => element("td", cell(column, row))), {
        className: row === chosen ? "chosen" : "", onclick: () => choose(row),
      }));
    $("table").tBodies[0].replaceChildren(...rows);
    $("more").hidden = selection.length <= shownRows;
  }

  function sortBy(column) {
    order = { column, sign: order.column === column ? -order.sign : 1 };
    drawTable();
  }

  function exportSelection() {
    const exact = (column, row) => column.cells?.[column.values[row]] ?? column.values[row];
    const lines = sorted().map((row) => [
      ...objectives.map((column) => exact(column, row)), front.statuses[row],
      ...variables.map((column) => exact(column, row)),
    ]);
    const text = [front.heading, ...lines].map((line) => line.join(",") + "\n");
    const href = URL.createObjectURL(new Blob(text, { type: "text/csv" }));
    element("a", [], { href, download: "selection.csv" }).click();
  }

  // The state

  const inputs = new Map(objectives.map((column) => [column, ["from", "to"].map((side) =>
    element("input", [], {
      type: "number", step: "any", ariaLabel: `${column.name} ${side}`, onchange: () => typed(column),
      placeholder: rounded(side === "from" ? column.low : column.high, column),
    }))]));

  function typed(column) {
    const [low, high] = inputs.get(column).map((input) => input.valueAsNumber);
    narrow(column, [Number.isNaN(low) ? -Infinity : low, Number.isNaN(high) ? Infinity : high]);
    select();
  }

  function narrow(column, [low, high]) {
    if (low === -Infinity && high === Infinity) intervals.delete(column);
    else intervals.set(column, [low, high]);
  }

  /** A dragged side has no more digits than are shown, and is open where it excludes nothing. */
  function dragged(column, ends) {
    const [low, high] = [Math.min(...ends), Math.max(...ends)].map((v) => Number(number(v, column)));
    narrow(column, [low <= column.low ? -Infinity : low, high >= column.high ? Infinity : high]);
  }

  /** The selected point whose worst objective is best. */
  function mostBalanced() {
    const share = (c, row) => Math.abs(c.values[row] - (c.maximized ? c.high : c.low)) / (c.high - c.low || 1);
    const worst = selection.map((row) => Math.max(...objectives.map((column) => share(column, row))));
    return selection[worst.indexOf(worst.reduce((a, b) => Math.min(a, b)))];
  }

  function select() {
    const rules = [...intervals];
    selection = everyRow.filter((row) =>
      rules.every(([{ values }, [low, high]]) => {
        const slack = ROUNDING * Math.abs(values[row]);
        return low - slack <= values[row] && values[row] <= high + slack;
      }));
    shownRows = PAGE;
    $("count").textContent = `${selection.length.toLocaleString("en")} of ${everyRow.length.toLocaleString("en")} selected`;
    $("export").disabled = !selection.length;
    for (const [column, pair] of inputs) {
      pair.forEach((input, k) => {
        const side = intervals.get(column)?.[k];
        input.value = Number.isFinite(side) ? side : "";
      });
    }
    $("filters").replaceChildren(...rules.filter(([column]) => !inputs.has(column)).map(([column]) =>
      element("button", `Clear the limits on ${column.name}`, { onclick: () => (intervals.delete(column), select()) })));
    const python = rules.filter(([column]) => inputs.has(column)).map(([column, sides]) =>
      `${JSON.stringify(column.name)}: (${sides.map((side) => (Number.isFinite(side) ? side : "None")).join(", ")})`);
    $("within").textContent = `within={${python.join(", ")}}`;
    $("again").hidden = !python.length || rules.some(([, [low, high]]) => low > high);
    choose(selection.length && !selection.includes(chosen) ? mostBalanced() : chosen);
  }

  function choose(row) {
    chosen = row;
    drawDesign();
    drawTable();
    drawScatter();
    drawParallel();
  }

  // The controls

  ["across", "up"].forEach((id, k) => {
    $(id).append(...plottable.map((column, value) => element("option", column.name, { value })));
    $(id).value = k;
    $(id).onchange = () => choose(chosen);
  });
  $("limits").append(...[...inputs].map(([column, [low, high]]) => element("span", [`${column.name} `, low, " to ", high])));
  $("table").tHead.append(element("tr", tabled.map((column) =>
    element("th", element("button", column.name, { onclick: () => sortBy(column) })))));
  $("export").onclick = exportSelection;
  $("more").onclick = () => {
    shownRows += 4 * PAGE;
    drawTable();
  };
  $("reset").onclick = () => {
    intervals.clear();
    select();
  };

  select();
  $("scatter").on("plotly_click", ({ points }) => choose(points[0].customdata));
  $("scatter").on("plotly_selected", (box) => {
    if (!box?.range) return;
    dragged(plottable[$("across").value], box.range.x);
    dragged(plottable[$("up").value], box.range.y);
    setTimeout(select); // plotly has yet to finish its own selection
  });
  $("axes").onpointerdown = brush;
  document.body.dataset.ready = "";
})();
